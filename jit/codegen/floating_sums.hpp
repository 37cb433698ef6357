// The arithmetic that keeps a long floating sum accurate, on any target.
#pragma once

#include "codegen/builder.hpp"
#include "ir/operators.hpp"

namespace espalier::detail::codegen {

/// What rounding takes from `a + b`. It is -0 where the sum is zero or not finite, so that adding it changes neither.
Lanes rounding_error(Builder& builder, Lanes a, Lanes b);

/// Adds a value to an element of an array, and gives the element's old value.
using AddToElement = std::function<Lanes(Pointer, Lanes, Lanes)>;

/// Adds `value` to cell `at` of a table whose cells each have `wide_parts` of the `double`s in `cells`.
void add_to_wide_cell(Builder& builder, Pointer cells, Lanes at, Lanes value, const AddToElement& add);

/// If `is_wanted`, calls `keep` with the rounding error of `total + value`, as a `double`, unless that is small beside
/// `value`. The errors that it leaves out come to no more than those of `longest_plain_sum` additions.
void keep_large_error(Builder& builder, Lanes total, Lanes value, Lanes is_wanted,
                      const std::function<void(Lanes)>& keep);

} // namespace espalier::detail::codegen
