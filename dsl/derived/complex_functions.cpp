// Complex arithmetic on pairs of real fields. Results at zeros and infinities are those of Annex G of the C standard,
// except that products and powers follow NumPy.
//
// Where a `select` has a costly side for extreme arguments, a kernel skips that side unless some lane needs it.
#include "derived/float_format.hpp"

#include <limits>
#include <numbers>

namespace espalier::detail {
namespace {

/// A power whose exponent is a whole number below this is computed by multiplication, which is exact wherever it can
/// be.
constexpr int fewest_unmultiplied_factors = 100;

struct Complex {
  Complex(Scalar x, Scalar y) : real(std::move(x)), imag(std::move(y)) {}
  explicit Complex(const Fields& fields)
      : real(fields[0]), imag(fields.size() > 1 ? Scalar(fields[1]) : real.like(0)) {}
  operator Fields() const { return {real, imag}; }

  [[nodiscard]] Complex scaled(const Scalar& factor) const { return {real * factor, imag * factor}; }
  [[nodiscard]] Scalar larger_part() const { return real.apply(Op::abs).max(imag.apply(Op::abs)); }
  [[nodiscard]] Scalar is_zero() const { return real.equals(0) & imag.equals(0); }
  [[nodiscard]] Scalar has_infinity() const { return is_infinite(real) | is_infinite(imag); }

  Scalar real, imag;
};

Complex either(const Scalar& condition, const Complex& if_true, const Complex& if_false) {
  return Complex(select_fields(condition, if_true, if_false));
}

/// Returns `if_tiny` for a size below `tiny`, `if_huge` for one above `huge`, and 1 between them.
Scalar by_range(const Scalar& size, double tiny, double if_tiny, double huge, double if_huge) {
  return select(size < tiny, size.like(if_tiny), select(size > huge, size.like(if_huge), size.like(1)));
}

Scalar magnitude(const Complex& z) { return z.real.apply(Op::hypot, z.imag); }
Scalar angle(const Complex& z) { return z.imag.apply(Op::atan2, z.real); }

Complex times(const Complex& a, const Complex& b) {
  return {(a.real * b.real) - (a.imag * b.imag), (a.real * b.imag) + (a.imag * b.real)};
}

/// Smith's algorithm divides both operands by the divisor's larger part, so that no square overflows. Multiplying both
/// operands by -i, where needed, makes that part the real one.
struct Division {
  Division(const Complex& a, const Complex& b)
      : rotates(b.real.apply(Op::abs) < b.imag.apply(Op::abs)), top(either(rotates, {a.imag, -a.real}, a)),
        bottom(either(rotates, {b.imag, -b.real}, b)), ratio(bottom.imag / bottom.real) {}

  /// `cross` is `top` times `ratio`.
  [[nodiscard]] Complex quotient(const Complex& cross) const {
    const Scalar divisor = bottom.real + (bottom.imag * ratio);
    return {(top.real + cross.imag) / divisor, (top.imag - cross.real) / divisor};
  }
  [[nodiscard]] Scalar ratio_underflows() const {
    return (ratio.apply(Op::abs) < FloatFormat(ratio.type()).smallest_normal()) & ~bottom.imag.equals(0);
  }

