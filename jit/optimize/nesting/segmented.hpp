// Operations on rows of different lengths, as operations on the one vector that holds them all.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// The results of `operation` for one position of `batch`, as views of its results for all. `get` is one of them.
/// Whatever it uses is already flat.
Ids segmented_results(Builder builder, const Operation& operation, const Ids& batch, const Result& get);
Ids segmented_results(Builder builder, const LibraryCall& call, const Ids& batch);

/// The same for a filter that has been `lifted` as it is, because its rows have one length.
Id filtered_row(Builder builder, const Operation& lifted, const Ids& batch, Id count);

} // namespace espalier::detail::ir
