// Turns operations on ragged rows into segmented operations on the one vector that holds all rows.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Gives the results of `operation` for one position of `batch`, as views of its results for all positions. `result` is
/// any one of its results, and supplies their shape. The operands must already be flattened.
Ids segmented_results(Builder builder, const Operation& operation, const Ids& batch, const Result& result);
Ids segmented_results(Builder builder, const LibraryCall& call, const Ids& batch);

/// Gives one position's row of a filter that was `lifted` without segments, because its input rows have equal lengths.
Id filtered_row(Builder builder, const Operation& lifted, const Ids& batch, Id count);

} // namespace espalier::detail::ir
