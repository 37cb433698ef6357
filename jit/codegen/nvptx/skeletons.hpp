// The skeletons of kernels on a GPU. runtime/gpu/schedule.hpp says how each spreads the work over threads.
#pragma once

#include "codegen/kernel_parts.hpp"
#include "codegen/nvptx/failures.hpp"
#include "codegen/nvptx/team.hpp"
#include "codegen/writes.hpp"
#include "gpu/interface.hpp"

namespace espalier::detail::codegen::nvptx {

/// One device function, while it is emitted.
struct Context {
  Builder& builder;
  const ir::Kernel& kernel;
  const Frame& frame;
  Emitter& emitter;
  EarliestFailure& failures;
  const gpu::Schedule& schedule;

  [[nodiscard]] int finish_team() const { return gpu::finish_team_of(schedule); }
  /// The row-major position in the whole space.
  [[nodiscard]] Lanes position_of(Lanes row, Lanes position) const {
    return builder.plus(builder.times(row, frame.header(gpu::word::length)), position);
  }
};

/// For maps, and for folds, scans and filters of rows that are not short.
void emit_along(const Context& context);
/// For short rows, for folds and scans down columns, and for work that has one position.
void emit_across(const Context& context);
/// For a loop that runs once, or once for each row.
void emit_kernel_loop(const Context& context);
/// For maps that read along another axis than they write.
void emit_transpose(const Context& context);
/// For products of matrices, and all folds of their shape.
void emit_contraction(const Context& context);
/// For the stages of a tile, and for some waves of a sweep.
void emit_tiled_pipeline(const Context& context);
void emit_wavefront(const Context& context);

/// For folds over ragged rows, and for the rows among them that span blocks.
void emit_segmented(const Context& context);
void emit_segmented_finish(const Context& context);
/// Combines the partial results of each row's blocks.
void emit_finish(const Context& context);
/// For scans, replaces the total of each block by what comes before that block.
void emit_prefixes(const Context& context);

/// Leaves a block's totals for `emit_finish`, or if it is the whole row, stores them and runs what follows the folds.
void deliver(const Context& context, const std::vector<Monoid>& folds, const std::vector<Total>& totals, Lanes row,
             Lanes block);

/// For operands that are not negative. It is far quicker than signed division.
std::pair<Lanes, Lanes> divide(Builder& builder, Lanes dividend, Lanes divisor);
/// Binds `indices` to a row-major position, and if `has_lanes`, the last to those that follow it.
void bind_indices(Emitter& emitter, const ir::Ids& indices, Lanes position, bool has_lanes = false);

/// Defines the function `name`, and if the schedule has a finish, also `name` + `finish_suffix`.
void emit_kernel(Builder& builder, const ir::Kernel& kernel, const gpu::Schedule& schedule, const std::string& name);

} // namespace espalier::detail::codegen::nvptx
