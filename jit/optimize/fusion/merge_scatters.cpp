#include "optimize/fusion/merge_scatters.hpp"

#include "ir/rewrite.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t longest_history = 64;

/// `array`, then the destination of the scatter that made it, and so on.
Ids history(const Program& program, Id array, bool only_updates) {
  Ids versions{array};
  while (program[versions.back()].code == Code::get && versions.size() < longest_history) {
    const Instruction& source = program[program[versions.back()].operands[0]];
    if (source.code != Code::scatter || operation_of(source).destination.size() != 1 ||
        (only_updates && !is_update(source)))
      break;
    versions.push_back(operation_of(source).destination[0]);
  }
  return versions;
}

/// Repeats on `array` the scatters that lead from `origin` to the first of `versions`, if `condition` holds.
Id replay(Builder& builder, Id array, const Ids& versions, Id origin, Id condition, Id guard) {
  const Program& program = builder.program();
  for (auto version = std::make_reverse_iterator(std::ranges::find(versions, origin)); version != versions.rend();
       ++version) {
    Operation scatter = operation_of(program[program[*version].operands[0]]);
    if (scatter.indices.empty()) {
      scatter.keep = builder.both(scatter.keep, condition);
    } else {
      Ids extents = program.extents(scatter.indices);
      extents[0] = builder.select(condition, extents[0], builder.integer(0));
      const Ids indices = builder.indices(extents);
      scatter = substitution(builder, scatter.indices, indices).body_of(scatter);
      scatter.indices = indices;
    }
    scatter.guard = guard;
    scatter.needed = Program::yes;
    scatter.destination = {array};
    array = builder.array_result(builder.add(scatter), 0, program[array].type, program.shape(*version));
  }
  return array;
}

} // namespace

std::optional<Id> merge_scatters(Builder& builder, Id condition, Id if_true, Id if_false, Id guard, bool only_updates) {
  const Ids a = history(builder.program(), if_true, only_updates);
  const Ids b = history(builder.program(), if_false, only_updates);
  const auto origin = std::ranges::find_first_of(a, b);
  if (origin == a.end()) return std::nullopt;
  return replay(builder, replay(builder, *origin, a, *origin, condition, guard), b, *origin,
                builder.negation(condition), guard);
}

} // namespace espalier::detail::ir
