#include "optimize/per_element/tables.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// One position of a row, at which any number of vectors may be read.
struct RowMember {
  Id length = 0, position = 0, guard = Program::yes;
  bool operator==(const RowMember&) const = default;
};

/// What an instruction is a function of.
struct Dependence {
  std::optional<RowMember> member = std::nullopt; ///< It is empty if the instruction depends on anything more.
  bool has_math = false;
};

class Tabulator {
public:
  Tabulator(Builder builder, const Nest& nest, const InnerPass& pass)
      : builder_(builder), program_(builder.program()), nest_(nest), pass_(pass) {}

  Operation run() {
    Ids all;
    visit(program_, body_of(pass_.work), [&](Id id) {
      if (!is_fixed_for_element(id)) all.push_back(id);
      return !is_fixed_for_element(id) && is_one_of(program_[id].code, Code::apply, Code::raise);
    });
    std::ranges::sort(all);
    for (const Id id : all) dependences_[id] = dependence_of(id);
    const auto before = [this](Id id) {
      const auto found = dependences_.find(id);
      if (found == dependences_.end() || !is_one_of(program_[id].code, Code::apply, Code::raise))
        return Verdict::replace(id);
      return found->second.member && found->second.has_math ? Verdict::replace(looked_up(id, *found->second.member))
                                                            : Verdict{};
    };
    return Rewriter(program_, before, simplifying(builder_)).body_of(pass_.work);
  }

private:
  [[nodiscard]] bool is_fixed_for_element(Id id) const { return program_.varies_only_with(id, nest_.batch); }

  /// The part of a position in the vector of all rows that is within one row, if that row is the element's own.
  [[nodiscard]] std::optional<Id> place_in_row(Id position) const {
    const std::optional<Binary> sum = program_[position].binary(Op::add);
    if (sum && program_.varies(sum->left) != program_.varies(sum->right))
      position = program_.varies(sum->left) ? sum->left : sum->right;
    const auto flat = program_[position].match<FlatPosition>();
    return flat && program_[flat->start].is<Read>() && is_fixed_for_element(flat->start) ? std::optional(position)
                                                                                         : std::nullopt;
  }

  std::optional<RowMember> member_read_by(const Read& read) {
    if (read.indices.size() != 1 || !is_fixed_for_element(read.array)) return std::nullopt;
    if (nest_.owns(program_, read.array))
      return RowMember{.length = program_.shape(read.array)[0], .position = read.indices[0], .guard = read.guard};
    const std::optional<Id> place = place_in_row(read.indices[0]);
    if (!place || program_.varies(read.array) ||
        !is_one_of(guard_of_array(program_, read.array), Program::yes, nest_.guard))
      return std::nullopt;
    const auto flat = program_[*place].as<FlatPosition>();
    const auto start = program_[flat.start].as<Read>();
    const Id end = builder_.read(start.array, {builder_.plus(start.indices[0], builder_.integer(1))}, start.guard);
    const Id length =
        builder_.select(start.guard, builder_.at_least(builder_.minus(end, flat.start), 0), builder_.integer(0));
    return RowMember{.length = length, .position = flat.within, .guard = read.guard};
  }

  Dependence dependence_of(Id id) {
    const Instruction& instruction = program_[id];
    if (const auto read = instruction.match<Read>()) return {.member = member_read_by(*read)};
    if (!instruction.is<Apply>()) return {};
    Dependence all{.has_math = is_math(*instruction.op())};
    for (const Id operand : instruction.operands) {
      if (is_fixed_for_element(operand)) continue;
      const Dependence& own = dependences_.at(operand);
      if (!own.member || (all.member && all.member != own.member)) return {};
      all = {.member = own.member, .has_math = all.has_math || own.has_math};
    }
    return all;
  }

  Id looked_up(Id value, const RowMember& member) {
    const Id index = indices_.try_emplace(member.length, builder_.indices({member.length})[0]).first->second;
    const auto before = [&](Id id) {
      if (is_fixed_for_element(id)) return Verdict::replace(id);
      const auto read = program_[id].match<Read>();
      return read ? Verdict::replace(read_at(*read, index)) : Verdict{};
    };
    const Operation table{.guard = nest_.guard,
                          .needed = builder_.both(need_of_element(), need_of_vectors(value)),
                          .indices = {index},
                          .elements = {Rewriter(program_, before, simplifying(builder_))(value)},
                          .kind = Generate{.storage = Storage::stored}};
    return builder_.read(builder_.add(table), {member.position}, member.guard);
  }

  Id read_at(const Read& read, Id index) {
    if (nest_.owns(program_, read.array)) return builder_.read(read.array, {index});
    const Id place = place_in_row(read.indices[0]).value();
    const Id moved = builder_.add(program_[place].with(&FlatPosition::within, index));
    Instruction position = program_[read.indices[0]];
    std::ranges::replace(position.operands, place, moved);
    const Ids at{place == read.indices[0] ? moved : builder_.add(position)};
    return builder_.read(read.array, at, builder_.all_inside(at, program_.shape(read.array)));
  }

  /// The length of a vector that is not needed may be garbage.
  Id need_of_vectors(Id value) {
    Id need = Program::yes;
    visit(program_, {value}, [&](Id id) {
      const auto read = program_[id].match<Read>();
      if (read && !is_fixed_for_element(id) && nest_.owns(program_, read->array))
        need = builder_.both(need, need_for(program_, read->array));
      return !read && !is_fixed_for_element(id);
    });
    return need;
  }

  /// The terms of the pass's condition that are the same for all its runs in one element.
  Id need_of_element() {
    Id need = Program::yes;
    visit(program_, {pass_.work.needed}, [&](Id id) {
      if (is_fixed_for_element(id)) need = builder_.both(need, id);
      return !is_fixed_for_element(id) && program_[id].is(Op::bit_and);
    });
    return need;
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  const InnerPass& pass_;
  std::unordered_map<Id, Dependence> dependences_;
  std::unordered_map<Id, Id> indices_; ///< Of the tables, by their length.
};

} // namespace

void look_up_math(Builder builder, const Nest& nest, InnerPass& pass) {
  Program& program = builder.program();
  const auto is_loop_index = [&](Id variable) {
    return program[variable].is<Index>() && std::ranges::count(nest.batch, variable) == 0;
  };
  const auto loops_around = std::ranges::count_if(program.free_variables(program.intern(encode(pass))), is_loop_index);
  if (!nest.batch.empty() && !pass.indices.empty() && loops_around + std::ssize(pass.indices) >= 2)
    pass.work = Tabulator(builder, nest, pass).run();
}

} // namespace espalier::detail::ir
