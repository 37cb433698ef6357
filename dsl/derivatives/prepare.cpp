#include "derivatives/prepare.hpp"

#include "derivatives/plain_forms.hpp"
#include "derivatives/rules.hpp"

#include <espalier/error.hpp>

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// The complex derivative of a holomorphic function, by each of its operands.
std::vector<Fields> complex_partials(const Node& rule) {
  const Fields a = rule.operands.slice(0, 2);
  const Fields b = rule.operands.from(2);
  const Fields one{Scalar(a[0]).like(1)};
  const auto call = [](Op op, const std::vector<Fields>& operands) { return apply_to_complex(op, operands); };
  switch (rule.op) {
  case Op::exp: return {call(Op::exp, {a})};
  case Op::log: return {call(Op::divide, {one, a})};
  case Op::sqrt: return {call(Op::divide, {{Scalar(a[0]).like(0.5)}, call(Op::sqrt, {a})})};
  case Op::sin: return {call(Op::cos, {a})};
  case Op::cos: return {call(Op::negate, {call(Op::sin, {a})})};
  default:
    return {call(Op::multiply, {b, call(Op::pow, {a, call(Op::subtract, {b, one})})}),
            call(Op::multiply, {call(Op::pow, {a, b}), call(Op::log, {a})})};
  }
}

// For a holomorphic function, dy = f' dz, and z' = conj(f') y'. The formulas for its parts treat special values in ways
// that have other derivatives.
void write_complex_rule(Node& rule, const std::vector<bool>& is_operand_active) {
  const Fields tangents = variables_like(rule.operands);
  const Fields cotangent = variables_like(rule.stand_in);
  const Fields zero{zero_of(cotangent[0].type()), zero_of(cotangent[0].type())};
  Fields forward = zero;
  Fields reverse;
  for (const Fields& partial : complex_partials(rule)) {
    const Fields tangent = tangents.slice(reverse.size(), 2);
    if (is_operand_active[reverse.size()] || is_operand_active[reverse.size() + 1])
      forward = apply_to_complex(Op::add, {forward, apply_to_complex(Op::multiply, {partial, tangent})});
    reverse.append(apply_to_complex(Op::multiply, {apply_to_complex(Composite::conj, {partial}), cotangent}));
  }
  rule.variables = tangents + cotangent;
  rule.body = forward + reverse;
}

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
