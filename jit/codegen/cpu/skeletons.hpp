// The skeletons of kernels on a CPU: the loops around the user's code. runtime/cpu/schedule.hpp says what each is for.
#pragma once

#include "codegen/emitter.hpp"
#include "codegen/kernel_parts.hpp"
#include "cpu/schedule.hpp"

namespace espalier::detail::codegen {

/// Lanes along the inner axes: for maps, and for folds, scans and filters of long rows.
void emit_along(Emitter& emitter, const TaskBox& task);
/// Lanes across rows, each of which is walked in order: for short rows, and for folds and scans down many columns.
void emit_across(Emitter& emitter, const TaskBox& task, const cpu::Across& skeleton);
/// Whether `emit_across` keeps its totals in memory, because a task may not finish its rows in one visit.
bool parks_totals(const Frame& frame, const cpu::Across& skeleton);
/// Lanes that span a few columns and several lines: for commutative folds down those columns.
void emit_column_folds(Emitter& emitter, const TaskBox& task, const cpu::ColumnFolds& skeleton);
/// For maps that read along another axis than they write.
void emit_transpose(Emitter& emitter, const TaskBox& task);
/// Transposes a square of vectors in registers.
std::vector<Lanes> transposed(Builder& builder, std::vector<Lanes> vectors);
/// Packed, cache-blocked and register-tiled: for products of matrices, and all folds of their shape.
void emit_contraction(Emitter& emitter, const TaskBox& task, const cpu::Contraction& skeleton);

/// One block of a fold over ragged rows. The second function finishes the rows that span several blocks.
void emit_segmented(Emitter& emitter);
void emit_segmented_finish(Emitter& emitter);
/// One stage of a tiled pipeline, on the box that the `TileWords` give.
void emit_tiled_pipeline(Emitter& emitter, Lanes stage);
/// Some waves of some neighboring rows of a sweep.
void emit_wavefront(Emitter& emitter, const TaskBox& task);

/// Combines the partial results of each row's blocks, and runs the work that follows the folds.
void emit_finish(Emitter& emitter, const TaskBox& task);

/// Defines the function `name`, and if that leaves partial results, also `name` + `finish_suffix`.
void emit_kernel(Builder& builder, const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                 Tier tier);

} // namespace espalier::detail::codegen
