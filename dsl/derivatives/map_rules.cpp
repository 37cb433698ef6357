// The rules of `generate` and `zip_with`.
#include "derivatives/hoisting.hpp"
#include "derivatives/relax.hpp"
#include "derivatives/rules.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

void link_results(const Node& node, Links& links) {
  for (std::size_t k = 0; k < node.body.size(); ++k) links.add(node.body[k], output_of(node, k));
}

void link_zip_with(const Node& node, Links& links) {
  for (std::size_t k = 0; k < node.operands.size(); ++k) links.add(node.operands[k], node.variables[k]);
  link_results(node, links);
}

// dy[i] is the tangent of the function's result.
void forward_generate(ForwardPass& pass, const Node& node) {
  for (const std::size_t k : pass.active_among(outputs_of(node))) {
    const Derivative tangent = pass.of(node.body[k]);
    editable(node).body.add(tangent.value);
    pass.add_output(node, k, tangent.has_holes);
  }
}

void forward_zip_with(ForwardPass& pass, const Node& node) {
  const std::vector<std::size_t> active = pass.active_among(node.variables);
  editable(node).operands.append(pass.of(node.operands, active));
  editable(node).variables.append(pass.of(node.variables, active));
  if (!node.joined_by.empty()) editable(node).joined_by.resize(node.operands.size(), node.site);
  forward_generate(pass, node);
}

/// A term that reaches only a part of a slice or a transpose goes straight to the array behind it.
bool passes_through_view(ReversePass& pass, const Node& node, std::size_t k, Term term) {
  Context& context = pass.context;
  const Node& read = node.body[k].node();
  if (node.kind != Kind::generate || read.kind != Kind::read || term.axes.size() >= node.variables.size() ||
      context.uses(read.operands[0], node.variables))
    return false;
  const Fields shape = context.facts.shape(output_of(node, k));
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    term.mask.push_back({.test = Scalar(term.target[axis]).apply(Op::inside, shape[axis])});
  term.target = Relaxer(context.dependencies, context.facts, node.variables, term.target)(read.operands.from(1));
  pass.add(read.operands[0], std::move(term));
  return true;
}

// y[i] = f(i), so each call of `f` gets y'[i], and what `f` captures gets a sum over i.
void reverse_map(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  Context& context = pass.context;
  Calls calls{.axes = axes_over(context.facts.shape(output_of(node, 0))),
              .variables = node.variables,
              .arguments = {},
              .keeper = &node};
  const Fields at = indices_of(calls.axes);
  calls.arguments = node.kind == Kind::generate ? at : graph::read(node.operands, at, Bounds::trusted);
  ReversePass inner(context, &pass, node.variables, node.body, node.body);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    Terms dense = terms[k];
    std::erase_if(dense, [&](const Term& term) { return passes_through_view(pass, node, k, term); });
    if (dense.empty()) continue;
    Terms seeds = terms_at(context, output_of(node, k), dense, calls.axes);
    // A guard is exact, and cheaper than holes. But the guards of several terms would grow along a chain of stencils.
    if (!node.body[k].is_array() && seeds.size() > 1) seeds = {term_of(total(context, seeds, node.body[k].type()))};
    for (const Term& seed : seeds) inner.add(node.body[k], seed);
  }
  inner.run();
  for (std::size_t k = 0; node.kind == Kind::zip_with && k < node.operands.size(); ++k)
    pass_to_element(inner, node.variables[k], node.operands[k], at);
  context.work_on(node);
  leave_function(inner, pass, calls);
}

} // namespace

const Rule generate_rule{link_results, forward_generate, reverse_map};
const Rule zip_with_rule{link_zip_with, forward_zip_with, reverse_map};

} // namespace espalier::detail::derivatives
