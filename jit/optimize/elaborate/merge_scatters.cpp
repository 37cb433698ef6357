#include "optimize/elaborate/merge_scatters.hpp"

#include "ir/bounds.hpp"
#include "ir/rewrite.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t longest_history = 64;

/// The history of one side of the choice.
struct Lineage {
  Id condition = 0;
  Ids versions; ///< The side's array, then the one that it was made from, and so on.
};

/// Whether a loop's result is its initial state wherever `condition` is false, because the loop does not start there.
bool keeps_first_state(const Program& program, const Result& result, Id condition, const ArrayChoice& choice) {
  const Id guard = choice.guard;
  const Loop loop = program[result.source].as<Loop>();
  const Id first = loop.init[result.number];
  const Ids shape = program.shape(first);
  // An element that skips a loop gets no room for a ragged array. See `StateLayout`.
  const auto varies = [&](Id extent) { return program.varies(extent); };
  const auto exists_anyway = [&](Id init) {
    const Id maker = program.source_of(init).value_or(init);
    const Code code = program[maker].code;
    return init == first || program[init].rank == no_rank || code == Code::variable || code == Code::input ||
           (is_array_work(code) && implies(program, guard, guard_of(program[maker])));
  };
  return implies(program, loop.enter, condition) && implies(program, loop.enter, guard) && shape == result.shape &&
         (choice.is_in_scratch || std::ranges::none_of(shape, varies)) && std::ranges::all_of(loop.init, exists_anyway);
}

/// The array that a scatter or a loop changed into `array`.
std::optional<Id> earlier_version(const Program& program, Id array, Id condition, const ArrayChoice& choice) {
  const auto result = program[array].match<Result>();
  if (!result) return std::nullopt;
  const Instruction& source = program[result->source];
  if (source.code == Code::host_loop && keeps_first_state(program, *result, condition, choice))
    return source.as<Loop>().init[result->number];
  if (!source.is<Scatter>() || (choice.only_updates && !is_update(source))) return std::nullopt;
  const Ids destination = arrays_of(source.as<Operation>());
  return destination.size() == 1 ? std::optional(destination[0]) : std::nullopt;
}

Lineage lineage_of(const Program& program, Id array, Id condition, const ArrayChoice& choice) {
  Lineage lineage{.condition = condition, .versions = {array}};
  while (lineage.versions.size() < longest_history) {
    const std::optional<Id> earlier = earlier_version(program, lineage.versions.back(), condition, choice);
    if (!earlier) break;
    lineage.versions.push_back(*earlier);
  }
  return lineage;
}

Id scatter_again(Builder& builder, Operation scatter, Id array, Id condition, Id guard) {
  scatter = scatter_only_if(builder, condition, std::move(scatter));
  scatter.guard = guard;
  scatter.needed = Program::yes;
  scatter.as<Scatter>().destination = {array};
  return builder.add(scatter);
}

/// Whether `id` will depend on `loop`, once the replacements are made.
bool comes_after(const Program& program, Id id, Id loop, const LoopReplacements& replacements) {
  bool found = false;
  for (Ids roots{id}; !roots.empty() && !found;) {
    visit(program, std::exchange(roots, {}), [&](Id part) {
      found = found || part == loop;
      const auto replacement = replacements.find(part);
      if (replacement != replacements.end()) roots.push_back(replacement->second);
      return !found && replacement == replacements.end() && program.needs_work(part);
    });
  }
  return found;
}

std::optional<Id> loop_again(Builder& builder, const Result& result, Id array, Id guard,
                             LoopReplacements& replacements) {
  Id latest = result.source;
  while (replacements.contains(latest)) latest = replacements.at(latest);
  Loop loop = builder[latest].as<Loop>();
  // Another `cond` may have given the loop a guard or an initial state that this one must not replace.
  const Loop original = builder[result.source].as<Loop>();
  const Id init = loop.init[result.number];
  if ((latest != result.source && loop.guard != guard) || (init != array && init != original.init[result.number]) ||
      (init != array && comes_after(builder.program(), array, latest, replacements)))
    return std::nullopt;
  loop.guard = guard;
  loop.init[result.number] = array;
  const Id again = builder.add(loop);
  if (again != latest) replacements.emplace(latest, again);
  return again;
}

/// Repeats on `array` the changes that lead from `origin` to the side's array.
std::optional<Id> replay(Builder& builder, Id array, const Lineage& side, Id origin, Id guard,
                         LoopReplacements& replacements) {
  const Program& program = builder.program();
  for (auto version = std::make_reverse_iterator(std::ranges::find(side.versions, origin));
       version != side.versions.rend(); ++version) {
    const auto result = program[*version].as<Result>();
    const Instruction& source = program[result.source];
    const std::optional<Id> again = source.code == Code::host_loop
                                        ? loop_again(builder, result, array, guard, replacements)
                                        : scatter_again(builder, source.as<Operation>(), array, side.condition, guard);
    if (!again) return std::nullopt;
    array = builder.array_result(*again, result.number, program[*version].type, result.shape);
  }
  return array;
}

} // namespace

std::optional<Id> merge_scatters(Builder& builder, ArrayChoice choice, LoopReplacements& replacements) {
  const Program& program = builder.program();
  const Lineage a = lineage_of(program, choice.if_true, choice.condition, choice);
  const Lineage b = lineage_of(program, choice.if_false, builder.negation(choice.condition), choice);
  const auto origin = std::ranges::find_first_of(a.versions, b.versions);
  if (origin == a.versions.end()) return std::nullopt;
  const std::optional<Id> halfway = replay(builder, *origin, a, *origin, choice.guard, replacements);
  return halfway ? replay(builder, *halfway, b, *origin, choice.guard, replacements) : std::nullopt;
}

} // namespace espalier::detail::ir
