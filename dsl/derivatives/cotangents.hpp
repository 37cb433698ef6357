// Adds up the terms of a value.
#pragma once

#include "derivatives/terms.hpp"

namespace espalier::detail::derivatives {

/// The terms of the element or row of `array` at the indices of `at`, whose extents are the array's own.
Terms terms_at(Context& context, const Value& array, const Terms& terms, const OpenAxes& at);

/// The cotangent of a scalar or an array, with its shape.
Derivative cotangent_of(Context& context, const Value& primal, const Terms& terms);

/// The term for the concatenation of a nested array, from one for that array.
Term term_after_concat(Context& context, const Value& nested, Term term);
/// The term for a nested array, from the cotangent of its concatenation.
Term term_before_concat(Context& context, const Value& nested, const Derivative& cotangent);

} // namespace espalier::detail::derivatives
