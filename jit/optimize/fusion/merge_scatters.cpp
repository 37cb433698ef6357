#include "optimize/fusion/merge_scatters.hpp"

#include "ir/rewrite.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t longest_history = 64;

/// One side of the choice.
struct Lineage {
  Id condition = 0;
  Ids versions; ///< The side's array, then the one that it was made from, and so on.
};

Ids conjuncts_of(const Program& program, Id condition) {
  Ids conjuncts;
  visit(program, {condition}, [&](Id id) {
    if (!is(program[id], Op::bit_and) && id != Program::yes) conjuncts.push_back(id);
    return is(program[id], Op::bit_and);
  });
  std::ranges::sort(conjuncts);
  return conjuncts;
}

bool implies(const Program& program, Id premise, Id conclusion) {
  return std::ranges::includes(conjuncts_of(program, premise), conjuncts_of(program, conclusion));
}

/// Whether a field of a loop is its first state wherever `condition` is false, because the loop does not start there.
bool keeps_first_state(const Program& program, const Instruction& result, Id condition, Id guard) {
  const Loop loop = loop_of(program[result.operands[0]]);
  const Id first = loop.init[result.number];
  const Ids shape = program.shape(first);
  // An element that skips a loop gets no room for an array of its own length.
  const auto varies = [&](Id extent) { return program.varies(extent); };
  const auto exists_anyway = [&](Id init) {
    const Id maker = program[init].code == Code::get ? program[init].operands[0] : init;
    const Code code = program[maker].code;
    return init == first || program[init].rank == no_rank || code == Code::variable || code == Code::input ||
           (is_operation(code) && implies(program, guard, operation_of(program[maker]).guard));
  };
  return implies(program, loop.enter, condition) && implies(program, loop.enter, guard) &&
         std::ranges::equal(shape, std::span(result.operands).subspan(1)) && std::ranges::none_of(shape, varies) &&
         std::ranges::all_of(loop.init, exists_anyway);
}

/// The array that a scatter or a loop changed into `array`.
std::optional<Id> earlier_version(const Program& program, Id array, Id condition, const ArrayChoice& choice) {
  if (program[array].code != Code::get) return std::nullopt;
  const Instruction& source = program[program[array].operands[0]];
  if (source.code == Code::loop && keeps_first_state(program, program[array], condition, choice.guard))
    return loop_of(source).init[program[array].number];
  if (source.code != Code::scatter || operation_of(source).destination.size() != 1 ||
      (choice.only_updates && !is_update(source)))
    return std::nullopt;
  return operation_of(source).destination[0];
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
  scatter.destination = {array};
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

std::optional<Id> loop_again(Builder& builder, const Instruction& result, Id array, Id guard,
                             LoopReplacements& replacements) {
  Id latest = result.operands[0];
  while (replacements.contains(latest)) latest = replacements.at(latest);
  Loop loop = loop_of(builder[latest]);
  // Another `cond` may have given it a guard or a first state that this one cannot replace.
  const Loop original = loop_of(builder[result.operands[0]]);
  const Id init = loop.init[result.number];
  if ((latest != result.operands[0] && loop.guard != guard) ||
      (init != array && init != original.init[result.number]) ||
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
    const Instruction& result = program[*version];
    const Instruction& source = program[result.operands[0]];
    const std::optional<Id> again = source.code == Code::loop
                                        ? loop_again(builder, result, array, guard, replacements)
                                        : scatter_again(builder, operation_of(source), array, side.condition, guard);
    if (!again) return std::nullopt;
    array = builder.array_result(*again, result.number, result.type, program.shape(*version));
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
