// Converts a decimal number to the nearest floating-point number.
#pragma once

#include "derived/scalar.hpp"

namespace espalier::detail::derived {

/// A number that is not negative, as it was found in some text.
struct Decimal {
  Scalar leading;       ///< Its first 19 significant digits, as a `uint64_t`.
  Scalar exponent;      ///< The power of ten that those are multiplied by.
  Scalar is_truncated;  ///< It has more digits.
  Value text;           ///< All of its digits, and any point among them.
  Scalar last_exponent; ///< The power of ten of the last of those.
};

/// The bits of the nearest `float` or `double`, as a `uint64_t`. Ties go to the even one. A number that is too large
/// gives at least the bits of infinity.
Scalar nearest_bits(const Decimal& number, Type type, Site site);

} // namespace espalier::detail::derived
