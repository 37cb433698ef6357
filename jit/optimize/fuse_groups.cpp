// A fold of each group, as one pass over the elements that updates a table. Then nothing needs the groups themselves.
#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"
#include "optimize/space.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// The elements are cut into runs that each have a table. Together, the tables are this many times smaller.
constexpr std::int64_t elements_per_cell = 8;
constexpr std::int64_t shortest_run = 4096;
constexpr std::int64_t most_runs = 256;

/// The operation that `array` is a result of, if it builds or counts groups.
std::optional<Operation> grouping(const Program& program, Id array) {
  const Instruction& get = program[array];
  if (get.code != Code::get || !program[get.operands[0]].marks.groups) return std::nullopt;
  return operation_of(program[get.operands[0]]);
}

class GroupFold {
public:
  GroupFold(Builder builder, Operation fold, Operation counting)
      : builder_(builder), program_(builder.program()), fold_(std::move(fold)), counting_(std::move(counting)),
        group_(program_[program_[fold_.indices[0]].operands[0]].operands[2]) {}

  /// Restates the fold's body for the element at the counting's index. Fails if it uses more than that element.
  bool move_to_elements() {
    Rewriter rewriter(
        program_, [this](Id id) { return before(id); },
        [this](Id, Instruction instruction) { return builder_.add(std::move(instruction)); });
    const Ids body = rewriter(join({fold_.keep}, fold_.elements));
    if (!is_possible_) return false;
    const Ids moved = values_at(builder_, body, {group_}, counting_.target, counting_.keep);
    keep_ = builder_.both(counting_.keep, moved[0]);
    elements_.assign(moved.begin() + 1, moved.end());
    return true;
  }

  /// Whether any order of the elements gives the same bits.
  [[nodiscard]] bool is_exact() const {
    for (std::size_t k = 0; k < fold_.elements.size(); ++k) {
      const std::optional<Op> op = simple_operator(program_, fold_, k);
      if (!op || (is_floating(program_[fold_.elements[k]].type) && op != Op::min && op != Op::max)) return false;
    }
    return true;
  }

  Ids by_scatters() {
    Ids results;
    for (std::size_t k = 0; k < elements_.size(); ++k) {
      const Operation scatter{.code = Code::scatter,
                              .marks = {.commutative = true},
                              .guard = fold_.guard,
                              .keep = keep_,
                              .indices = counting_.indices,
                              .elements = {elements_[k]},
                              .left = {fold_.left[k]},
                              .right = {fold_.right[k]},
                              .combined = {fold_.combined[k]},
                              .destination = {table_of(fold_.init.empty() ? identity(k) : fold_.init[k])},
                              .target = counting_.target};
      results.push_back(builder_.read(
          builder_.array_result(builder_.add(scatter), 0, program_[elements_[k]].type, groups()), {group_}));
    }
    return results;
  }

  /// Each run is folded in order into its own table, and then the tables are.
  Ids by_runs() {
    const bool widens = widen_sum();
    const Id size = program_.extents(counting_.indices)[0];
    const Id wanted = builder_.at_least(builder_.times(groups()[0], builder_.integer(elements_per_cell)), shortest_run);
    const Id runs =
        builder_.lesser(builder_.at_least(builder_.apply(Op::divide, {size, wanted}), 1), builder_.integer(most_runs));
    const Id length = builder_.plus(builder_.apply(Op::divide, {size, runs}), builder_.integer(1));
    const Ids at = builder_.indices({runs, groups()[0]});
    const Id begin = builder_.times(at[0], length);
    const Ids cells = fold_run(begin, builder_.lesser(builder_.plus(begin, length), size), at[1]);

    Operation tables = fold_;
    tables.needed = Program::yes;
    tables.indices = at;
    tables.outer_axes = 2;
    tables.keep = cells.size() > elements_.size() ? cells.back() : Program::yes;
    tables.elements.assign(cells.begin(), cells.begin() + std::ssize(elements_));
    tables.init = values_at(builder_, fold_.init, {group_}, {at[1]});
    const Id whole = builder_.add(tables);
    Ids results;
    for (const Id element : elements_)
      results.push_back(
          builder_.read(builder_.array_result(whole, results.size(), program_[element].type, groups()), {group_}));
    return widens ? Ids{builder_.cast(results[0], Type::f32)} : results;
  }

private:
  [[nodiscard]] Ids groups() const { return program_.shape(counting_.destination[0]); }

