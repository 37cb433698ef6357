// Compensated summation, for floating-point sums whose terms a kernel loop adds one after another. The loop collects
// the rounding errors beside the sum, and adds them to it at the end.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

using FieldNumbers = std::vector<std::size_t>;

/// The fields whose operator is floating-point addition.
FieldNumbers floating_sums(const Program& program, const Operation& operation);

/// Appends a `double` field for the rounding errors of each of `sums`. The total of that field must start as 0, and the
/// new operator must get the elements one at a time, as its right operand.
Operation with_error_fields(Builder builder, Operation operation, const FieldNumbers& sums);

/// Adds the rounding errors to a sum.
Id compensated(Builder builder, Id sum, Id errors);

} // namespace espalier::detail::ir
