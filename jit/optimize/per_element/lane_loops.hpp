// Runs the work of each element in one lane of a kernel, as a kernel loop. That suits work which needs no memory and is
// alike for neighboring elements, because those then share vectors.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Gives the results of a fold. `result` is any one of them, and supplies their shape.
Ids fold_in_lanes(Builder builder, const Operation& operation, const Result& result);

/// Computes a `RowOf` whose offsets are not those of a whole kernel.
Id search_in_lanes(Builder builder, const RowOf& search);

/// Reads an element. If the array is a `Generate` inside an element function, which is never stored, it is inlined.
Id inlined_read(Builder builder, Id array, const Ids& indices, Id guard = Program::yes);
inline Id inlined_read(Builder builder, const Read& read) {
  return inlined_read(builder, read.array, read.indices, read.guard);
}

} // namespace espalier::detail::ir
