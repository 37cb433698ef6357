// Which loops can run inside one kernel.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// A loop that only reads and updates single elements, as a `sequence`, if each of its arrays can be updated in place.
std::optional<Loop> in_one_kernel(Builder builder, const Loop& loop);

} // namespace espalier::detail::ir
