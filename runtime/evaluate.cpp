#include "evaluate.hpp"

#include "inline_math.hpp"
#include "math_library.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace espalier::detail {
namespace {

Bits truncate(Type type, Bits bits) {
  if (type == Type::boolean) return bits & 1U;
  const int spare = 64 - width_of(type);
  return is_signed(type) ? to_bits(static_cast<std::int64_t>(bits << spare) >> spare) : (bits << spare) >> spare;
}

template <class To, class From> To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class T> Bits convert_to(Type type, T value) {
  return with_type(type, [&]<class To>(To) { return to_bits(convert<To>(value)); });
}

Bits cast(Type to, Type from, Bits a) {
  if (from == Type::f32) return convert_to(to, from_bits<float>(a));
  if (from == Type::f64) return convert_to(to, from_bits<double>(a));
  return is_signed(from) ? convert_to(to, from_bits<std::int64_t>(a)) : convert_to(to, a);
}

struct HostMachine {
  struct Value {
    Type type = Type::boolean;
    Bits bits = 0;
  };

  static Value constant(Type type, Bits bits) { return {.type = type, .bits = bits}; }
  static Value reinterpret(Value value, Type type) { return {.type = type, .bits = value.bits}; }
  static Value select(Value condition, Value a, Value b) { return condition.bits != 0 ? a : b; }
  static Value apply(Op op, Value a, Value b, Value c) {
    const Type type = is_predicate(op) ? Type::boolean : a.type;
    return {.type = type, .bits = evaluate(op, type, a.type, a.bits, b.bits, c.bits)};
  }
};

Bits math(Op op, Type type, Bits a, Bits b) {
  HostMachine machine;
  return has_inline_form(op) && host_has_fma() ? inline_math(machine, op, type, {.type = type, .bits = a}).bits
                                               : call_math(op, type, a, b);
}

template <class T> Bits floating(Op op, T a, T b, T c) {
  switch (op) {
  case Op::add: return to_bits(a + b);
  case Op::subtract: return to_bits(a - b);
  case Op::multiply: return to_bits(a * b);
  case Op::divide: return to_bits(a / b);
  case Op::negate: return to_bits(-a);
  case Op::abs: return to_bits(std::abs(a));
  case Op::min: return to_bits(std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b);
  case Op::max: return to_bits(std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b);
  case Op::sqrt: return to_bits(std::sqrt(a));
  case Op::floor: return to_bits(std::floor(a));
  case Op::ceil: return to_bits(std::ceil(a));
  case Op::trunc: return to_bits(std::trunc(a));
  case Op::rint: return to_bits(std::rint(a));
  case Op::copysign: return to_bits(std::copysign(a, b));
  case Op::fma: return to_bits(std::fma(a, b, c));
  case Op::equal: return to_bits(a == b);
  case Op::not_equal: return to_bits(a != b);
  case Op::less: return to_bits(a < b);
  case Op::less_equal: return to_bits(a <= b);
  default: return math(op, type_of<T>(), to_bits(a), to_bits(b));
  }
}

Bits quotient(Type type, Bits a, Bits b) {
  if (b == 0) return 0;
  if (!is_signed(type)) return a / b;
  return b == ~Bits{0} ? 0 - a : to_bits(from_bits<std::int64_t>(a) / from_bits<std::int64_t>(b));
}

std::int64_t wrapped(std::int64_t index, std::int64_t period) {
  const std::int64_t rest = period > 0 ? index % period : 0;
  return rest < 0 ? rest + period : rest;
}

std::int64_t mirrored(std::int64_t index, std::int64_t extent) {
  const auto period = from_bits<std::int64_t>((2 * to_bits(extent)) - 2);
  const std::int64_t place = wrapped(index, period);
  return place < extent || period <= 0 ? place : period - place;
}

Bits integer(Op op, Type type, Bits a, Bits b) {
  const auto width = static_cast<Bits>(width_of(type));
  const auto x = from_bits<std::int64_t>(a);
  const auto y = from_bits<std::int64_t>(b);
  const bool less = is_signed(type) ? x < y : a < b;
  const Bits high = a << (64 - width);
  std::int64_t product = 0;
  switch (op) {
  case Op::add: return a + b;
  case Op::subtract: return a - b;
  case Op::multiply: return a * b;
  case Op::divide: return quotient(type, a, b);
  case Op::modulo: return a - (quotient(type, a, b) * b);
  case Op::negate: return 0 - a;
  case Op::abs: return is_signed(type) && x < 0 ? 0 - a : a;
  case Op::min: return less ? a : b;
  case Op::max: return less ? b : a;
  case Op::bit_and: return a & b;
  case Op::bit_or: return a | b;
  case Op::bit_xor: return a ^ b;
  case Op::bit_not: return ~a;
  case Op::shift_left: return b < width ? a << b : 0;
  case Op::shift_right:
    if (is_signed(type)) return to_bits(x >> std::min<Bits>(b, 63));
    return b < width ? a >> b : 0;
  case Op::popcount: return to_bits(std::popcount(high));
  case Op::leading_zeros: return std::min(width, to_bits(std::countl_zero(high)));
  case Op::trailing_zeros: return std::min(width, to_bits(std::countr_zero(a)));
  case Op::wrap: return to_bits(wrapped(x, y));
  case Op::mirror: return to_bits(mirrored(x, y));
  case Op::equal: return to_bits(a == b);
  case Op::not_equal: return to_bits(a != b);
  case Op::less: return to_bits(less);
  case Op::less_equal: return to_bits(less || a == b);
  case Op::inside: return to_bits(a < b);
  case Op::product_overflows: return to_bits(__builtin_mul_overflow(x, y, &product));
  default: throw std::logic_error("espalier: a floating operation on integers");
  }
}

} // namespace

Bits evaluate(Op op, Type result, Type operand, Bits a, Bits b, Bits c) {
  if (op == Op::select) return a != 0 ? b : c;
  if (op == Op::cast) return cast(result, operand, a);
  if (op == Op::bit_cast) return truncate(result, a);
  if (operand == Type::f32) return floating(op, from_bits<float>(a), from_bits<float>(b), from_bits<float>(c));
  if (operand == Type::f64) return floating(op, from_bits<double>(a), from_bits<double>(b), from_bits<double>(c));
  return truncate(result, integer(op, operand, a, b));
}

} // namespace espalier::detail
