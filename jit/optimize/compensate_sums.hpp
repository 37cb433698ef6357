// Keeps a floating sum accurate where a loop inside a kernel adds its terms one after another. The loop collects the
// rounding errors beside the sum, and they are added at the end.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

using FieldNumbers = std::vector<std::size_t>;

/// The fields whose operator is the `+` of floating numbers.
FieldNumbers floating_sums(const Program& program, const Operation& operation);

/// Appends a `double` field for the rounding errors of each of `sums`. Its total must start as 0. The new operator must
/// get the elements one at a time, on its right.
Operation with_error_fields(Builder builder, Operation operation, const FieldNumbers& sums);

/// A sum with its rounding errors added.
Id compensated(Builder builder, Id sum, Id errors);

/// Gives each floating sum that a step of the loop scatters an array of rounding errors, in new fields of the state.
/// The scatters must then run in order. They still cost only their indices, since each leaves its array as zeros.
Loop with_compensated_scatters(Builder builder, const Loop& loop);

} // namespace espalier::detail::ir
