// Range analysis of integers. Its proofs let the simplifier remove bounds checks.
#pragma once

#include "ir/polynomial.hpp"

namespace espalier::detail::ir {

/// Whether `0 <= value < extent` is proved for all values of the index variables.
bool is_inside(const Program& program, Id value, Id extent);
bool is_non_negative(const Program& program, Id value);

/// How much smaller `value` is than `extent`, if that is a constant wherever arrays are large and nothing has failed.
/// It looks through the clamps of slices, and so serves only to choose between forms that are both right.
std::optional<std::int64_t> usual_shortfall(const Program& program, Id value, Id extent);

/// Whether a sum with indices of ragged extents is never negative, as `n - 1 - i` is for an `i` below `n`.
bool is_valid_extent(const Program& program, Id value);

/// Whether each term of the conjunction `conclusion` is also a term of `premise`.
bool implies(const Program& program, Id premise, Id conclusion);

} // namespace espalier::detail::ir
