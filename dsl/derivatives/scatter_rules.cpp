// The rules of a scatter. An active one either adds, or writes to each element at most once.
#include "derivatives/hoisting.hpp"
#include "derivatives/rules.hpp"
#include "derivatives/undo.hpp"

namespace espalier::detail::derivatives {
namespace {

void link_scatter(const Node& node, Links& links) {
  const ScatterParts parts(node);
  for (std::size_t k = 0; k < parts.fields; ++k) {
    links.add(node.operands[k], output_of(node, k));
    links.add(node.body[parts.first_value + k], output_of(node, k));
  }
  if (parts.combines) link_operator(node, links);
}

// The tangents go where their values go.
void forward_scatter(ForwardPass& pass, const Node& node) {
  const ScatterParts parts(node);
  const std::vector<std::size_t> active = pass.active_among(outputs_of(node));
  const Fields values = pass.of(node.body.from(parts.first_value), active);
  if (parts.combines) widen_operator(pass, node, active);
  insert(editable(node).body, parts.first_value + parts.fields, values);
  insert(editable(node).operands, parts.fields, pass.of(node.operands, active));
  for (const std::size_t k : active) pass.add_output(node, k, true);
}

// The value of update i gets y'[target(i)]. The destination gets y', except where it has been overwritten.
void reverse_scatter(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  const ScatterParts parts(node);
  const Fields space = space_of(context, node);
  Calls calls{.axes = axes_over(space), .variables = node.variables.slice(0, space.size()), .arguments = {}};
  calls.arguments = indices_of(calls.axes);
  const bool is_masked = context.facts.number(node.body[0]) != 1;
  const Fields update = node.body.slice(0, parts.first_value + parts.fields);
  ReversePass inner(context, &pass, calls.variables, update, is_masked ? update.slice(0, 1) : update);
  for (std::size_t k = 0; k < parts.fields; ++k) {
    if (terms[k].empty()) continue;
    const Derivative cotangent = cotangent_of(context, output_of(node, k), terms[k]);
    Term seed = term_of({.value = element_at(cotangent.value, update.slice(1, parts.first_value - 1), Bounds::lenient),
                         .has_holes = cotangent.has_holes});
    if (is_masked) seed.guard = {{.test = node.body[0]}};
    inner.add(update[parts.first_value + k], seed);
    const auto cleared = [&] {
      return rewritten(
          context, node, {}, cotangent.value, [&](const Fields&) { return zero_of(cotangent.value.type()); },
          /*may_repeat=*/false);
    };
    pass.add_whole(node.operands[k], parts.combines ? cotangent : Derivative{.value = cleared(), .has_holes = true});
  }
  inner.run();
  leave_function(inner, pass, calls);
}

} // namespace

const Rule scatter_rule{link_scatter, forward_scatter, reverse_scatter};

} // namespace espalier::detail::derivatives
