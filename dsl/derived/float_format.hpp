// What the real and complex functions need to know about floating-point formats.
#pragma once

#include "derived/scalar.hpp"

#include <cmath>

namespace espalier::detail {

/// The layout of a floating type.
struct FloatFormat {
  explicit FloatFormat(Type type)
      : bits(integer_type(size_of(type), true)), fraction(type == Type::f32 ? 23 : 52),
        bias(type == Type::f32 ? 127 : 1023) {}

  [[nodiscard]] double smallest_normal() const { return std::ldexp(1, 1 - bias); }

  Type bits;
  int fraction, bias;
};

inline Scalar is_finite(const Scalar& x) { return x.apply(Op::abs) < HUGE_VAL; }
inline Scalar is_infinite(const Scalar& x) { return x.apply(Op::abs).equals(HUGE_VAL); }
/// Computes `a * b + c` with one rounding.
inline Scalar fused(const Scalar& a, const Scalar& b, const Scalar& c) { return graph::apply(Op::fma, {a, b, c}); }

} // namespace espalier::detail
