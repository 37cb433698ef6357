// Lets argument-dependent lookup find the scalar functions, so that one template serves C++ numbers and expressions:
//
//   template <class T> T length(T x, T y) { using std::sqrt; return sqrt(x * x + y * y); }
//
// `es::sqrt` and the rest are objects, which that lookup ignores. So each also has a function in the namespace of a
// base class of `Exp` and `Array`.
#pragma once

#include <espalier/functions.hpp>

namespace espalier::detail::lookup {

template <class... X>
concept SomeExpression = (Operand<X> && ...) && (Expression<X> || ...);

// The standard's templates of `min`, `max` and `clamp` take any one type, so ours must be more specialized than those.
template <class T> Exp<T> min(const Exp<T>& a, const Exp<T>& b) { return espalier::min(a, b); }
template <class T> Exp<T> max(const Exp<T>& a, const Exp<T>& b) { return espalier::max(a, b); }
template <class T> Exp<T> clamp(const Exp<T>& x, const Exp<T>& low, const Exp<T>& high) {
  return espalier::clamp(x, low, high);
}
template <class T, int R> Array<T, R> min(const Array<T, R>& a, const Array<T, R>& b) { return espalier::min(a, b); }
template <class T, int R> Array<T, R> max(const Array<T, R>& a, const Array<T, R>& b) { return espalier::max(a, b); }
template <class T, int R> Array<T, R> clamp(const Array<T, R>& x, const Array<T, R>& low, const Array<T, R>& high) {
  return espalier::clamp(x, low, high);
}

#define ESPALIER_ONE(name)                                                                                             \
  template <Expression A> auto name(A a, Location at = Location::current()) { return espalier::name(std::move(a), at); }
#define ESPALIER_TWO(name)                                                                                             \
  template <class A, class B>                                                                                          \
    requires SomeExpression<A, B>                                                                                      \
  auto name(A a, B b, Location at = Location::current()) {                                                             \
    return espalier::name(std::move(a), std::move(b), at);                                                             \
  }
#define ESPALIER_THREE(name)                                                                                           \
  template <class A, class B, class C>                                                                                 \
    requires SomeExpression<A, B, C>                                                                                   \
  auto name(A a, B b, C c, Location at = Location::current()) {                                                        \
    return espalier::name(std::move(a), std::move(b), std::move(c), at);                                               \
  }

// clang-format off
ESPALIER_ONE(abs) ESPALIER_ONE(fabs) ESPALIER_ONE(floor) ESPALIER_ONE(ceil) ESPALIER_ONE(trunc) ESPALIER_ONE(rint)
ESPALIER_ONE(nearbyint) ESPALIER_ONE(round) ESPALIER_ONE(sqrt) ESPALIER_ONE(isnan) ESPALIER_ONE(isinf)
ESPALIER_ONE(isfinite) ESPALIER_ONE(signbit) ESPALIER_ONE(ilogb) ESPALIER_ONE(frexp) ESPALIER_ONE(modf)
ESPALIER_ONE(exp) ESPALIER_ONE(log) ESPALIER_ONE(sin) ESPALIER_ONE(cos) ESPALIER_ONE(tan) ESPALIER_ONE(asin)
ESPALIER_ONE(acos) ESPALIER_ONE(atan) ESPALIER_ONE(tanh) ESPALIER_ONE(sinh) ESPALIER_ONE(cosh) ESPALIER_ONE(acosh)
ESPALIER_ONE(exp2) ESPALIER_ONE(exp10) ESPALIER_ONE(expm1) ESPALIER_ONE(log2) ESPALIER_ONE(log10) ESPALIER_ONE(log1p)
ESPALIER_ONE(cbrt) ESPALIER_ONE(erf) ESPALIER_ONE(tgamma) ESPALIER_ONE(lgamma) ESPALIER_ONE(asinh) ESPALIER_ONE(atanh)
ESPALIER_ONE(erfc) ESPALIER_ONE(popcount) ESPALIER_ONE(countl_zero) ESPALIER_ONE(countr_zero) ESPALIER_ONE(countl_one)
ESPALIER_ONE(countr_one) ESPALIER_ONE(bit_width) ESPALIER_ONE(has_single_bit) ESPALIER_ONE(bit_floor)
ESPALIER_ONE(bit_ceil) ESPALIER_ONE(real) ESPALIER_ONE(imag) ESPALIER_ONE(norm) ESPALIER_ONE(arg) ESPALIER_ONE(conj)
ESPALIER_TWO(min) ESPALIER_TWO(max) ESPALIER_TWO(copysign) ESPALIER_TWO(fmod) ESPALIER_TWO(remainder)
ESPALIER_TWO(nextafter) ESPALIER_TWO(fmin) ESPALIER_TWO(fmax) ESPALIER_TWO(fdim) ESPALIER_TWO(ldexp)
ESPALIER_TWO(scalbn) ESPALIER_TWO(pow) ESPALIER_TWO(atan2) ESPALIER_TWO(hypot) ESPALIER_TWO(rotl) ESPALIER_TWO(rotr)
ESPALIER_TWO(polar)
ESPALIER_THREE(clamp) ESPALIER_THREE(fma)
// clang-format on

#undef ESPALIER_ONE
#undef ESPALIER_TWO
#undef ESPALIER_THREE

} // namespace espalier::detail::lookup
