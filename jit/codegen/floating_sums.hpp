// The arithmetic that keeps a long floating sum accurate, on any target.
#pragma once

#include "codegen/builder.hpp"
#include "ir/operators.hpp"

namespace espalier::detail::codegen {

/// The rounding error of `a + b`. It is -0 where the sum is zero or not finite, so that adding it changes neither.
Lanes rounding_error(Builder& builder, Lanes a, Lanes b);

/// Adds a value to an element of an array, and gives the element's old value.
using AddToElement = std::function<Lanes(Pointer, Lanes, Lanes)>;

/// Adds `value` to cell `at` of a table whose cells each have `wide_parts` of the `double`s in `cells`.
void add_to_wide_cell(Builder& builder, Pointer cells, Lanes at, Lanes value, const AddToElement& add);

struct RoundingError {
  Lanes size;
  /// False where it is small beside the value that was added. All such errors of a sum come to no more than those of
  /// `longest_plain_sum` additions.
  Lanes matters;
};

/// The rounding error of `total + value`, in each lane.
RoundingError error_of_update(Builder& builder, Lanes total, Lanes value);

} // namespace espalier::detail::codegen
