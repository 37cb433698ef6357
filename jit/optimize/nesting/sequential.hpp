// Turns operations into kernel loops that run within one element of a kernel. These need no memory, and work for any
// extents.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Gives the results of an operation. `result` is any one of them, and supplies their shape. A fold costs no more than
/// usual. For the other kinds, each element of the result walks the whole space, so they are a last resort.
Ids sequential_results(Builder builder, const Operation& operation, const Result& result);
Ids sequential_results(Builder builder, const LibraryCall& call);

/// Computes a `RowOf` whose offsets are not in memory.
Id sequential_search(Builder builder, const RowOf& search);

/// Reads an element. If the array is a `Generate` inside an element function, which is never stored, it is inlined.
Id inlined_read(Builder builder, Id array, const Ids& indices, Id guard = Program::yes);
inline Id inlined_read(Builder builder, const Read& read) {
  return inlined_read(builder, read.array, read.indices, read.guard);
}

} // namespace espalier::detail::ir
