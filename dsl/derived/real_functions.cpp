// The functions of real scalars that are not primitive.
#include "derived/float_format.hpp"

#include <limits>

namespace espalier::detail {
namespace {

Scalar power_of_two(Type type, const Scalar& exponent) {
  const FloatFormat format(type);
  return ((exponent.as(format.bits) + format.bias) << format.fraction).bits_as(type);
}

/// As `frexp`: returns a fraction in [0.5, 1) and an exponent. Zeros, infinities and NaN give themselves and 0.
std::pair<Scalar, Scalar> split(const Scalar& x) {
  const FloatFormat format(x.type());
  const std::int64_t exponent_bits = std::int64_t{(2 * format.bias) + 1} << format.fraction;
  const Scalar subnormal = (x.bits_as(format.bits) & exponent_bits).equals(0);
  const Scalar bits = select(subnormal, x * 0x1p60, x).bits_as(format.bits);
  const Scalar fraction = (bits & ~exponent_bits) | (std::int64_t{format.bias - 1} << format.fraction);
  const Scalar exponent =
      ((bits & exponent_bits) >> format.fraction) - (format.bias - 1) - select(subnormal, bits.like(60), bits.like(0));
  const Scalar ordinary = is_finite(x) & ~x.equals(0);
  const Scalar count =
      graph::differentiated_as(select(ordinary, exponent, bits.like(0)).as(Type::i32), {index_constant(0)});
  const Scalar scaled = x * power_of_two(x.type(), -(count >> 1)) * power_of_two(x.type(), (count >> 1) - count);
  return {graph::differentiated_as(select(ordinary, fraction.bits_as(x.type()), x), {scaled}), count};
}

/// As `ldexp`. It scales in three steps, of which only the last can round.
Scalar scale(const Scalar& x, const Scalar& count) {
  const int bias = FloatFormat(x.type()).bias;
  const auto [fraction, exponent] = split(x);
  const Scalar wanted = count.as(Type::f64).max(-4 * bias).min(4 * bias).as(Type::i32);
  const Scalar total = (exponent + wanted).max(-2 * (bias - 2)).min(2 * (bias - 2));
  const Scalar half = total >> 1;
  return fraction * power_of_two(x.type(), half) * power_of_two(x.type(), total - half);
}

Scalar exponent_of(const Scalar& x) {
  using Limits = std::numeric_limits<std::int32_t>;
  const Scalar exponent = split(x).second - 1;
  const Scalar special = select(is_infinite(x), exponent.like(Limits::max()), exponent.like(Limits::min()));
  return select(is_finite(x) & ~x.equals(0), exponent, special);
}

Scalar round_half_away(const Scalar& x) {
  const Scalar whole = x.apply(Op::trunc);
  return select((x - whole).apply(Op::abs) < 0.5, whole, whole + x.like(1).apply(Op::copysign, x));
}

Scalar shift(Op op, const Scalar& x, const Scalar& count) {
  if (count.type() == x.type()) return x.apply(op, count);
  return x.apply(op, count.as(Type::u64).min(64).as(x.type()));
}

Scalar rotate_left(const Scalar& x, const Scalar& count) {
  const int width = width_of(x.type());
  const Scalar bits = x.as(integer_type(size_of(x.type()), false));
  const Scalar by = count.as(bits.type()) & (width - 1);
  return ((bits << by) | (bits >> ((-by) & (width - 1)))).as(x.type());
}

Scalar bit_width(const Scalar& x) { return x.like(width_of(x.type())) - x.apply(Op::leading_zeros); }

/// A quotient that is rounded down, and its remainder.
struct FloorDivision {
  Scalar quotient, remainder;
};

/// Whether a quotient is one too high, which shows in a remainder `rest` whose sign differs from the divisor's.
Scalar overshoots(const Scalar& rest, const Scalar& divisor) { return ~rest.equals(0) & ((rest < 0) ^ (divisor < 0)); }

FloorDivision divide_integers(const Scalar& a, const Scalar& b, Site site) {
  const Scalar quotient = a.apply(Op::divide, b, site);
  const Scalar rest = a.apply(Op::modulo, b, site);
  return {.quotient = quotient - overshoots(a - (quotient * b), b).as(a.type()),
          .remainder = select(overshoots(rest, b), rest + b, rest)};
}

/// NumPy's definition, for a divisor that is not zero. `(a - rest) / b` is a whole number except for its rounding
/// error, so it is rounded to the nearest one.
FloorDivision divide_by_fmod(const Scalar& a, const Scalar& b) {
  const Scalar rest = a.apply(Op::fmod, b);
  const Scalar nearly = ((a - rest) / b) - overshoots(rest, b).as(a.type());
  const Scalar below = nearly.apply(Op::floor);
  const Scalar whole = select(nearly - below > 0.5, below + 1, below);
  return {.quotient = whole, .remainder = select(overshoots(rest, b), rest + b, rest)};
}

/// A quotient well within the type's precision needs no `fmod`. Its floor is too high only if the division rounded up
/// to a whole number, as 1 / 0.1 does. The sign of the remainder, computed with a fused multiply-add, detects that.
FloorDivision divide_floating(const Scalar& a, const Scalar& b) {
  const Scalar ratio = a / b;
  const Scalar guess = ratio.apply(Op::floor);
  const Scalar quotient = select(overshoots(fused(-guess, b, a), b), guess - 1, guess);
  const Scalar is_small = (ratio.apply(Op::abs) < std::ldexp(1, FloatFormat(a.type()).fraction - 2)) & is_finite(b);
  const Scalar is_direct = is_small | b.equals(0);
  const FloorDivision general = divide_by_fmod(a, b);
  const Scalar whole =
      graph::differentiated_as(select(is_direct, quotient, general.quotient).apply(Op::copysign, ratio), {a.like(0)});
  const Scalar rest = select(is_direct, fused(-quotient, b, a), general.remainder).apply(Op::copysign, b);
  return {.quotient = whole, .remainder = graph::differentiated_as(rest, {a - (whole * b)})};
}

FloorDivision floor_division(const Scalar& a, const Scalar& b, Site site) {
  return is_floating(a.type()) ? divide_floating(a, b) : divide_integers(a, b, site);
}

Scalar primitive(Op op, const Fields& operands, Site site) {
  if (op == Op::shift_left || op == Op::shift_right) return shift(op, operands[0], operands[1]);
  return graph::apply(op, operands, site);
}

Scalar unary(Composite function, const Scalar& x) {
  switch (function) {
  case Composite::round: return round_half_away(x);
  case Composite::isnan: return x.is_nan();
  case Composite::isinf: return is_infinite(x);
  case Composite::isfinite: return is_finite(x);
  case Composite::signbit: return x.bits_as(FloatFormat(x.type()).bits) < 0;
  case Composite::ilogb: return exponent_of(x);
  case Composite::countl_zero: return x.apply(Op::leading_zeros).as(Type::i32);
  case Composite::countr_zero: return x.apply(Op::trailing_zeros).as(Type::i32);
  case Composite::countl_one: return (~x).apply(Op::leading_zeros).as(Type::i32);
  case Composite::countr_one: return (~x).apply(Op::trailing_zeros).as(Type::i32);
  case Composite::popcount: return x.apply(Op::popcount).as(Type::i32);
  case Composite::bit_width: return bit_width(x).as(Type::i32);
  case Composite::has_single_bit: return x.apply(Op::popcount).equals(1);
  case Composite::bit_floor: return x.like(1) << (bit_width(x) - 1);
  case Composite::bit_ceil: return x.like(1) << bit_width(x.max(1) - 1);
  default: return x;
  }
}

Scalar binary(Composite function, const Scalar& x, const Scalar& y, Site site) {
  switch (function) {
  case Composite::logical_and: return graph::cond(x, {y}, {x.like(false)}, site)[0];
  case Composite::logical_or: return graph::cond(x, {x.like(true)}, {y}, site)[0];
  case Composite::floor_div: return floor_division(x, y, site).quotient;
  case Composite::mod: return floor_division(x, y, site).remainder;
  case Composite::fmin: return select(x.is_nan(), y, select(y.is_nan(), x, x.min(y)));
  case Composite::fmax: return select(x.is_nan(), y, select(y.is_nan(), x, x.max(y)));
  case Composite::fdim: return select(x.apply(Op::less_equal, y), x.like(0), x - y);
  case Composite::ldexp: return scale(x, y);
  case Composite::rotl: return rotate_left(x, y);
  default: return rotate_left(x, -y);
  }
}

} // namespace

Fields apply_to_reals(Builtin function, const Fields& operands, Site site) {
  const Scalar x = operands[0];
  switch (function.composite) {
  case Composite::none: return {primitive(function.op, operands, site)};
  case Composite::clamp: return {x.max(operands[1]).min(operands[2])};
  case Composite::complex: return operands;
  case Composite::polar: return {x * Scalar(operands[1]).apply(Op::cos), x * Scalar(operands[1]).apply(Op::sin)};
  case Composite::frexp: {
    const auto [fraction, exponent] = split(x);
    return {fraction, exponent};
  }
  case Composite::modf: {
    const Scalar whole = x.apply(Op::trunc);
    return {graph::differentiated_as(select(x.equals(whole), x.like(0), x - whole).apply(Op::copysign, x), {x}), whole};
  }
  default: break;
  }
  return {operands.size() == 1 ? unary(function.composite, x) : binary(function.composite, x, operands[1], site)};
}

} // namespace espalier::detail
