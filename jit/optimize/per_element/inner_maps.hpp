// Decides which of the arrays inside one element are stored.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

/// Where a `cond` chooses between versions of a loop's array, this makes the changes conditional instead, so that the
/// array is not copied.
Ids merge_chosen_versions(Builder builder, const Nest& nest, const Ids& roots);

/// Calls `merge_chosen_versions`, and then inlines the nest's own functions of indices, and each of its maps that is
/// cheap, or whose elements are each read about once.
Ids fuse_inner_maps(Builder builder, const Nest& nest, const Ids& roots);

} // namespace espalier::detail::ir
