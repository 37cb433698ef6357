// Lets a step that makes a new array of a loop's state keep the memory of the old one, by turning its map into a
// scatter.
//
//   s = concat(s, x)                    becomes   s[length + i] = x[i], in memory that doubles whenever it is full
//   s[i, j] = min(s[i, j], s[i, k] + 1)  becomes   the same in place, which touches half as much memory
#include "ir/halo.hpp"
#include "ir/rewrite.hpp"
#include "optimize/loops/state_readers.hpp"
#include "optimize/passes.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether `extent` is `full`, or else 0 after a failure.
bool is_full_or_zero(const Program& program, Id extent, Id full) {
  const std::optional<Select> choice = program[extent].select();
  if (extent == full || !choice) return extent == full;
  return (choice->if_true == full && program.constant_value(choice->if_false) == Bits{0}) ||
         (choice->if_false == full && program.constant_value(choice->if_true) == Bits{0});
}

/// Whether two values are equal at every step, as the lengths of the fields of one array of tuples are.
bool are_always_equal(const Loop& loop, Id a, Id b) {
  const std::size_t first = position_in(loop.state, a);
  const std::size_t second = position_in(loop.state, b);
  return a == b || (std::max(first, second) < loop.state.size() && loop.init[first] == loop.init[second] &&
                    loop.next[first] == loop.next[second]);
}

/// The array that a map begins with, if it is a concatenation along the first axis.
std::optional<Id> first_part_of(const Program& program, const Loop& loop, Id array) {
  const auto map = program[array].is<Generate>() ? program[array].match<Operation>() : std::nullopt;
  const std::optional<Select> choice = map && !map->indices.empty() ? program[map->elements[0]].select() : std::nullopt;
  const auto first = choice ? program[choice->if_true].match<Read>() : std::nullopt;
  if (!first || first->indices != map->indices) return std::nullopt;
  const Ids part = program.shape(first->array);
  for (std::size_t axis = 1; axis < part.size(); ++axis) {
    if (!is_full_or_zero(program, program.shape(array)[axis], part[axis])) return std::nullopt;
  }
  const std::optional<Binary> test = program[choice->condition].binary(Op::less);
  const bool ends_with_part = test && test->left == map->indices[0] && are_always_equal(loop, test->right, part[0]);
  return ends_with_part ? std::optional(first->array) : std::nullopt;
}

/// If a map is `state` followed by more rows, gives the scatter that writes only those. Unless `appends`, it writes
/// none.
std::optional<Id> as_append(Builder builder, const Loop& loop, Id array, Id state, Id appends) {
  const Program& program = builder.program();
  const std::optional<Id> first = first_part_of(program, loop, array);
  std::optional<Id> start = first;
  while (start && start != state) start = first_part_of(program, loop, *start);
  if (!start) return std::nullopt;
  const auto map = program[array].as<Operation>();
  const Ids before = program.shape(state);
  Ids after = program.shape(array);
  after = builder.select(appends, after, before);
  Ids added = after;
  added[0] = builder.select(appends, builder.at_least(builder.minus(after[0], before[0]), 0), builder.integer(0));
  Operation scatter{.guard = loop.guard, .indices = builder.indices(added)};
  Ids target = scatter.indices;
  target[0] = builder.plus(before[0], target[0]);
  const Id element = first == state ? program[map.elements[0]].select().value().if_false : map.elements[0];
  scatter.elements = {substitution(builder, map.indices, target)(element)};
  scatter.kind = Scatter{.destination = {builder.reshape(state, after)}, .target = target};
  return scatter_results(builder, scatter)[0];
}

std::optional<Id> as_append(Builder builder, const Loop& loop, std::size_t field) {
  const Id state = loop.state[field];
  const auto choice = builder[loop.next[field]].match<SelectArray>();
  if (!choice) return as_append(builder, loop, loop.next[field], state, Program::yes);
  if (choice->if_false == state) return as_append(builder, loop, choice->if_true, state, choice->condition);
  if (choice->if_true != state) return std::nullopt;
  return as_append(builder, loop, choice->if_false, state, builder.negation(choice->condition));
}

/// Whether the step uses this field only to make its next value, and uses that value for nothing else.
bool serves_only_itself(const Program& program, const Loop& loop, std::size_t field) {
  Ids others = loop.next;
  others[field] = loop.test;
  return std::ranges::none_of(others, [&](Id other) { return program.uses(other, loop.state[field]); });
}

/// Gives a scatter in place of the map that makes a field's next value, if the map reads that field at its own
/// position, and elsewhere only in a few rows or columns. A map that could share the kernel of a fold or scan is better
/// left to that.
std::optional<Id> as_overwrite(Builder builder, const Loop& loop, std::size_t field, const StateReaders& readers) {
  const Program& program = builder.program();
  const Id state = loop.state[field];
  const auto map = program[loop.next[field]].match<Operation>();
  if (!map || map->indices.empty() || map->is_stored() || program.shape(loop.next[field]) != program.shape(state) ||
      !serves_only_itself(program, loop, field))
    return std::nullopt;
  Operation scatter = *map;
  scatter.kind = Scatter{.destination = {state}, .target = map->indices};
  const std::optional<Id> element = readers.protect(scatter, map->elements[0]);
  if (!element || halo_of_all(program, {*element}, map->indices).widest() > 0) return std::nullopt;
  bool follows_fold = false;
  visit(program, {*element}, [&](Id id) {
    follows_fold |=
        program[id].rank != no_rank && (program.source_of(id, Code::fold) || program.source_of(id, Code::scan));
    return program.varies(id) ||
           (program[id].is<Generate>() && program.shape(id) == program.shape(state) && !follows_fold);
  });
  if (follows_fold || readers.reads_in({*element}).empty()) return std::nullopt;
  scatter.elements = {*element};
  return scatter_results(builder, scatter)[0];
}

} // namespace

void reuse_state(Program& program) {
  const Builder builder(program);
  const Ids work = all_work(program);
  std::vector<Loop> loops;
  Overwriters states;
  for (const Id id : work) {
    if (program[id].code != Code::host_loop) continue;
    for (const Id field : loops.emplace_back(program[id].as<Loop>()).state) states.emplace(field, id);
  }
  if (loops.empty()) return;
  const StateReaders readers(builder, work, std::move(states), /*fuses=*/true);
  std::unordered_map<Id, Id> replacements;
  for (const Loop& loop : loops) {
    for (std::size_t field = 0; field < loop.state.size(); ++field) {
      if (program[loop.state[field]].rank == no_rank) continue;
      const Program::Attribution attribution(program, program.origin_of(loop.next[field]));
      std::optional<Id> reusing = as_append(builder, loop, field);
      if (!reusing) reusing = as_overwrite(builder, loop, field, readers);
      if (reusing) replacements[loop.next[field]] = *reusing;
    }
  }
  replace_all(program, replacements, simplifying(builder));
}

} // namespace espalier::detail::ir
