// The fold that other derived operations share.
#pragma once

#include "derived/scalar.hpp"

namespace espalier::detail::derived {

/// Like `reduce`, but a sum of 32-bit integers wraps.
Fields wrapping_fold(const Fields& array, Op op, Domain domain, int axis, Site site);

/// The first minimum or maximum, and its position. `init`, which may be empty, is another such pair that competes.
Fields first_extreme(const Value& array, const Fields& init, Op op, int axis, Site site);

} // namespace espalier::detail::derived
