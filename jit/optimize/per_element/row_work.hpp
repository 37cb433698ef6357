// Estimates the work of each element of a nest, from the extents that are known before the element runs.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

/// Both are `float` functions of the batch.
struct RowWork {
  Id total = 0;
  Id parallel = 0; ///< What flattening could give to threads at once. For a loop, that is the work of one step.
};

/// Gives nothing if flattening would not let threads share an element. `may_use` tells whether the estimate may depend
/// on a value from outside all functions.
std::optional<RowWork> estimate_row_work(Builder builder, const Nest& nest, const Ids& roots,
                                         const std::function<bool(Id)>& may_use);

} // namespace espalier::detail::ir
