// Estimates the work of each element of a nest, from the extents that are known before the element runs.
#pragma once

#include "optimize/per_element/huge_rows.hpp"
#include "optimize/per_element/nesting_policy.hpp"

namespace espalier::detail::ir {

/// Both are `float` functions of the batch.
struct RowWork {
  Id total = 0;
  Id parallel = 0; ///< What threads could share at once. For a loop, that is the work of one step.
};

/// Gives nothing if threads could not share an element. `may_use` tells whether the estimate may depend
/// on a value from outside all functions.
std::optional<RowWork> estimate_row_work(Builder builder, const Nest& nest, const Ids& roots,
                                         const std::function<bool(Id)>& may_use);

/// Applies the limits of the policy to an estimate.
HugeRows huge_rows_by(Builder builder, const Nest& nest, const RowWork& work, const NestingPolicy& policy);

} // namespace espalier::detail::ir
