#include "codegen/launch_range.hpp"

namespace espalier::detail::codegen {

LaneRange launched_indices(Emitter& emitter, std::size_t axis) {
  const Frame& frame = emitter.frame();
  if (frame.is_partial() && axis == 0) return {frame.header(frame::first_index), frame.header(frame::end_index)};
  return {emitter.builder().integer(0), emitter.extent_of(frame.kernel().indices[axis])};
}

Lanes first_launched_position(const Frame& frame) {
  return frame.is_partial() ? frame.header(frame::first_position) : frame.builder().integer(0);
}

Lanes end_of_launched_elements(Emitter& emitter) {
  const Frame& frame = emitter.frame();
  return frame.is_partial() ? frame.header(frame::end_position) : emitter.extent_of(frame.kernel().indices[1]);
}

Lanes clamp_to_launched_elements(const Frame& frame, Lanes offset) {
  if (!frame.is_partial()) return offset;
  Builder& builder = frame.builder();
  return builder.apply(Op::min, builder.apply(Op::max, offset, frame.header(frame::first_position)),
                       frame.header(frame::end_position));
}

Lanes concludes_folds(const Frame& frame) {
  Builder& builder = frame.builder();
  return frame.is_partial() ? builder.equal(frame.header(frame::keeps_totals), builder.integer(0))
                            : builder.boolean(true);
}

bool reports_kept_counts(const Frame& frame) { return frame.is_partial(); }

bool may_cut_rows(const Frame& frame) { return frame.is_partial() && !begins_outer(frame.kernel().traits); }

} // namespace espalier::detail::codegen
