// Scalar functions. Each applies to scalars and to whole arrays, and can be passed to `map`, `fold` and the like.
#pragma once

#include <espalier/detail/builtin.hpp>

namespace espalier {

/// Converts each value. Floating to integer saturates, and NaN gives 0; integers wrap.
template <class T> inline constexpr detail::Cast<detail::element_t<T>> cast{};
template <class T> inline constexpr detail::BitCast<detail::element_t<T>> bit_cast{};

// NaN propagates, and -0 is below +0. Tuples compare in dictionary order.
inline constexpr detail::Binary<detail::Takes::ordered> min{detail::Op::min, "min"};
inline constexpr detail::Binary<detail::Takes::ordered> max{detail::Op::max, "max"};
inline constexpr detail::Ternary<detail::Takes::real> clamp{detail::Composite::clamp, "clamp"};
inline constexpr detail::Unary<detail::Takes::number, detail::Gives::real> abs{detail::Op::abs, "abs"};

// The quotient rounded down, and the remainder that has the sign of the divisor.
inline constexpr detail::Binary<detail::Takes::real> floor_div{detail::Composite::floor_div, "floor_div"};
inline constexpr detail::Binary<detail::Takes::real> mod{detail::Composite::mod, "mod"};

// From <cmath>: exact, or correctly rounded.
inline constexpr detail::Unary<detail::Takes::floating> fabs{detail::Op::abs, "fabs"};
inline constexpr detail::Unary<detail::Takes::floating> floor{detail::Op::floor, "floor"};
inline constexpr detail::Unary<detail::Takes::floating> ceil{detail::Op::ceil, "ceil"};
inline constexpr detail::Unary<detail::Takes::floating> trunc{detail::Op::trunc, "trunc"};
inline constexpr detail::Unary<detail::Takes::floating> rint{detail::Op::rint, "rint"};
inline constexpr detail::Unary<detail::Takes::floating> nearbyint{detail::Op::rint, "nearbyint"};
inline constexpr detail::Unary<detail::Takes::floating> round{detail::Composite::round, "round"};
inline constexpr detail::Unary<detail::Takes::floating_or_complex> sqrt{detail::Op::sqrt, "sqrt"};
inline constexpr detail::Binary<detail::Takes::floating> copysign{detail::Op::copysign, "copysign"};
inline constexpr detail::Binary<detail::Takes::floating> fmod{detail::Op::fmod, "fmod"};
inline constexpr detail::Binary<detail::Takes::floating> remainder{detail::Op::remainder, "remainder"};
inline constexpr detail::Binary<detail::Takes::floating> nextafter{detail::Op::nextafter, "nextafter"};
inline constexpr detail::Binary<detail::Takes::floating> fmin{detail::Composite::fmin, "fmin"};
inline constexpr detail::Binary<detail::Takes::floating> fmax{detail::Composite::fmax, "fmax"};
inline constexpr detail::Binary<detail::Takes::floating> fdim{detail::Composite::fdim, "fdim"};
inline constexpr detail::Ternary<detail::Takes::floating> fma{detail::Op::fma, "fma"};
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::boolean> isnan{detail::Composite::isnan,
                                                                                      "isnan"};
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::boolean> isinf{detail::Composite::isinf,
                                                                                      "isinf"};
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::boolean> isfinite{detail::Composite::isfinite,
                                                                                         "isfinite"};
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::boolean> signbit{detail::Composite::signbit,
                                                                                        "signbit"};
inline constexpr detail::Counted<detail::Takes::floating> ldexp{detail::Composite::ldexp, "ldexp"};
inline constexpr detail::Counted<detail::Takes::floating> scalbn{detail::Composite::ldexp, "scalbn"};
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::integer> ilogb{detail::Composite::ilogb,
                                                                                      "ilogb"};

/// A tuple of the fraction and the exponent.
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::with_integer> frexp{detail::Composite::frexp,
                                                                                           "frexp"};

/// A tuple of the fractional and the whole part.
inline constexpr detail::Unary<detail::Takes::floating, detail::Gives::pair> modf{detail::Composite::modf, "modf"};

// From <cmath>: within 1 ULP.
inline constexpr detail::Unary<detail::Takes::floating_or_complex> exp{detail::Op::exp, "exp"};
inline constexpr detail::Unary<detail::Takes::floating_or_complex> log{detail::Op::log, "log"};
inline constexpr detail::Unary<detail::Takes::floating_or_complex> sin{detail::Op::sin, "sin"};
inline constexpr detail::Unary<detail::Takes::floating_or_complex> cos{detail::Op::cos, "cos"};
inline constexpr detail::Binary<detail::Takes::floating_or_complex> pow{detail::Op::pow, "pow"};
inline constexpr detail::Unary<detail::Takes::floating> tan{detail::Op::tan, "tan"};
inline constexpr detail::Unary<detail::Takes::floating> asin{detail::Op::asin, "asin"};
inline constexpr detail::Unary<detail::Takes::floating> acos{detail::Op::acos, "acos"};
inline constexpr detail::Unary<detail::Takes::floating> atan{detail::Op::atan, "atan"};
inline constexpr detail::Unary<detail::Takes::floating> tanh{detail::Op::tanh, "tanh"};
inline constexpr detail::Unary<detail::Takes::floating> sinh{detail::Op::sinh, "sinh"};
inline constexpr detail::Unary<detail::Takes::floating> cosh{detail::Op::cosh, "cosh"};
inline constexpr detail::Unary<detail::Takes::floating> acosh{detail::Op::acosh, "acosh"};
inline constexpr detail::Unary<detail::Takes::floating> exp2{detail::Op::exp2, "exp2"};
inline constexpr detail::Unary<detail::Takes::floating> exp10{detail::Op::exp10, "exp10"};
inline constexpr detail::Unary<detail::Takes::floating> expm1{detail::Op::expm1, "expm1"};
inline constexpr detail::Unary<detail::Takes::floating> log2{detail::Op::log2, "log2"};
inline constexpr detail::Unary<detail::Takes::floating> log10{detail::Op::log10, "log10"};
inline constexpr detail::Unary<detail::Takes::floating> log1p{detail::Op::log1p, "log1p"};
inline constexpr detail::Unary<detail::Takes::floating> cbrt{detail::Op::cbrt, "cbrt"};
inline constexpr detail::Unary<detail::Takes::floating> erf{detail::Op::erf, "erf"};
inline constexpr detail::Unary<detail::Takes::floating> tgamma{detail::Op::tgamma, "tgamma"};
inline constexpr detail::Unary<detail::Takes::floating> lgamma{detail::Op::lgamma, "lgamma"};
inline constexpr detail::Binary<detail::Takes::floating> atan2{detail::Op::atan2, "atan2"};
inline constexpr detail::Binary<detail::Takes::floating> hypot{detail::Op::hypot, "hypot"};

// From <cmath>: within 2 ULP.
inline constexpr detail::Unary<detail::Takes::floating> asinh{detail::Op::asinh, "asinh"};
inline constexpr detail::Unary<detail::Takes::floating> atanh{detail::Op::atanh, "atanh"};
inline constexpr detail::Unary<detail::Takes::floating> erfc{detail::Op::erfc, "erfc"};

// From <bit>. Unlike the originals, these also take signed integers.
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> popcount{detail::Composite::popcount,
                                                                                        "popcount"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> countl_zero{
    detail::Composite::countl_zero, "countl_zero"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> countr_zero{
    detail::Composite::countr_zero, "countr_zero"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> countl_one{detail::Composite::countl_one,
                                                                                          "countl_one"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> countr_one{detail::Composite::countr_one,
                                                                                          "countr_one"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::integer> bit_width{detail::Composite::bit_width,
                                                                                         "bit_width"};
inline constexpr detail::Unary<detail::Takes::integer, detail::Gives::boolean> has_single_bit{
    detail::Composite::has_single_bit, "has_single_bit"};
inline constexpr detail::Unary<detail::Takes::integer> bit_floor{detail::Composite::bit_floor, "bit_floor"};
inline constexpr detail::Unary<detail::Takes::integer> bit_ceil{detail::Composite::bit_ceil, "bit_ceil"};
inline constexpr detail::Counted<detail::Takes::integer> rotl{detail::Composite::rotl, "rotl"};
inline constexpr detail::Counted<detail::Takes::integer> rotr{detail::Composite::rotr, "rotr"};

// From <complex>.
inline constexpr detail::Binary<detail::Takes::floating, detail::Gives::complex> complex{detail::Composite::complex,
                                                                                         "complex"};
inline constexpr detail::Binary<detail::Takes::floating, detail::Gives::complex> polar{detail::Composite::polar,
                                                                                       "polar"};
inline constexpr detail::Unary<detail::Takes::complex, detail::Gives::real> real{detail::Composite::real, "real"};
inline constexpr detail::Unary<detail::Takes::complex, detail::Gives::real> imag{detail::Composite::imag, "imag"};
inline constexpr detail::Unary<detail::Takes::complex, detail::Gives::real> norm{detail::Composite::norm, "norm"};
inline constexpr detail::Unary<detail::Takes::complex, detail::Gives::real> arg{detail::Composite::arg, "arg"};
inline constexpr detail::Unary<detail::Takes::complex> conj{detail::Composite::conj, "conj"};

} // namespace espalier
