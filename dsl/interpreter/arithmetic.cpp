#include "interpreter/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace espalier::detail {
namespace {

template <class T> T math(Op op, T a, T b) {
  int sign = 0;
  switch (op) {
  case Op::sin: return std::sin(a);
  case Op::cos: return std::cos(a);
  case Op::tan: return std::tan(a);
  case Op::asin: return std::asin(a);
  case Op::acos: return std::acos(a);
  case Op::atan: return std::atan(a);
  case Op::sinh: return std::sinh(a);
  case Op::cosh: return std::cosh(a);
  case Op::tanh: return std::tanh(a);
  case Op::asinh: return std::asinh(a);
  case Op::acosh: return std::acosh(a);
  case Op::atanh: return std::atanh(a);
  case Op::exp: return std::exp(a);
  case Op::exp2: return std::exp2(a);
  case Op::exp10: return std::pow(T{10}, a);
  case Op::expm1: return std::expm1(a);
  case Op::log: return std::log(a);
  case Op::log2: return std::log2(a);
  case Op::log10: return std::log10(a);
  case Op::log1p: return std::log1p(a);
  case Op::cbrt: return std::cbrt(a);
  case Op::erf: return std::erf(a);
  case Op::erfc: return std::erfc(a);
  case Op::tgamma: return std::tgamma(a);
  case Op::lgamma: return lgammal_r(a, &sign);
  case Op::atan2: return std::atan2(a, b);
  case Op::pow: return std::pow(a, b);
  case Op::hypot: return std::hypot(a, b);
  case Op::fmod: return std::fmod(a, b);
  case Op::remainder: return std::remainder(a, b);
  default: throw std::logic_error("espalier: not a floating operation");
  }
}

template <class T> T floating(Op op, T a, T b, T c) {
  const T zeros_apart = std::signbit(a) == (op == Op::min) ? a : b;
  switch (op) {
  case Op::add: return a + b;
  case Op::subtract: return a - b;
  case Op::multiply: return a * b;
  case Op::divide: return a / b;
  case Op::negate: return -a;
  case Op::abs: return std::fabs(a);
  case Op::min: return std::isunordered(a, b) ? a + b : a == b ? zeros_apart : std::min(a, b);
  case Op::max: return std::isunordered(a, b) ? a + b : a == b ? zeros_apart : std::max(a, b);
  case Op::sqrt: return std::sqrt(a);
  case Op::floor: return std::floor(a);
  case Op::ceil: return std::ceil(a);
  case Op::trunc: return std::trunc(a);
  case Op::rint: return std::nearbyint(a);
  case Op::copysign: return std::copysign(a, b);
  case Op::fma: return std::fma(a, b, c);
  case Op::nextafter: return std::nextafter(a, b);
  default: return static_cast<T>(math<long double>(op, a, b));
  }
}

template <class T> T integer(Op op, T a, T b) {
  __extension__ using Wide = __int128;
  using Unsigned = std::make_unsigned_t<T>;
  const bool shifts_out = static_cast<Unsigned>(b) >= 8 * sizeof(T);
  switch (op) {
  case Op::add: return static_cast<T>(Wide{a} + b);
  case Op::subtract: return static_cast<T>(Wide{a} - b);
  case Op::multiply: return static_cast<T>(static_cast<Bits>(a) * static_cast<Bits>(b));
  case Op::divide: return static_cast<T>(Wide{a} / b);
  case Op::modulo: return static_cast<T>(Wide{a} % b);
  case Op::negate: return static_cast<T>(-Wide{a});
  case Op::abs: return static_cast<T>(std::max(Wide{a}, -Wide{a}));
  case Op::min: return std::min(a, b);
  case Op::max: return std::max(a, b);
  case Op::bit_and: return static_cast<T>(a & b);
  case Op::bit_or: return static_cast<T>(a | b);
  case Op::bit_xor: return static_cast<T>(a ^ b);
  case Op::bit_not: return static_cast<T>(~a);
  case Op::shift_left: return shifts_out ? T{0} : static_cast<T>(Wide{a} << b);
  case Op::shift_right: return static_cast<T>(Wide{a} >> (shifts_out ? 64 : static_cast<Unsigned>(b)));
  case Op::popcount: return static_cast<T>(std::popcount(static_cast<Unsigned>(a)));
  case Op::leading_zeros: return static_cast<T>(std::countl_zero(static_cast<Unsigned>(a)));
  case Op::trailing_zeros: return static_cast<T>(std::countr_zero(static_cast<Unsigned>(a)));
  case Op::wrap: return b > 0 ? static_cast<T>(((Wide{a} % b) + b) % b) : T{0};
  case Op::mirror: {
    const Wide period = std::max<Wide>((2 * Wide{b}) - 2, 1);
    const Wide place = ((a % period) + period) % period;
    return static_cast<T>(std::min(place, period - place));
  }
  default: throw std::logic_error("espalier: not an integer operation");
  }
}

bool logical(Op op, bool a, bool b) {
  if (op == Op::bit_not) return !a;
  if (op == Op::bit_xor) return a != b;
  return op == Op::bit_and || op == Op::min ? a && b : a || b;
}

template <class T> bool predicate(Op op, T a, T b) {
  switch (op) {
  case Op::equal: return a == b;
  case Op::not_equal: return a != b;
  case Op::less: return a < b;
  case Op::less_equal: return a <= b;
  default: return std::clamp(a, T{0}, std::max(b, T{0})) == a && a < b;
  }
}

template <class To, class From> To cast(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    return std::isnan(value) ? To{0} : static_cast<To>(std::clamp<long double>(value, Limits::min(), Limits::max()));
  } else {
    return static_cast<To>(value);
  }
}

} // namespace

Bits interpret_operation(Op op, Type result, Type operand, Bits a, Bits b, Bits c) {
  if (op == Op::select) return a != 0 ? b : c;
  if (op == Op::bit_cast) return load_bits(result, &a, 0);
  return with_type(operand, [&]<class T>(T) {
    const T x = from_bits<T>(a);
    const T y = from_bits<T>(b);
    if (op == Op::cast) return with_type(result, [&]<class To>(To) { return to_bits(cast<To>(x)); });
    if (is_predicate(op)) return to_bits(predicate(op, x, y));
    if constexpr (std::is_same_v<T, bool>) {
      return to_bits(logical(op, x, y));
    } else if constexpr (std::is_floating_point_v<T>) {
      return to_bits(floating(op, x, y, from_bits<T>(c)));
    } else {
      return to_bits(integer(op, x, y));
    }
  });
}

} // namespace espalier::detail
