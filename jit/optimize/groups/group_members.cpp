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
        group_(group_of(program_, member)) {}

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
    if (instruction.code == Code::call) return call(instruction);
    if (is_scalar_code(instruction.code)) return {};
    // Any other operation would be stored for all elements at once.
    const bool is_small =
        !is_work(instruction.code) || is_one_of(instruction.code, Code::generate, Code::fold, Code::host_loop);
    return allowed_.work && is_small && !is_stored(instruction) ? Verdict{} : refuse(id);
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
    const auto is_regular = [&](Id variable) {
      return program_[variable].code == Code::index && !program_.uses_any(program_.extent_of(variable), indices);
    };
    if (program_.needs_work(id) && !program_.uses(id, grouping_.element()) && indices != Ids{group_} &&
        std::ranges::all_of(indices, is_regular)) {
      const Ids own = builder_.indices(program_.extents(indices));
      if (const Id each = value_at(builder_, id, indices, own); each != id && program_[each].code == Code::call) {
        std::ranges::replace(indices, group_, grouping_.group());
        return Verdict::replace(
            builder_.read(builder_.generate(own, each, grouping_.guard()), indices, grouping_.exists()));
      }
    }
    return Verdict::replace(value_at(builder_, id, {group_}, {grouping_.group()}, grouping_.exists()));
  }

  Verdict read(const Instruction& read) {
    const std::optional<SortedRead> sorted = SortedRead::match(program_, read);
    if (sorted && sorted->member == member_ && sorted->group == group_ && sorted->sort.keys == grouping_.numbers())
      return Verdict::replace(sorted->value(builder_, grouping_.element(), Program::yes));
    const auto [array, guard, at] = read.as<Read>();
    if (!program_.uses(array, group_)) return {};
    if (const std::optional<Id> element = computed_alone(builder_, read)) return Verdict::redirect(*element);
    if (program_.uses(array, member_)) return {};
    const Ids own = builder_.indices(program_.shape(array));
    return Verdict::redirect(value_at(builder_, builder_.read(array, own), join({group_}, own),
                                      join({grouping_.group()}, at), builder_.both(guard, grouping_.exists())));
  }

  /// A `Call` whose arguments are this very group and member can be inlined without repeating any work.
  Verdict call(const Instruction& instruction) {
    const Ids values = instruction.as<Call>().arguments;
    if (std::ranges::count(values, member_) == 0 || std::ranges::count(values, group_) == 0) return {};
    return Verdict::redirect(inlined(builder_, instruction));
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
  const auto size = program[extent].match<Read>();
  return size && is_group_sizes(program, size->array) ? std::optional(size->array) : std::nullopt;
}

Id group_of(const Program& program, Id member) { return program[program.extent_of(member)].as<Read>().indices[0]; }

std::optional<Id> computed_alone(Builder builder, const Instruction& read) {
  const Program& program = builder.program();
  const auto [array, guard, indices] = read.as<Read>();
  if (program[array].is<Generate>() && !is_stored(program[array])) return inlined(builder, read);
  const auto counts_members = [&](Id extent) { return sizes_of_groups(program, extent).has_value(); };
  const std::optional<Id> fold = program.source_of(array, Code::fold);
  if (!fold || std::ranges::none_of(program.shape(array), counts_members)) return std::nullopt;
  const auto each = program[*fold].as<Operation>();
  Operation one = substitution(builder, each.outer_indices(), indices, guard).body_of(each);
  one.indices = each.inner_indices();
  one.set_outer_axes(0);
  return builder.scalar_result(builder.add(needed_if(builder, one, guard)), program[array].as<Result>().number,
                               read.type);
}

std::optional<Ids> at_elements(Builder builder, Grouping& grouping, Id member, const Ids& scalars, Allowed allowed) {
  return MemberMover(builder, grouping, member, allowed)(scalars);
}

} // namespace espalier::detail::ir
