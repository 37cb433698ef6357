#include "optimize/groups/group_members.hpp"

#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "optimize/nesting/space.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class MemberMover {
public:
  MemberMover(Builder builder, Grouping& grouping, Id member, Allowed allowed)
      : builder_(builder), program_(builder.program()), grouping_(grouping), allowed_(allowed), member_(member),
        group_(program_[program_[member].operands[0]].operands[2]) {}

  std::optional<Ids> operator()(const Ids& scalars) {
    Rewriter rewriter(
        program_, [this](Id id) { return before(id); },
        [this](Id, Instruction instruction) {
          if (!is_possible_) return program_.intern(std::move(instruction));
          return add_guarded(builder_, std::move(instruction), grouping_.exists());
        });
    const Ids moved = rewriter(scalars);
    return is_possible_ ? std::optional(moved) : std::nullopt;
  }

private:
  Verdict refuse(Id id) {
    is_possible_ = false;
    return Verdict::replace(id);
  }

  Verdict before(Id id) {
    if (!is_possible_) return refuse(id);
    if (id == member_) return allowed_.position ? Verdict::replace(grouping_.position_in_group()) : refuse(id);
    if (!program_.uses(id, member_)) return same_for_members(id);
    const Instruction& instruction = program_[id];
    if (instruction.code == Code::read) return read(instruction);
    if (instruction.code == Code::at) return at(instruction);
    if (instruction.code < Code::get) return {};
    // Any other operation would be stored for all elements at once.
    const bool is_small = instruction.code <= Code::fold || instruction.code == Code::loop;
    return allowed_.work && is_small && !instruction.marks.stored ? Verdict{} : refuse(id);
  }

  /// Work that the members share is still done once for each group.
  Verdict same_for_members(Id id) {
    const Instruction& instruction = program_[id];
    if (instruction.rank != no_rank || instruction.code == Code::lambda ||
        (instruction.code == Code::index && id != group_))
      return program_.uses(id, group_) ? refuse(id) : Verdict::replace(id);
    Ids indices = program_.free_variables(id);
    std::erase_if(indices,
                  [&](Id variable) { return variable == grouping_.element() || grouping_.is_fixed(variable); });
    const auto is_even = [&](Id variable) {
      return program_[variable].code == Code::index && !program_.uses_any(program_[variable].operands[0], indices);
    };
    if (program_.needs_work(id) && !program_.uses(id, grouping_.element()) && indices != Ids{group_} &&
        std::ranges::all_of(indices, is_even)) {
      const Ids own = builder_.indices(program_.extents(indices));
      if (const Id each = value_at(builder_, id, indices, own); each != id && program_[each].code == Code::at) {
        std::ranges::replace(indices, group_, grouping_.group());
        return Verdict::replace(
            builder_.read(builder_.generate(own, each, grouping_.guard()), indices, grouping_.exists()));
      }
    }
    return Verdict::replace(value_at(builder_, id, {group_}, {grouping_.group()}, grouping_.exists()));
  }

  Verdict read(const Instruction& read) {
    const std::optional<SortedRead> sorted = SortedRead::match(program_, read);
    if (sorted && sorted->member == member_ && sorted->group == group_ &&
        sorted->sort.destination[0] == grouping_.numbers())
      return Verdict::replace(sorted->value(builder_, grouping_.element(), Program::yes));
    const Id array = read.operands[0];
    if (!program_.uses(array, group_)) return {};
    if (const std::optional<Id> element = computed_alone(builder_, read)) return Verdict::redirect(*element);
    if (program_.uses(array, member_)) return {};
    const Ids own = builder_.indices(program_.shape(array));
    return Verdict::redirect(value_at(builder_, builder_.read(array, own), join({group_}, own),
                                      join({grouping_.group()}, std::span(read.operands).subspan(2)),
                                      builder_.both(read.operands[1], grouping_.exists())));
  }

  /// Giving a function of groups and members this very group and member repeats no work.
  Verdict at(const Instruction& at) {
    const auto values = std::span(at.operands).subspan(2);
    if (std::ranges::count(values, member_) == 0 || std::ranges::count(values, group_) == 0) return {};
    return Verdict::redirect(inlined(builder_, at));
  }

  Builder builder_;
  Program& program_;
  Grouping& grouping_;
  Allowed allowed_;
  Id member_, group_;
  bool is_possible_ = true;
};

} // namespace

std::optional<Id> sizes_of_groups(const Program& program, Id extent) {
  const Instruction& size = program[extent];
  if (size.code != Code::read || !grouping_step(program, size.operands[0], Code::scatter)) return std::nullopt;
  return size.operands[0];
}

std::optional<Id> computed_alone(Builder builder, const Instruction& read) {
  const Program& program = builder.program();
  const Instruction& array = program[read.operands[0]];
  if (array.code == Code::generate && !array.marks.stored) return inlined(builder, read);
  const auto counts_members = [&](Id extent) { return sizes_of_groups(program, extent).has_value(); };
  if (array.code != Code::get || program[array.operands[0]].code != Code::fold ||
      std::ranges::none_of(program.shape(read.operands[0]), counts_members))
    return std::nullopt;
  const Ids indices(read.operands.begin() + 2, read.operands.end());
  const Id guard = read.operands[1];
  const Operation each = operation_of(program[array.operands[0]]);
  Operation one = substitution(builder, each.outer_indices(), indices, guard).body_of(each);
  one.indices = each.inner_indices();
  one.outer_axes = 0;
  return builder.scalar_result(builder.add(needed_if(builder, one, guard)), array.number, array.type);
}

std::optional<Ids> at_elements(Builder builder, Grouping& grouping, Id member, const Ids& scalars, Allowed allowed) {
  return MemberMover(builder, grouping, member, allowed)(scalars);
}

} // namespace espalier::detail::ir