  Id identity(std::size_t field) {
    const Type type = program_[elements_[field]].type;
    const std::optional<Op> op = simple_operator(program_, fold_, field);
    return builder_.constant(type, op ? identity_of(*op, type) : 0);
  }

  Id table_of(Id first) {
    const Ids at = builder_.indices(groups());
    return builder_.generate(at, value_at(builder_, first, {group_}, at), fold_.guard);
  }

  /// A run can be long, so its `float` sum is kept as a `double`.
  bool widen_sum() {
    if (elements_.size() != 1 || program_[elements_[0]].type != Type::f32 ||
        simple_operator(program_, fold_, 0) != Op::add)
      return false;
    elements_[0] = builder_.cast(elements_[0], Type::f64);
    for (Id& init : fold_.init) init = builder_.cast(init, Type::f64);
    fold_.left = builder_.variables(elements_);
    fold_.right = builder_.variables(elements_);
    fold_.combined = {builder_.plus(fold_.left[0], fold_.right[0])};
    return true;
  }

  /// The fields of one `cell` of a run's table. Without identities, one more says whether it holds anything.
  Ids fold_run(Id begin, Id end, Id cell) {
    Loop loop{.guard = fold_.guard, .enter = fold_.guard, .init = {begin}};
    bool is_flagged = false;
    for (std::size_t k = 0; k < elements_.size(); ++k) {
      loop.init.push_back(table_of(identity(k)));
      is_flagged |= !simple_operator(program_, fold_, k);
    }
    if (is_flagged) loop.init.push_back(table_of(Program::no));
    const Bits numbers = program_.new_region();
    for (const Id init : loop.init) {
      loop.state.push_back(builder_.variable(numbers + loop.state.size(), program_[init].type, false,
                                             program_[init].rank, program_.shape(init)));
    }
    Rewriter here = substitution(builder_, counting_.indices, {loop.state[0]});
    const Id keep = here(keep_);
    const Ids target = here(counting_.target);
    Ids old;
    for (const Id table : std::span(loop.state).subspan(1)) old.push_back(builder_.read(table, target, keep));
    const Id continues = is_flagged ? old.back() : Program::yes;
    old.resize(elements_.size());
    const Ids more = here(elements_);
    Rewriter apply =
        substitution(builder_, join(fold_.left, fold_.right), join(old, more), builder_.both(keep, continues));
    const Ids values = join(builder_.select(continues, apply(fold_.combined), more), Ids{Program::yes});

    loop.test = builder_.less(loop.state[0], end);
    loop.next = {builder_.plus(loop.state[0], builder_.integer(1))};
    for (std::size_t k = 1; k < loop.state.size(); ++k) {
      const Operation update{.code = Code::scatter,
                             .guard = fold_.guard,
                             .keep = keep,
                             .elements = {values[k - 1]},
                             .destination = {loop.state[k]},
                             .target = target};
      loop.next.push_back(builder_.array_result(builder_.add(update), 0, program_[loop.state[k]].type, groups()));
    }
    const Id whole = builder_.add(loop);
    Ids cells;
    for (std::size_t k = 1; k < loop.state.size(); ++k)
      cells.push_back(builder_.read(builder_.array_result(whole, k, program_[loop.state[k]].type, groups()), {cell}));
    return cells;
  }

