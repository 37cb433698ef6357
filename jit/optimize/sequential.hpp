// Operations as sequential loops within one element of a kernel. They need no memory, and work for any extents.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// The results of a fold, scan, filter or scatter, as functions of `indices`. A fold costs what it always does. Each
/// element of the others walks the whole space, so they are a last resort. A scatter's `init` is its destination at
/// `indices`.
Ids sequential_elements(Builder builder, const Operation& operation, const Ids& indices);

} // namespace espalier::detail::ir
