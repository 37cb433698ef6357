// Operations as sequential loops within one element of a kernel. They need no memory, and work for any extents.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// The results of an operation, of which `get` is one. A fold costs what it always does. Each element of the others
/// walks the whole space, so they are a last resort.
Ids sequential_results(Builder builder, const Operation& operation, const Result& get);
Ids sequential_results(Builder builder, const LibraryCall& call);

/// A `segment` whose offsets are not in memory.
Id sequential_search(Builder builder, const RowOf& search);

/// The element of an array that may be a `generate` inside an element function, and so will never exist.
Id inlined_read(Builder builder, Id array, const Ids& indices, Id guard = Program::yes);
inline Id inlined_read(Builder builder, const Read& read) {
  return inlined_read(builder, read.array, read.indices, read.guard);
}

} // namespace espalier::detail::ir
