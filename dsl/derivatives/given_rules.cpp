// Derivatives that are given as formulas: those of `with_derivative`, and those of complex functions.
#include "derivatives/rules.hpp"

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

void link_given(const Node& node, Links& links) {
  for (const Value& operand : node.operands) {
    for (const Value& output : outputs_of(node)) {
      if (is_floating(operand.type()) && is_floating(output.type())) links.add(operand, output);
    }
  }
}

/// What a formula makes of the derivatives `given` in place of `variables`. If those have holes and the shape of a
/// result, that result keeps them.
std::vector<Derivative> applied(Context& context, const Fields& variables, const std::vector<Derivative>& given,
                                const Fields& formula) {
  Fields values;
  for (const Derivative& each : given) values.add(each.value);
  const bool has_holes = std::ranges::all_of(given, &Derivative::has_holes);
  std::vector<Derivative> results;
  for (Value result : context.substitution(variables, values)(formula)) {
    const auto is_alike = [&](const Value& value) { return value.rank() == result.rank() && !value.is_nested(); };
    if (has_holes && std::ranges::all_of(values + Fields{result}, is_alike)) {
      const OpenAxes at = axes_over(context.facts.shape(result));
      Scalar is_hole = truth_constant(true);
      for (const Value& value : values) {
        for (int axis = 0; const OpenAxis& each : at)
          is_hole = is_hole & Scalar(each.extent).equals(context.facts.extent(value, axis++));
        is_hole = is_hole & Scalar(element_on(context, value, at)).equals(0);
      }
      const Value element = keeping_holes(element_on(context, result, at), is_hole);
      result = result.is_array() ? array_over(context, at, element) : element;
    }
    results.push_back({.value = result, .has_holes = true});
  }
  return results;
}

void forward_given(ForwardPass& pass, const Node& node) {
  std::vector<Derivative> given;
  for (const Value& operand : node.operands) given.push_back(pass.of(operand));
  for (std::size_t k = 0; const Derivative& tangent : applied(pass.context, node.variables.slice(0, given.size()),
                                                              given, node.body.slice(0, node.outputs.size())))
    pass.set(output_of(node, k++), tangent);
}

void reverse_given(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  std::vector<Derivative> given;
  for (std::size_t k = 0; k < terms.size(); ++k)
    given.push_back(cotangent_of(pass.context, node.stand_in[k], terms[k]));
  for (std::size_t k = 0; const Derivative& cotangent : applied(pass.context, node.variables.from(node.operands.size()),
                                                                given, node.body.from(terms.size())))
    pass.add_whole(node.operands[k++], cotangent);
}

} // namespace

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

bool is_behind_user_rule(const Node& node) {
  return node.kind == Kind::check && !node.stand_in.empty() && node.stand_in[0].node().kind == Kind::rule &&
         node.stand_in[0].node().op == Op::add;
}

const Rule given_rule{link_given, forward_given, reverse_given};

} // namespace espalier::detail::derivatives
