// Builds the condition that some element or step needs work that was hoisted out of a function or a loop's step. Such
// work runs once for all elements. It must not run if none needs it, because a loop might never end, and an array might
// not fit in memory.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Id Elaborator::is_reached(std::uint32_t entry, const Search& search) {
  if (contexts_.is_strict(entry) || std::ranges::any_of(contexts_.reach(entry), &std::vector<Choice>::empty))
    return Program::yes;
  Id any = Program::no;
  for (const auto& choices : contexts_.reach(entry)) any = builder_.either(any, is_reached(choices, search));
  return any;
}

// This goes through the inner scopes from the innermost outward. At each, it turns a condition on that scope's
// variables into one that does not use them.
Id Elaborator::is_reached(const std::vector<Choice>& choices, const Search& search) {
  const auto holds = [&](const Choice& choice) {
    const Id condition = values_[choice.entry][choice.output].id;
    return choice.side ? condition : builder_.negation(condition);
  };
  std::set<Scope> inner;
  Id outside = Program::yes; // The conditions that need no search.
  for (const Choice& choice : choices) {
    Scope scope = choice.enters ? choice.entry : scopes_[choice.entry];
    if (!choice.enters && scopes_.encloses(scope, search.target)) outside = builder_.both(outside, holds(choice));
    for (; !scopes_.encloses(scope, search.target); scope = scopes_[scope]) inner.insert(scope);
  }
  Id reached = Program::yes;
  Id exists = search.guard; // Whether the arrays that the conditions read exist.
  for (const Scope scope : inner) {
    const bool is_loop = listing_.node(scope).kind == Kind::loop;
    for (const Choice& choice : choices) {
      if (choice.enters || scopes_[choice.entry] != scope || is_loop) continue;
      reached = builder_.both(reached, holds(choice));
      if (!contexts_.need(choice.entry).empty()) exists = builder_.both(exists, guard(choice.entry));
    }
    const bool is_entered = std::ranges::count(choices, Choice{.entry = scope, .enters = true}) > 0;
    if (!is_loop && !is_entered && reached == Program::yes) continue;
    const Id may_search = builder_.both(exists, guard(scope));
    if (!is_loop)
      reached = in_some_call(scope, reached, may_search, scope == *inner.rbegin() ? search.size : std::nullopt);
    if (program_.uses_any(reached, regions_.at(scope).state)) reached = Program::yes;
    if (is_loop && is_entered) reached = builder_.both(reached, takes_a_step(scope));
  }
  return builder_.both(outside, reached);
}

/// The fold that counts the elements of the function of `scope`, if that runs over a filtered vector.
std::optional<Operation> Elaborator::count_of_filter(Scope scope) const {
  const Ids extents = program_.extents(regions_.at(scope).indices);
  const std::optional<Id> fold = extents.size() == 1 ? program_.source_of(extents[0], Code::fold) : std::nullopt;
  if (!fold) return std::nullopt;
  const auto counting = program_[*fold].as<Operation>();
  return counting.keep == Program::yes ? std::nullopt : std::optional(counting);
}

/// Whether `condition` holds for some element of the function of `scope`. The answer may err toward true.
Id Elaborator::in_some_call(Scope scope, Id condition, Id guard, std::optional<Id> size) {
  Ids indices = regions_.at(scope).indices;
  Ids operands = ids(listing_.variables(scope));
  std::erase_if(operands, [&](Id id) { return program_[id].code != Code::variable; });
  if (program_.prints_itself(condition) ||
      (listing_.node(scope).kind != Kind::zip_with && program_.uses_any(condition, operands)))
    condition = Program::yes;
  // The count of a filter takes a pass too.
  if (const std::optional<Operation> counting = count_of_filter(scope); counting && size) {
    const Id unfiltered = canonical(program_.extents(counting->indices))[0];
    if (*size == unfiltered) return Program::yes;
    if (!program_.uses_any(condition, indices) && !program_.prints_itself(counting->keep)) {
      indices = counting->indices;
      condition = builder_.both(condition, counting->keep);
    }
  }
  const Ids extents = program_.extents(indices);
  if (!program_.uses_any(condition, indices)) return builder_.both(condition, builder_.none_empty(extents));

  const Id count = builder_.product(canonical(extents));
  const Id is_cheaper = size && !program_.varies(count) ? builder_.apply(Op::less_equal, {*size, count}) : Program::no;
  if (is_cheaper == Program::yes) return Program::yes;
  guard = builder_.both(guard, builder_.negation(is_cheaper));
  const auto [place, added] = searches_.try_emplace({scope, condition, guard});
  if (added) place->second = builder_.any(indices, condition, guard);
  return builder_.either(is_cheaper, place->second);
}

Id Elaborator::takes_a_step(std::uint32_t loop) {
  const Region& region = regions_.at(loop);
  return substitution(builder_, region.state, region.first)((*this)[LoopParts(listing_, loop).test].id);
}

} // namespace espalier::detail::ir
