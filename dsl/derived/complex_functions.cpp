// Complex arithmetic on pairs of real fields.
#include "derived/scalar.hpp"

namespace espalier::detail {
namespace {

struct Complex {
  Complex(Scalar x, Scalar y) : real(std::move(x)), imag(std::move(y)) {}
  explicit Complex(const Fields& fields) : real(fields[0]), imag(fields[1]) {}
  operator Fields() const { return {real, imag}; }

  Scalar real, imag;
};

Scalar magnitude(const Complex& z) { return z.real.apply(Op::hypot, z.imag); }
Scalar angle(const Complex& z) { return z.imag.apply(Op::atan2, z.real); }
Complex logarithm(const Complex& z) { return {magnitude(z).apply(Op::log), angle(z)}; }

Complex times(const Complex& a, const Complex& b) {
  return {(a.real * b.real) - (a.imag * b.imag), (a.real * b.imag) + (a.imag * b.real)};
}

/// Divides through by the divisor's larger part, so that no square overflows.
Complex over(const Complex& a, const Complex& b) {
  const Scalar turn = b.real.apply(Op::abs) < b.imag.apply(Op::abs);
  const Complex top(select_fields(turn, Complex(a.imag, -a.real), a));
  const Complex bottom(select_fields(turn, Complex(b.imag, -b.real), b));
  const Scalar ratio = bottom.imag / bottom.real;
  const Scalar scale = bottom.real + (bottom.imag * ratio);
  return {(top.real + (top.imag * ratio)) / scale, (top.imag - (top.real * ratio)) / scale};
}

Complex exponential(const Complex& z) {
  const Scalar size = z.real.apply(Op::exp);
  return {size * z.imag.apply(Op::cos), select(z.imag.equals(0), z.imag, size * z.imag.apply(Op::sin))};
}

Complex root(const Complex& z) {
  const Scalar larger = ((magnitude(z) * 0.5) + (z.real.apply(Op::abs) * 0.5)).apply(Op::sqrt);
  const Scalar smaller = select(larger.equals(0), larger, z.imag.apply(Op::abs) / (larger * 2));
  const Scalar left = z.real < 0;
  return {select(left, smaller, larger), select(left, larger, smaller).apply(Op::copysign, z.imag)};
}

Complex power(const Complex& base, const Complex& exponent) {
  const Scalar zero = base.real.like(0);
  const Scalar at_zero = (exponent.real.equals(0) & exponent.imag.equals(0)).as(zero.type());
  return Complex(select_fields(base.real.equals(0) & base.imag.equals(0), {at_zero, zero},
                               exponential(times(exponent, logarithm(base)))));
}

Fields primitive(Op op, const Complex& a, const Complex& b) {
  const auto hyperbolic = [&](Op function) { return Scalar(apply_to_reals(function, {a.imag}, {})[0]); };
  switch (op) {
  case Op::multiply: return times(a, b);
  case Op::divide: return over(a, b);
  case Op::negate: return {-a.real, -a.imag};
  case Op::abs: return {magnitude(a)};
  case Op::sqrt: return root(a);
  case Op::exp: return exponential(a);
  case Op::log: return logarithm(a);
  case Op::pow: return power(a, b);
  case Op::sin: return {a.real.apply(Op::sin) * hyperbolic(Op::cosh), a.real.apply(Op::cos) * hyperbolic(Op::sinh)};
  case Op::cos: return {a.real.apply(Op::cos) * hyperbolic(Op::cosh), -a.real.apply(Op::sin) * hyperbolic(Op::sinh)};
  default: return {a.real.apply(op, b.real), a.imag.apply(op, b.imag)};
  }
}

} // namespace

Fields apply_to_complex(Builtin function, const std::vector<Fields>& operands) {
  const Complex z(operands.front());
  switch (function.composite) {
  case Composite::none: return primitive(function.op, z, Complex(operands.back()));
  case Composite::real: return {z.real};
  case Composite::imag: return {z.imag};
  case Composite::conj: return {z.real, -z.imag};
  case Composite::norm: return {(z.real * z.real) + (z.imag * z.imag)};
  case Composite::arg: return {angle(z)};
  default: return z;
  }
}

} // namespace espalier::detail