  /// What a read of the sorted payload at this member's place gives.
  std::optional<Id> member(const Instruction& read) {
    const std::optional<Operation> sort = grouping(program_, read.operands[0]);
    const Instruction& place = program_[read.operands.back()];
    if (!sort || sort->code != Code::sort || place.code != Code::place || place.operands[1] != fold_.indices[0] ||
        program_[place.operands[0]].operands.back() != group_ ||
        builder_.cast(builder_.read(sort->destination[0], counting_.indices), Type::i64) != counting_.target[0])
      return std::nullopt;
    return sort->marks.positions ? counting_.indices[0] : builder_.read(sort->destination[1], counting_.indices);
  }

  Verdict before(Id id) {
    if (!is_possible_ || !program_.uses_any(id, fold_.indices)) return Verdict::replace(id);
    const Instruction& instruction = program_[id];
    is_possible_ = instruction.code != Code::index && instruction.code < Code::get;
    if (instruction.code != Code::read) return is_possible_ ? Verdict{} : Verdict::replace(id);
    if (const std::optional<Id> value = member(instruction)) return Verdict::replace(*value);
    const Instruction& array = program_[instruction.operands[0]];
    if (array.code != Code::generate || array.marks.stored || !program_.uses_any(instruction.operands[0], {&group_, 1}))
      return {};
    const Operation map = operation_of(array);
    const Ids at(instruction.operands.begin() + 2, instruction.operands.end());
    return Verdict::redirect(substitution(builder_, map.indices, at, instruction.operands[1])(map.elements[0]));
  }

  Builder builder_;
  Program& program_;
  Operation fold_, counting_;
  Id group_;
  Id keep_ = Program::yes;
  Ids elements_;
  bool is_possible_ = true;
};

/// The counting of the groups, if `id` folds each of them and depends on nothing but the group.
std::optional<Operation> counting_for(const Program& program, Id id, const Operation& fold) {
  if (fold.indices.size() != 1 || fold.outer_axes != 0) return std::nullopt;
  const Instruction& size = program[program[fold.indices[0]].operands[0]];
  if (size.code != Code::read || size.operands.size() != 3) return std::nullopt;
  const Ids group{size.operands[2]};
  const auto is_known = [&](Id variable) {
    return variable == group[0] || program[variable].marks.host || program.uses_any(size.operands[0], {&variable, 1});
  };
  const bool folds_each =
      program[group[0]].code == Code::index && program.extents(group) == program.shape(size.operands[0]) &&
      !program.uses_any(size.operands[0], group) && std::ranges::all_of(program.free_variables(id), is_known) &&
      std::ranges::none_of(fold.combined, [&](Id field) { return program.uses_any(field, group); });
  return folds_each ? grouping(program, size.operands[0]) : std::nullopt;
}

Ids fused_results(Builder builder, Id id, bool may_run_in_order) {
  const Operation fold = operation_of(builder[id]);
  const std::optional<Operation> counting = counting_for(builder.program(), id, fold);
  if (!counting || counting->code != Code::scatter) return {};
  GroupFold fused(builder, fold, *counting);
  if ((!fused.is_exact() && !may_run_in_order) || !fused.move_to_elements()) return {};
  return fused.is_exact() ? fused.by_scatters() : fused.by_runs();
}

} // namespace

void fuse_groups(Program& program, bool may_run_in_order) {
  Builder builder(program);
  std::unordered_map<Id, Ids> fused;
  const auto after = [&](Id, Instruction instruction) {
    if (instruction.code == Code::get && program[instruction.operands[0]].code == Code::fold &&
        program.varies(instruction.operands[0])) {
      const auto [place, added] = fused.try_emplace(instruction.operands[0]);
      if (added) place->second = fused_results(builder, place->first, may_run_in_order);
      if (!place->second.empty()) return place->second[instruction.number];
    }
    return builder.add(std::move(instruction));
  };
  rewrite_roots(program,
                {program, [&](Id id) { return program.needs_work(id) ? Verdict{} : Verdict::replace(id); }, after});
}

} // namespace espalier::detail::ir
