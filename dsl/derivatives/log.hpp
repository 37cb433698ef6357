// A log holds some values of each step of a loop, in vectors that grow. Unlike a shelf, it needs no size in advance.
//
// A scalar has one vector. An array has one for where it starts, one for each extent, and one for all its elements.
#pragma once

#include "derivatives/spaces.hpp"

namespace espalier::detail::derivatives {

/// The length of its first vector is the number of steps.
Fields empty_log(const Fields& values, Site site);
Fields appended_to_log(const Fields& log, const Fields& values, Site site);
/// What `values` were in one step. A step that does not exist gives unspecified elements.
Fields read_from_log(Context& context, const Fields& log, const Fields& values, const Scalar& step);

} // namespace espalier::detail::derivatives
