// Whether anything reaches a loop that was hoisted out of a function or out of another loop's step. Such a loop runs
// once for all elements, but where none of them needs it, it might never end.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Id Elaborator::is_reached(std::uint32_t loop) {
  if (std::ranges::any_of(contexts_.reach(loop), &std::vector<Choice>::empty)) return Program::yes;
  Id any = Program::no;
  for (const auto& choices : contexts_.reach(loop)) any = builder_.either(any, is_reached(loop, choices));
  return any;
}

// The inner scopes are left from the innermost out. Each turns a condition on its variables into one without them.
Id Elaborator::is_reached(std::uint32_t loop, const std::vector<Choice>& choices) {
  std::set<Scope> inner;
  for (const Choice& choice : choices) {
    for (Scope scope = choice.enters ? choice.entry : scopes_[choice.entry]; !scopes_.encloses(scope, scopes_[loop]);
         scope = scopes_[scope])
      inner.insert(scope);
  }
  Id reached = Program::yes;
  Id exists = Program::yes; // The arrays that the conditions read.
  for (const Scope scope : inner) {
    if (!regions_.contains(scope)) continue;
    const bool is_loop = listing_.node(scope).kind == Kind::loop;
    for (const Choice& choice : choices) {
      if (choice.enters || scopes_[choice.entry] != scope || is_loop) continue;
      const Id condition = values_[choice.entry][choice.output].id;
      reached = builder_.both(reached, choice.side ? condition : builder_.negation(condition));
      if (!contexts_.need(choice.entry).empty()) exists = builder_.both(exists, guard(choice.entry));
    }
    const bool is_entered = std::ranges::count(choices, Choice{.entry = scope, .enters = true}) > 0;
    if (!is_loop && !is_entered && reached == Program::yes) continue;
    const Ids& state = regions_.at(scope).state;
    if (!is_loop) reached = in_some_call(scope, reached, builder_.both(exists, guard(scope)));
    if (program_.uses_any(reached, state)) reached = Program::yes;
    if (is_loop && is_entered) reached = builder_.both(reached, takes_a_step(scope));
  }
  return reached;
}

Id Elaborator::in_some_call(Scope scope, Id condition, Id guard) {
  const Ids& indices = regions_.at(scope).indices;
  Ids operands = ids(listing_.variables(scope));
  std::erase_if(operands, [&](Id id) { return program_[id].code != Code::variable; });
  if (listing_.node(scope).kind != Kind::zip_with && program_.uses_any(condition, operands)) condition = Program::yes;
  if (program_.uses_any(condition, indices)) return builder_.any(indices, condition, guard);
  return builder_.both(condition, builder_.none_empty(program_.extents(indices)));
}

Id Elaborator::takes_a_step(std::uint32_t loop) {
  const Region& region = regions_.at(loop);
  return substitution(builder_, region.state, region.first)((*this)[listing_.body(loop)[0]].id);
}

} // namespace espalier::detail::ir
