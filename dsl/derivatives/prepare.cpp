#include "derivatives/prepare.hpp"

#include "derivatives/plain_forms.hpp"
#include "derivatives/rules.hpp"

#include <espalier/error.hpp>

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

void refuse_lost_derivative(const Context& context, const Node& node) {
  const auto is_active = [&](const Value& value) { return context.is_active(value); };
  const auto is_active_integer = [&](const Value& value) { return is_active(value) && !is_floating(value.type()); };
  if (node.kind == Kind::apply && is_floating(node.outputs[0].type) &&
      std::ranges::any_of(node.operands, is_active_integer)) {
    throw Error(describe(context.site,
                         "the result depends on the bits of a floating number, and bit_cast has no derivative; "
                         "give that part a rule with es::with_derivative, or write es::stop_gradient"));
  }
  if (is_behind_user_rule(node) && is_active(node.operands[1])) {
    throw Error(describe(node.stand_in[0].node().site,
                         "the function captures a value that is being differentiated, for which the rules give "
                         "no derivative; make it a member of a std::tuple with the argument"));
  }
}

Fields with_rule(Context& context, const Node& original, const Fields& copy) {
  const auto activity_of = [&](const Fields& values) {
    std::vector<bool> flags;
    for (const Value& value : values) flags.push_back(context.is_active(value));
    return flags;
  };
  const std::vector<bool> active = activity_of(outputs_of(original));
  if (std::ranges::count(active, true) == 0) return copy;
  refuse_lost_derivative(context, original);
  const Node& node = copy[0].node();
  switch (node.kind) {
  case Kind::fold:
  case Kind::scan: return plain_fold(context, node, active);
  case Kind::scatter: return plain_scatter(context, node, active);
  case Kind::sort: return sort_as_gather(node);
  case Kind::rule:
    if (node.op != Op::add) write_complex_rule(editable(node), activity_of(original.operands));
    return copy;
  default: return copy;
  }
}

} // namespace

Traced::Traced(const Fields& model, Tracer function) : variables(variables_like(model)) {
  for (std::size_t k = 0; k < model.size(); ++k) editable(variables[k].node()).stretching = model[k].node().stretching;
  results = function(variables);
}

Fields prepared(Context& context, const Traced& function, const Fields& argument) {
  for (const Value& field : argument) {
    context.sources.add(graph::differentiated_as(field, {}));
    context.dependencies.declare(context.sources[context.sources.size() - 1]);
  }
  context.active = active_values(context.dependencies, function.variables, function.results);
  Copier copy = context.substitution(function.variables, context.sources);
  copy.after = [&](const Node& original, const Fields& made) { return with_rule(context, original, made); };
  Fields results = copy(function.results);
  context.active = active_values(context.dependencies, context.sources, results);
  return results;
}

// The optimizer drops the operand of `| true` only if computing it cannot fail.
Fields after(const Fields& earlier, const Fields& values) {
  Scalar holds = truth_constant(true);
  for (Value field : earlier) {
    while (field.is_nested()) field = graph::concat({field}, {})[0];
    holds = holds & (Scalar(sum_along(field, every_axis, {})).equals(0) | true);
  }
  return with_each(values,
                   [&](const Value& value) { return graph::require(holds, value, ErrorClass::shape, "", {}, {}); });
}

} // namespace espalier::detail::derivatives
