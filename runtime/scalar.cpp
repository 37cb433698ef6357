#include <espalier/detail/scalar.hpp>

#include <array>
#include <cstring>

namespace espalier::detail {
namespace {

constexpr OpProperties op_table[] = {
    {Op::add, "add", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::subtract, "subtract", 2, OpFamily::arithmetic},
    {Op::multiply, "multiply", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::divide, "divide", 2, OpFamily::arithmetic},
    {Op::modulo, "modulo", 2, OpFamily::arithmetic},
    {Op::negate, "negate", 1, OpFamily::arithmetic},
    {Op::abs, "abs", 1, OpFamily::arithmetic},
    {Op::min, "min", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::max, "max", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::bit_and, "and", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::bit_or, "or", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::bit_xor, "xor", 2, OpFamily::arithmetic, /*commutes=*/true},
    {Op::bit_not, "not", 1, OpFamily::arithmetic},
    {Op::shift_left, "shift_left", 2, OpFamily::arithmetic},
    {Op::shift_right, "shift_right", 2, OpFamily::arithmetic},
    {Op::popcount, "popcount", 1, OpFamily::arithmetic},
    {Op::leading_zeros, "leading_zeros", 1, OpFamily::arithmetic},
    {Op::trailing_zeros, "trailing_zeros", 1, OpFamily::arithmetic},
    {Op::sqrt, "sqrt", 1, OpFamily::arithmetic},
    {Op::floor, "floor", 1, OpFamily::arithmetic},
    {Op::ceil, "ceil", 1, OpFamily::arithmetic},
    {Op::trunc, "trunc", 1, OpFamily::arithmetic},
    {Op::rint, "rint", 1, OpFamily::arithmetic},
    {Op::copysign, "copysign", 2, OpFamily::arithmetic},
    {Op::fma, "fma", 3, OpFamily::arithmetic},
    {Op::wrap, "wrap", 2, OpFamily::arithmetic},
    {Op::mirror, "mirror", 2, OpFamily::arithmetic},
    {Op::equal, "equal", 2, OpFamily::comparison, /*commutes=*/true},
    {Op::not_equal, "not_equal", 2, OpFamily::comparison, /*commutes=*/true},
    {Op::less, "less", 2, OpFamily::comparison},
    {Op::less_equal, "less_equal", 2, OpFamily::comparison},
    {Op::inside, "inside", 2, OpFamily::range_test},
    {Op::product_overflows, "product_overflows", 2, OpFamily::range_test},
    {Op::select, "select", 3, OpFamily::conversion},
    {Op::cast, "cast", 1, OpFamily::conversion},
    {Op::bit_cast, "bit_cast", 1, OpFamily::conversion},
    {Op::sin, "sin", 1, OpFamily::math},
    {Op::cos, "cos", 1, OpFamily::math},
    {Op::tan, "tan", 1, OpFamily::math},
    {Op::asin, "asin", 1, OpFamily::math},
    {Op::acos, "acos", 1, OpFamily::math},
    {Op::atan, "atan", 1, OpFamily::math},
    {Op::sinh, "sinh", 1, OpFamily::math},
    {Op::cosh, "cosh", 1, OpFamily::math},
    {Op::tanh, "tanh", 1, OpFamily::math},
    {Op::asinh, "asinh", 1, OpFamily::math},
    {Op::acosh, "acosh", 1, OpFamily::math},
    {Op::atanh, "atanh", 1, OpFamily::math},
    {Op::exp, "exp", 1, OpFamily::math},
    {Op::exp2, "exp2", 1, OpFamily::math},
    {Op::exp10, "exp10", 1, OpFamily::math},
    {Op::expm1, "expm1", 1, OpFamily::math},
    {Op::log, "log", 1, OpFamily::math},
    {Op::log2, "log2", 1, OpFamily::math},
    {Op::log10, "log10", 1, OpFamily::math},
    {Op::log1p, "log1p", 1, OpFamily::math},
    {Op::cbrt, "cbrt", 1, OpFamily::math},
    {Op::erf, "erf", 1, OpFamily::math},
    {Op::erfc, "erfc", 1, OpFamily::math},
    {Op::tgamma, "tgamma", 1, OpFamily::math},
    {Op::lgamma, "lgamma", 1, OpFamily::math},
    {Op::atan2, "atan2", 2, OpFamily::math},
    {Op::pow, "pow", 2, OpFamily::math},
    {Op::hypot, "hypot", 2, OpFamily::math},
    {Op::fmod, "fmod", 2, OpFamily::math},
    {Op::remainder, "remainder", 2, OpFamily::math},
    {Op::nextafter, "nextafter", 2, OpFamily::math},
};

constexpr bool has_each_op_in_order() {
  for (std::size_t k = 0; k < std::size(op_table); ++k) {
    if (op_table[k].op != static_cast<Op>(k)) return false;
  }
  return std::end(op_table)[-1].op == Op::nextafter;
}
static_assert(has_each_op_in_order());

} // namespace

const char* name_of(Type type) {
  constexpr std::array names{"bool",     "int8_t",   "int16_t",  "int32_t", "int64_t", "uint8_t",
                             "uint16_t", "uint32_t", "uint64_t", "float",   "double"};
  return names.at(static_cast<std::size_t>(type));
}

const OpProperties& properties_of(Op op) { return op_table[static_cast<std::size_t>(op)]; }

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
