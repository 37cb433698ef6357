// Compares, numbers and ranks keys that are rows. None of these copies the rows, so rows that overlap take no more
// memory than others.
#pragma once

#include "derived/scalar.hpp"

namespace espalier::detail::derived {

/// Hashes a scalar, or a row of any depth.
Scalar hash_of(const Fields& key, const Scalar& seed, Site site);
/// Compares scalars, or rows of any depth, as keys.
Scalar are_equal(const Fields& a, const Fields& b, Site site);

/// Gives the code of each row along axis 0, and the position at which each code first appears.
Fields encode_rows(const Fields& keys, Site site);
/// Gives for each row along axis 0 the number of smaller ones, as a `uint32_t`.
Value ranks_of_rows(const Fields& keys, Site site);

} // namespace espalier::detail::derived
