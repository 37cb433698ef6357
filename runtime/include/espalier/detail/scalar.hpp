// The machine scalars and the primitive operations on them: the vocabulary that every layer shares.
#pragma once

#include <espalier/detail/standard.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace espalier::detail {

enum class Type : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 };

/// Any scalar in one word. Integers are extended by their signedness, and a `float` fills the low half.
using Bits = std::uint64_t;

// clang-format off
enum class Op : std::uint8_t {
  // Operands and result have one type. On `bool`, the bitwise operations are the logical ones.
  add, subtract, multiply, divide, modulo, negate, abs, min, max,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, popcount, leading_zeros, trailing_zeros,
  sqrt, floor, ceil, trunc, rint, copysign, fma,
  // These bring any index into [0, n), as the boundary rules of the same names do. They are fastest for an index near
  // that range.
  wrap, mirror,
  // The result is `bool`.
  equal, not_equal, less, less_equal,
  inside,            ///< `inside(i, n)` is `0 <= i < n`, for an `n` that is not negative.
  product_overflows, ///< Whether the product of two extents exceeds `int64_t`.
  // The result has a type of its own.
  select, cast, bit_cast,
  // The math library.
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  exp, exp2, exp10, expm1, log, log2, log10, log1p, cbrt, erf, erfc, tgamma, lgamma,
  atan2, pow, hypot, fmod, remainder, nextafter,
};
// clang-format on

template <class T, class... Choices> constexpr bool is_one_of(T value, Choices... choices) {
  return ((value == choices) || ...);
}

constexpr bool is_floating(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_signed(Type type) {
  return type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
}
constexpr bool is_integer(Type type) { return type != Type::boolean && !is_floating(type); }

enum class OpFamily : std::uint8_t {
  arithmetic, ///< The operands and the result have one type.
  comparison,
  range_test, ///< Like a comparison, it gives a `bool`.
  conversion, ///< The result has a type of its own.
  math,       ///< A function of the math library.
};

struct OpProperties {
  Op op;
  const char* name;
  int operands;
  OpFamily family;
  bool commutes = false;
};

const OpProperties& properties_of(Op op);
inline const char* name_of(Op op) { return properties_of(op).name; }
inline bool is_math(Op op) { return properties_of(op).family == OpFamily::math; }
inline bool is_comparison(Op op) { return properties_of(op).family == OpFamily::comparison; }
inline bool is_predicate(Op op) { return is_comparison(op) || properties_of(op).family == OpFamily::range_test; }

/// The bytes that one value takes in an array.
constexpr int size_of(Type type) {
  constexpr int sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
  return sizes[static_cast<int>(type)];
}

constexpr int width_of(Type type) { return 8 * size_of(type); }

constexpr Type integer_type(int bytes, bool with_sign) {
  constexpr Type with[] = {Type::i8, Type::i16, Type::i32, Type::i64};
  constexpr Type without[] = {Type::u8, Type::u16, Type::u32, Type::u64};
  return (with_sign ? with : without)[std::countr_zero(static_cast<unsigned>(bytes))];
}

const char* name_of(Type type);

template <class T> constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_enum_v<T>) {
    return type_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Type::f32 : Type::f64;
  } else {
    return integer_type(sizeof(T), std::is_signed_v<T> && !std::is_same_v<T, char>);
  }
}

template <class T> constexpr Bits to_bits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Bits>(static_cast<double>(value));
  } else if constexpr (std::is_same_v<T, char>) {
    return static_cast<unsigned char>(value);
  } else {
    return static_cast<Bits>(value);
  }
}

template <class T> constexpr T from_bits(Bits bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function> decltype(auto) with_type(Type type, const Function& function) {
  switch (type) {
  case Type::boolean: return function(bool{});
  case Type::i8: return function(std::int8_t{});
  case Type::i16: return function(std::int16_t{});
  case Type::i32: return function(std::int32_t{});
  case Type::i64: return function(std::int64_t{});
  case Type::u8: return function(std::uint8_t{});
  case Type::u16: return function(std::uint16_t{});
  case Type::u32: return function(std::uint32_t{});
  case Type::u64: return function(std::uint64_t{});
  case Type::f32: return function(float{});
  case Type::f64: break;
  }
  return function(double{});
}

Bits load_bits(Type type, const void* array, std::int64_t position);
void store_bits(Type type, void* array, std::int64_t position, Bits bits);

} // namespace espalier::detail
