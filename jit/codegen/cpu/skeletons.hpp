// The forms that a kernel takes on a CPU. Each is written against the structured builder.
#pragma once

#include "codegen/emitter.hpp"
#include "codegen/kernel_parts.hpp"

namespace espalier::detail::codegen {

/// Lanes along the inner axes: for maps, and for folds, scans and filters of long rows.
void emit_along(Emitter& emitter, const Builder::Parameters& range);
/// Lanes across rows, each of which is walked in order: for short rows, and for folds and scans down columns.
void emit_across(Emitter& emitter, const Builder::Parameters& range);
/// Whether that goes down columns, which are not known to be short.
bool parks_totals(const ir::Kernel& kernel);
/// Lanes in the order of memory: for commutative folds down `columns` columns, no more than there are lanes.
void emit_interleaved(Emitter& emitter, const Builder::Parameters& range, int columns);
/// For maps that read across memory.
void emit_squares(Emitter& emitter, const Builder::Parameters& range);
/// For folds over rows of any lengths, and for the rows among them that span blocks.
void emit_segmented(Emitter& emitter, const Builder::Parameters& range);
void emit_segmented_finish(Emitter& emitter, const Builder::Parameters& range);
/// One stage of a tile, on one box.
void emit_stages(Emitter& emitter, const Builder::Parameters& range);

/// Some waves of some neighboring rows of a sweep.
void emit_band(Emitter& emitter, const Builder::Parameters& range);

/// Combines the partial results of each row's blocks, and runs what follows the folds.
void emit_finish(Emitter& emitter, const Builder::Parameters& range);

/// Defines the function `name`, and if that leaves partial results, also `name` + `finish_suffix`.
void emit_kernel(Builder& builder, const ir::Kernel& kernel, Variant variant, const std::string& name);

} // namespace espalier::detail::codegen
