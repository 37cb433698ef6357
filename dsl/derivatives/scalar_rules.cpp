// The derivatives of the primitive operations. Both modes multiply by the same partial derivatives.
#include "derivatives/rules.hpp"
#include "derived/float_format.hpp"

#include <algorithm>
#include <numbers>

namespace espalier::detail::derivatives {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

/// An operation `y = op(a, b)`, and the derivative `d` that is to be multiplied by its partial for operand `k`.
struct Partial {
  std::size_t k;
  Scalar d, a, b, y;
};

/// What an operation does to a derivative.
enum class Effect : std::uint8_t {
  passes,
  chooses, ///< It may put zero in its place.
  scales,  ///< It multiplies by a factor that may be infinite or NaN.
};

struct ScalarRule {
  Op op;
  Effect effect;
  Scalar (*times_partial)(const Partial&);
};

Scalar only_if(const Scalar& test, const Scalar& d) { return select(test, d, d.like(0)); }
Scalar one_minus_square(const Scalar& x) { return (x.like(1) - x) * (x + 1); }
Scalar sign_of(const Scalar& x) { return x.like(1).apply(Op::copysign, x); }

/// The derivative of `lgamma`. It uses psi(x) = psi(1 - x) - pi / tan(pi x) to make the argument positive, then
/// psi(x) = psi(x + 1) - 1 / x to make it large, and then the asymptotic series (Abramowitz and Stegun, 6.3).
Scalar digamma(const Scalar& given) {
  constexpr int shift = 10;
  const Scalar x = given.as(Type::f64);
  const Scalar z = select(x < 0, x.like(1) - x, x);
  const Scalar far = z + shift;
  const Scalar inverse_square = x.like(1) / (far * far);
  Scalar series = x.like(0);
  for (const double term : {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = (series + term) * inverse_square;
  Scalar psi = far.apply(Op::log) - (x.like(0.5) / far) - series;
  for (int k = shift; k-- > 0;) psi = psi - (x.like(1) / (z + k));
  const Scalar cotangent = x.like(std::numbers::pi) / ((x - x.apply(Op::rint)) * std::numbers::pi).apply(Op::tan);
  return select(x < 0, psi - cotangent, psi).as(given.type());
}

// a^b is constant in `a` where `b` is 0, and in `b` where `a` is 0, although the formulas give NaN if both hold.
Scalar power_partial(const Partial& p) {
  if (p.k == 1) return p.d * only_if(~p.a.equals(0), p.y * p.a.apply(Op::log));
  return p.d * only_if(~(p.b.equals(0) & p.a.equals(0)), p.b * p.a.apply(Op::pow, p.b - 1));
}

// y = a - q b for a whole number q.
Scalar remainder_partial(const Partial& p) { return p.k == 0 ? p.d : p.d * ((p.y - p.a) / p.b).apply(Op::rint); }

// clang-format off
constexpr ScalarRule scalar_rules[] = {
  {Op::add,       Effect::passes,  [](const Partial& p) { return p.d; }},
  {Op::subtract,  Effect::passes,  [](const Partial& p) { return p.k == 0 ? p.d : -p.d; }},
  {Op::negate,    Effect::passes,  [](const Partial& p) { return -p.d; }},
  {Op::nextafter, Effect::passes,  [](const Partial& p) { return p.d; }},
  {Op::copysign,  Effect::passes,  [](const Partial& p) { return p.d * (sign_of(p.a) * sign_of(p.b)); }},
  {Op::abs,       Effect::chooses, [](const Partial& p) { return only_if(~p.a.equals(0), select(p.a < 0, -p.d, p.d)); }},
  {Op::min,       Effect::chooses, [](const Partial& p) { return only_if(p.k == 0 ? ~(p.b < p.a) : p.b < p.a, p.d); }},
  {Op::max,       Effect::chooses, [](const Partial& p) { return only_if(p.k == 0 ? ~(p.a < p.b) : p.a < p.b, p.d); }},
  {Op::multiply,  Effect::scales,  [](const Partial& p) { return p.k == 0 ? p.d * p.b : p.a * p.d; }},
  {Op::fma,       Effect::scales,  [](const Partial& p) { return p.k == 2 ? p.d : p.d * (p.k == 0 ? p.b : p.a); }},
  {Op::divide,    Effect::scales,  [](const Partial& p) { return p.k == 0 ? p.d / p.b : -(p.d / p.b) * p.y; }},
  {Op::sqrt,      Effect::scales,  [](const Partial& p) { return p.d / (p.y * 2); }},
  {Op::cbrt,      Effect::scales,  [](const Partial& p) { return p.d / (p.y * p.y * 3); }},
  {Op::sin,       Effect::scales,  [](const Partial& p) { return p.d * p.a.apply(Op::cos); }},
  {Op::cos,       Effect::scales,  [](const Partial& p) { return p.d * -p.a.apply(Op::sin); }},
  {Op::tan,       Effect::scales,  [](const Partial& p) { return p.d * ((p.y * p.y) + 1); }},
  {Op::asin,      Effect::scales,  [](const Partial& p) { return p.d / one_minus_square(p.a).apply(Op::sqrt); }},
  {Op::acos,      Effect::scales,  [](const Partial& p) { return -p.d / one_minus_square(p.a).apply(Op::sqrt); }},
  {Op::atan,      Effect::scales,  [](const Partial& p) { return p.d / ((p.a * p.a) + 1); }},
  {Op::sinh,      Effect::scales,  [](const Partial& p) { return p.d * p.a.apply(Op::cosh); }},
  {Op::cosh,      Effect::scales,  [](const Partial& p) { return p.d * p.a.apply(Op::sinh); }},
  {Op::tanh,      Effect::scales,  [](const Partial& p) { return p.d * one_minus_square(p.y); }},
  {Op::asinh,     Effect::scales,  [](const Partial& p) { return p.d / p.a.apply(Op::hypot, 1); }},
  {Op::acosh,     Effect::scales,  [](const Partial& p) { return p.d / ((p.a - 1).apply(Op::sqrt) * (p.a + 1).apply(Op::sqrt)); }},
  {Op::atanh,     Effect::scales,  [](const Partial& p) { return p.d / one_minus_square(p.a); }},
  {Op::exp,       Effect::scales,  [](const Partial& p) { return p.d * p.y; }},
  {Op::exp2,      Effect::scales,  [](const Partial& p) { return p.d * (p.y * ln2); }},
  {Op::exp10,     Effect::scales,  [](const Partial& p) { return p.d * (p.y * ln10); }},
  {Op::expm1,     Effect::scales,  [](const Partial& p) { return p.d * p.a.apply(Op::exp); }},
  {Op::log,       Effect::scales,  [](const Partial& p) { return p.d / p.a; }},
  {Op::log2,      Effect::scales,  [](const Partial& p) { return p.d / (p.a * ln2); }},
  {Op::log10,     Effect::scales,  [](const Partial& p) { return p.d / (p.a * ln10); }},
  {Op::log1p,     Effect::scales,  [](const Partial& p) { return p.d / (p.a + 1); }},
  {Op::erf,       Effect::scales,  [](const Partial& p) { return p.d * ((-(p.a * p.a)).apply(Op::exp) * (2 * inv_sqrtpi)); }},
  {Op::erfc,      Effect::scales,  [](const Partial& p) { return p.d * ((-(p.a * p.a)).apply(Op::exp) * (-2 * inv_sqrtpi)); }},
  {Op::tgamma,    Effect::scales,  [](const Partial& p) { return p.d * (p.y * digamma(p.a)); }},
  {Op::lgamma,    Effect::scales,  [](const Partial& p) { return p.d * digamma(p.a); }},
  {Op::atan2,     Effect::scales,  [](const Partial& p) { const Scalar r = p.a.apply(Op::hypot, p.b); return p.d * ((p.k == 0 ? p.b : -p.a) / r / r); }},
  {Op::hypot,     Effect::scales,  [](const Partial& p) { return p.d * only_if(~p.y.equals(0), (p.k == 0 ? p.a : p.b) / p.y); }},
  {Op::pow,       Effect::scales,  power_partial},
  {Op::fmod,      Effect::scales,  remainder_partial},
  {Op::remainder, Effect::scales,  remainder_partial},
};
// clang-format on

bool is_ordinary_number(const Value& value) {
  if (!is_one_of(value.node().kind, Kind::constant, Kind::literal)) return false;
  return value.type() == Type::f32 ? std::isnormal(from_bits<float>(value.node().bits))
                                   : std::isnormal(from_bits<double>(value.node().bits));
}

/// `d` times the partial derivative for operand `k`, as the type `type`.
Derivative times_partial(const Node& node, std::size_t k, const Derivative& d, Type type) {
  const Fields& operands = node.operands;
  if (node.op == Op::cast) return {.value = graph::convert(d.value, type), .has_holes = d.has_holes};
  if (node.op == Op::select)
    return {.value = only_if(k == 1 ? Scalar(operands[0]) : ~Scalar(operands[0]), d.value), .has_holes = true};
  const auto* const rule = std::ranges::find(scalar_rules, node.op, &ScalarRule::op);
  if (rule == std::end(scalar_rules))
    throw std::logic_error(std::string("espalier: internal error: no derivative of ") + name_of(node.op));
  const Value& b = operands[std::min<std::size_t>(1, operands.size() - 1)];
  const Scalar product = rule->times_partial({.k = k, .d = d.value, .a = operands[0], .b = b, .y = output_of(node, 0)});
  const bool has_ordinary_factor =
      (node.op == Op::multiply || (node.op == Op::divide && k == 0)) && is_ordinary_number(operands[1 - k]);
  if (rule->effect != Effect::scales || !d.has_holes || has_ordinary_factor)
    return {.value = product, .has_holes = d.has_holes || rule->effect == Effect::chooses};
  return {.value = keeping_holes(product, Scalar(d.value).equals(0)), .has_holes = true};
}

// An integer is linked only to find the bits of a floating number, whose use `prepared` refuses.
void link_apply(const Node& node, Links& links) {
  const Type type = node.outputs[0].type;
  const bool rounds = is_one_of(node.op, Op::floor, Op::ceil, Op::trunc, Op::rint) ||
                      (node.op == Op::cast && is_floating(node.operands[0].type()) && !is_floating(type));
  if (rounds || type == Type::boolean) return;
  const std::size_t count = is_one_of(node.op, Op::copysign, Op::nextafter) ? 1 : node.operands.size();
  for (std::size_t k = node.op == Op::select ? 1 : 0; k < count; ++k) links.add(node.operands[k], output_of(node, 0));
}

std::vector<std::size_t> active_operands(const Context& context, const Node& node) {
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < (is_one_of(node.op, Op::copysign, Op::nextafter) ? 1 : node.operands.size()); ++k) {
    if (context.is_active(node.operands[k])) positions.push_back(k);
  }
  return positions;
}

// dy is the sum of each operand's tangent times its partial.
void forward_apply(ForwardPass& pass, const Node& node) {
  Terms terms;
  for (const std::size_t k : active_operands(pass.context, node))
    terms.push_back(term_of(times_partial(node, k, pass.of(node.operands[k]), node.outputs[0].type)));
  pass.set(output_of(node, 0), total(pass.context, terms, node.outputs[0].type));
}

// Each operand gets y' times its partial.
void reverse_apply(ReversePass& pass, const Node& node, const std::vector<Terms>& terms) {
  const Derivative cotangent = total(pass.context, terms[0], node.outputs[0].type);
  for (const std::size_t k : active_operands(pass.context, node))
    pass.add(node.operands[k], term_of(times_partial(node, k, cotangent, node.operands[k].type())));
}

} // namespace

const Rule apply_rule{link_apply, forward_apply, reverse_apply};

} // namespace espalier::detail::derivatives
