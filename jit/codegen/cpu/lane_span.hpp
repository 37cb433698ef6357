// Lanes that span several axes.
//
// Where the last axes of a space have small constant extents, as for 4x4 matrices or the three colors of a pixel, a
// vector along the last axis alone would be mostly idle. Those axes form a subarray, and the lanes run through it and
// on into the next subarrays. Each lane's indices within its subarray are then constants, so no loop is needed there,
// loads become shuffles by a constant pattern, and a stencil's tests for the ends of those axes fold away.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

struct SpannedAxis {
  ir::Id index;
  std::int64_t extent;
};

struct LaneSpan {
  /// What fills the lanes that are left after the last whole subarray of a step.
  enum class Rest : std::uint8_t {
    masked,      ///< Nothing, so that each position is visited once.
    overlapping, ///< The start of the next subarray, which the next step visits again. No vector needs a mask.
  };

  std::vector<SpannedAxis> axes; ///< The axes of a subarray, in order.
  std::int64_t vectors = 1;      ///< The vectors of one step of the main loop.
  Rest rest = Rest::masked;

  /// The positions in a subarray.
  [[nodiscard]] std::int64_t size() const;
};

inline constexpr std::int64_t largest_subarray = 64;

/// The last axes of `indices` whose extents are constants and together at most `limit`. The first axis is never among
/// them, because it must count the subarrays.
std::vector<SpannedAxis> constant_last_axes(const ir::Program& program, std::span<const ir::Id> indices,
                                            std::int64_t limit);

/// As `for_each_row`, for the subarrays of this size that start among some positions. `outer` are the axes before
/// theirs.
void for_each_subarray_row(Emitter& emitter, const ir::Ids& outer, std::int64_t size, const LaneRange& positions,
                           const std::function<void(const Row&)>& body);

/// Calls `body` for each vector of a row whose index and positions count subarrays. With `Rest::overlapping`, the row
/// must be long enough for one step.
void walk_lane_span(Emitter& emitter, const LaneSpan& span, const Row& subarrays,
                    const std::function<void(const Stride&)>& body);

/// As `walk`, but the lanes span the last axes where that pays. `body` has about `cost` instructions. It must not
/// matter to `body` which lane or which task has a position, because a subarray belongs to the range that holds its
/// start.
void walk_spanning(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
                   std::int64_t cost, const std::function<void(const Stride&)>& body);

/// The span for the stencils that have this interior, if their last axis is short and they may store a point twice.
std::optional<LaneSpan> stencil_span(const Emitter& emitter, const ir::Interior& interior);

/// Walks a stencil along the last axis but one. The rows in the interior go to `body` by the span. Each other row goes
/// to `edge_row`, which gets its index after that has been bound.
void walk_stencil_span(Emitter& emitter, const LaneSpan& span, const ir::Interior& interior, const Row& rows,
                       const ir::Ids& work, const std::function<void(const Stride&)>& body,
                       const std::function<void(Lanes)>& edge_row);

} // namespace espalier::detail::codegen
