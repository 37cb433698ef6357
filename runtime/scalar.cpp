#include <espalier/detail/scalar.hpp>

#include <array>
#include <cstring>

namespace espalier::detail {

const char* name_of(Type type) {
  constexpr std::array names{"bool",     "int8_t",   "int16_t",  "int32_t", "int64_t", "uint8_t",
                             "uint16_t", "uint32_t", "uint64_t", "float",   "double"};
  return names.at(static_cast<std::size_t>(type));
}

const char* name_of(Op op) {
  constexpr std::array names{"add",
                             "subtract",
                             "multiply",
                             "divide",
                             "modulo",
                             "negate",
                             "abs",
                             "min",
                             "max",
                             "and",
                             "or",
                             "xor",
                             "not",
                             "shift_left",
                             "shift_right",
                             "popcount",
                             "leading_zeros",
                             "trailing_zeros",
                             "sqrt",
                             "floor",
                             "ceil",
                             "trunc",
                             "rint",
                             "copysign",
                             "fma",
                             "wrap",
                             "mirror",
                             "equal",
                             "not_equal",
                             "less",
                             "less_equal",
                             "inside",
                             "product_overflows",
                             "select",
                             "cast",
                             "bit_cast",
                             "sin",
                             "cos",
                             "tan",
                             "asin",
                             "acos",
                             "atan",
                             "sinh",
                             "cosh",
                             "tanh",
                             "asinh",
                             "acosh",
                             "atanh",
                             "exp",
                             "exp2",
                             "exp10",
                             "expm1",
                             "log",
                             "log2",
                             "log10",
                             "log1p",
                             "cbrt",
                             "erf",
                             "erfc",
                             "tgamma",
                             "lgamma",
                             "atan2",
                             "pow",
                             "hypot",
                             "fmod",
                             "remainder",
                             "nextafter"};
  static_assert(names.size() == static_cast<std::size_t>(Op::nextafter) + 1);
  return names.at(static_cast<std::size_t>(op));
}

Bits load_bits(Type type, const void* array, std::int64_t position) {
  return with_type(type, [&](auto value) {
    std::memcpy(&value, static_cast<const std::byte*>(array) + (position * size_of(type)), sizeof value);
    return to_bits(value);
  });
}

void store_bits(Type type, void* array, std::int64_t position, Bits bits) {
  with_type(type, [&]<class T>(T) {
    const T value = from_bits<T>(bits);
    std::memcpy(static_cast<std::byte*>(array) + (position * size_of(type)), &value, sizeof value);
  });
}

} // namespace espalier::detail