  Scalar rotates;
  Complex top, bottom;
  Scalar ratio;
};

/// A scale factor that moves a number away from overflow and underflow. It is an even power of two, so that its square
/// root is exact.
Scalar moderating_factor(const Complex& z) {
  const FloatFormat format(z.real.type());
  const double boost = std::ldexp(1, 2 * (format.fraction + 1));
  return by_range(z.larger_part(), format.smallest_normal() * boost, boost, std::ldexp(1, format.bias - 2), 0.25);
}

/// The limiting value of a quotient whose divisor is zero, or which has one infinite operand. Any other quotient gives
/// NaN.
Complex limit_of_quotient(const Complex& a, const Complex& b) {
  const auto direction = [](const Complex& z) {
    const auto unit = [](const Scalar& x) { return is_infinite(x).as(x.type()).apply(Op::copysign, x); };
    return either(z.has_infinity(), {unit(z.real), unit(z.imag)}, z);
  };
  const Scalar huge = a.real.like(HUGE_VAL);
  const Scalar size = select(b.has_infinity(), select(a.has_infinity(), huge.like(NAN), huge.like(0)), huge);
  const Complex bottom = direction(b);
  // Scaling the dividend by a quarter keeps the sums finite, so that multiplying them by a size of zero gives no NaN.
  const Complex top = direction(a).scaled(select(b.has_infinity(), huge.like(0.25), huge.like(1)));
  return either(b.is_zero(), a.scaled(huge.apply(Op::copysign, b.real)),
                times(top, {bottom.real, -bottom.imag}).scaled(size));
}

Complex extreme_quotient(const Complex& a, const Complex& b) {
  const Scalar a_factor = moderating_factor(a);
  const Scalar b_factor = moderating_factor(b);
  const Division division(a.scaled(a_factor), b.scaled(b_factor));
  const auto& [rotates, top, bottom, ratio] = division;
  const Complex reordered = Complex(top.real / bottom.real, top.imag / bottom.real).scaled(bottom.imag);
  const Scalar reorders = division.ratio_underflows() & is_finite(reordered.larger_part());
  const Complex result = division.quotient(either(reorders, reordered, top.scaled(ratio))).scaled(b_factor / a_factor);
  return either(result.real.is_nan() & result.imag.is_nan(), limit_of_quotient(a, b), result);
}

Complex over(const Complex& a, const Complex& b) {
  const Division division(a, b);
  const double limit = std::ldexp(1, FloatFormat(a.real.type()).bias / 2);
  const auto is_moderate = [&](const Scalar& size) { return (size < limit) & (size > 1 / limit); };
  const Scalar top = a.real.apply(Op::abs) + a.imag.apply(Op::abs);
  const Scalar is_ordinary = (is_moderate(top) | top.equals(0)) & is_moderate(division.bottom.real.apply(Op::abs)) &
                             ~division.ratio_underflows();
  return either(is_ordinary, division.quotient(division.top.scaled(division.ratio)), extreme_quotient(a, b));
}

/// If the exact squared magnitude is s + e, where s is its rounded value, then its logarithm is about log(s) + e / s.
/// The second term matters near the unit circle, where the first vanishes.
Complex logarithm(const Complex& z) {
  const int third = FloatFormat(z.real.type()).bias / 3;
  const int shift = (2 * third) + 6;
  const Scalar factor = by_range(z.larger_part(), std::ldexp(1, -third), std::ldexp(1, shift), std::ldexp(1, third),
                                 std::ldexp(1, -shift));
  const Scalar x = z.larger_part() * factor;
  const Scalar y = z.real.apply(Op::abs).min(z.imag.apply(Op::abs)) * factor;
  const Scalar x2 = x * x;
  const Scalar y2 = y * y;
  const Scalar square = x2 + y2;
  const Scalar error = (y2 - (square - x2)) + (fused(x, x, -x2) + fused(y, y, -y2));
  const Scalar unshift = select(factor.equals(1), x.like(0), x.like(shift * std::numbers::ln2));
  const Scalar size = ((square.apply(Op::log) + select(z.is_zero(), x, error / square)) * 0.5) +
                      unshift.apply(Op::copysign, x.like(1) - factor);
  return {select(z.has_infinity(), x.like(HUGE_VAL), size), angle(z)};
}

/// Beyond this, e^x alone may overflow although its product with a sine or a cosine does not.
double largest_exponent(Type type) {
  // These are computed at compile time, so that the caller's rounding mode cannot affect them.
  constexpr double of_float = (std::numeric_limits<float>::max_exponent - 1) * std::numbers::ln2;
  constexpr double of_double = (std::numeric_limits<double>::max_exponent - 1) * std::numbers::ln2;
  return type == Type::f32 ? of_float : of_double;
}

/// The cosine and the sine of an angle. Infinite `growth` gives an infinite result even where the angle is undefined.
Complex on_circle(const Scalar& angle, const Scalar& growth) {
  return {select(is_infinite(growth) & ~is_finite(angle), angle.like(1), angle.apply(Op::cos)), angle.apply(Op::sin)};
}

Complex exponential(const Complex& z) {
  const Scalar is_huge = z.real > largest_exponent(z.real.type());
  const Scalar size = select(is_huge, z.real * 0.25, z.real).apply(Op::exp);
  const Scalar more = select(is_huge, size, size.like(1));
  const Complex unit = on_circle(z.imag, z.real);
  const Complex result = unit.scaled(size).scaled(more).scaled(more).scaled(more);
  const Scalar vanishes = z.real.equals(-HUGE_VAL) & ~is_finite(z.imag);
  return {result.real, select(z.imag.equals(0), z.imag, select(vanishes, size, result.imag))};
}

/// With z = x + iy, the sine is sin(x) cosh(y) + i cos(x) sinh(y), and the cosine is cos(x) cosh(y) - i sin(x) sinh(y).
Complex sine_or_cosine(Op op, const Complex& z) {
  const Complex unit = on_circle(z.real, z.imag);
  const Scalar height = z.imag.apply(Op::abs);
  const Scalar quarter = (height * 0.25).apply(Op::exp);
  const auto product = [&](const Scalar& wave, Op hyperbolic) {
    const Scalar value = z.imag.apply(hyperbolic);
    const Scalar sign = wave.like(1).apply(Op::copysign, value);
    const Scalar plain = select(height > largest_exponent(wave.type()),
                                wave * (quarter * 0.5) * sign * quarter * quarter * quarter, wave * value);
    // An exact zero stays zero, even when it is multiplied by an infinity or a NaN.
    return select(wave.equals(0) | value.equals(0), wave.like(0).apply(Op::copysign, wave) * sign, plain);
  };
  if (op == Op::sin) return {product(unit.imag, Op::cosh), product(unit.real, Op::sinh)};
  return {product(unit.real, Op::cosh), product(-unit.imag, Op::sinh)};
}

Complex root(const Complex& z) {
  const Scalar factor = moderating_factor(z);
  const Complex moderate = z.scaled(factor);
  const double unboost = std::ldexp(1, -(FloatFormat(factor.type()).fraction + 1));
  const Scalar mean = (magnitude(moderate) + moderate.real.apply(Op::abs)) * 0.5;
  const Scalar larger =
      select(is_infinite(z.imag), z.imag.apply(Op::abs), mean.apply(Op::sqrt) * by_range(factor, 1, 2, 1, unboost));
  const Scalar smaller = select(larger.equals(0) | is_infinite(z.imag), larger, z.imag.apply(Op::abs) / (larger * 2));
  const Scalar left = z.real < 0;
  return {select(left, smaller, larger), select(left, larger, smaller).apply(Op::copysign, z.imag)};
}

/// Raises `factor` to a `count` of at least 1, by repeated squaring. The product starts from the first factor and not
/// from 1, because multiplying by 1 turns the other part into NaN if one part is infinite.
Complex repeated_product(Complex factor, const Scalar& count) {
  Complex product = factor;
  for (int bit = 2; bit < fewest_unmultiplied_factors; bit *= 2) {
    factor = times(factor, factor);
    product =
        either((count & bit).equals(0), product, either((count & (bit - 1)).equals(0), factor, times(product, factor)));
  }
  return product;
}

Complex power(const Complex& base, const Complex& exponent) {
  const Scalar zero = base.real.like(0);
  const Complex one(zero.like(1), zero);
  const Scalar is_real = exponent.imag.equals(0);
  const Scalar count = exponent.real.apply(Op::abs);
  const Scalar is_whole = is_real & (count < fewest_unmultiplied_factors) & count.equals(count.apply(Op::trunc));
  const Complex product = repeated_product(base, count.as(FloatFormat(zero.type()).bits));
  const Scalar has_product = is_whole & ((exponent.real > 0) | is_finite(product.larger_part()));
  const Complex log = logarithm(base);
  const Complex general = either(has_product, either(exponent.real < 0, over(one, product), product),
                                 exponential(either(is_real, log.scaled(exponent.real), times(exponent, log))));
  const Scalar of_zero = select(exponent.real > 0, zero, zero.like(NAN));
  return either(exponent.is_zero(), one, either(base.is_zero(), {of_zero, of_zero}, general));
}

/// Gives a function's result its complex derivative.
Fields holomorphic(Op op, const Fields& operands, const Fields& result) {
  auto rule = graph::node(Kind::rule, operands);
  rule->op = op;
  return graph::with_rule(result, std::move(rule));
}

Fields primitive(Op op, const Complex& a, const Complex& b) {
  switch (op) {
  case Op::multiply: return times(a, b);
  case Op::divide: return over(a, b);
  case Op::negate: return {-a.real, -a.imag};
  case Op::abs: return {magnitude(a)};
  case Op::sqrt: return holomorphic(op, a, root(a));
  case Op::exp: return holomorphic(op, a, exponential(a));
  case Op::log: return holomorphic(op, a, logarithm(a));
  case Op::pow: return holomorphic(op, Fields(a) + b, power(a, b));
  case Op::sin:
  case Op::cos: return holomorphic(op, a, sine_or_cosine(op, a));
  default: return {a.real.apply(op, b.real), a.imag.apply(op, b.imag)};
  }
}

/// A real operand is not widened to a complex one, because its imaginary zero would turn an infinity into NaN or change
/// the sign of another zero.
Fields primitive_of_any(Op op, const Fields& a, const Fields& b) {
  if (a.size() == b.size()) return primitive(op, Complex(a), Complex(b));
  const bool real_first = a.size() == 1;
  const Scalar x = (real_first ? a : b)[0];
  const Complex z(real_first ? b : a);
  if (op == Op::multiply) return z.scaled(x);
  if (op == Op::add) return {z.real + x, z.imag};
  if (op == Op::subtract) return real_first ? Complex(x - z.real, -z.imag) : Complex(z.real - x, z.imag);
  if (op == Op::divide && !real_first) return {z.real / x, z.imag / x};
  return primitive(op, Complex(a), Complex(b));
}

} // namespace

Fields apply_to_complex(Builtin function, const std::vector<Fields>& operands) {
  const Complex z(operands.front());
  switch (function.composite) {
  case Composite::none: return primitive_of_any(function.op, operands.front(), operands.back());
  case Composite::real: return {z.real};
  case Composite::imag: return {z.imag};
  case Composite::conj: return {z.real, -z.imag};
  case Composite::norm: return {(z.real * z.real) + (z.imag * z.imag)};
  case Composite::arg: return {angle(z)};
  default: return z;
  }
}

} // namespace espalier::detail
