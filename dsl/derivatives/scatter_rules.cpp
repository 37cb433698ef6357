// The rules of a scatter. An active one either adds, or writes to each element at most once.
#include "derivatives/hoisting.hpp"
#include "derivatives/relax.hpp"
#include "derivatives/rules.hpp"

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

/// The array with zeros where the scatter writes.
Value cleared(Context& context, const Node& node, const Calls& calls, const Value& array) {
  const ScatterParts parts(node);
  const auto update = [&](const Fields& at) {
    const Fields place =
        Relaxer(context.dependencies, context.facts, calls.variables, at)(node.body.slice(0, parts.first_value));
    Guard mask{{.test = place[0]}};
    for (std::size_t axis = 1; const Value& extent : context.facts.shape(array))
      mask.push_back({.test = Scalar(place[axis++]).apply(Op::inside, extent)});
    return Fields{truth_of(mask)} + place.from(1) + Fields{zero_of(array.type())};
  };
  return graph::overwrite_part({array}, extents_of(calls.axes), update, context.site)[0];
}

// The value of update i gets y'[target(i)]. The destination gets y', except where it has been overwritten.
void reverse_scatter(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  const ScatterParts parts(node);
  const Fields space = with_each(node.operands.from(parts.fields), [&](const Scalar& extent) {
    return context.facts.is_nonnegative(extent) ? extent : extent.max(0);
  });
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
    pass.add_whole(node.operands[k],
                   parts.combines
                       ? cotangent
                       : Derivative{.value = cleared(context, node, calls, cotangent.value), .has_holes = true});
  }
  inner.run();
  leave_function(inner, pass, calls);
}

} // namespace

const Rule scatter_rule{link_scatter, forward_scatter, reverse_scatter};

} // namespace espalier::detail::derivatives
