// Takes terms out of an element function.
#pragma once

#include "derivatives/reverse.hpp"

namespace espalier::detail::derivatives {

/// The calls of an element function.
struct Calls {
  OpenAxes axes;
  Fields variables;
  Fields arguments; ///< The value of each variable at the indices of `axes`.
  /// A `generate` or a `zip_with`, which may be given more outputs so that the adjoint need not compute them again.
  const Node* keeper = nullptr;
};

/// Adds to `outer` the terms that `inner` has left, for all calls of its function. Work that is costly, and that the
/// terms might repeat, becomes arrays over the calls.
void leave_function(ReversePass& inner, ReversePass& outer, const Calls& calls);

/// Moves the terms of a variable to the element or row of `array` at `indices`.
void pass_to_element(ReversePass& inner, const Value& variable, const Value& array, const Fields& indices);

/// Whether it pays to store a value of the primal program for its adjoint.
bool is_worth_keeping(Context& context, const Value& value);

} // namespace espalier::detail::derivatives
