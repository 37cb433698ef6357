#include "optimize/nesting/loop_state.hpp"

#include <algorithm>

namespace espalier::detail::ir {

bool has_ragged_shape(const Program& program, const Loop& loop, std::size_t field) {
  return std::ranges::any_of(program.shape(loop.state[field]), [&](Id extent) { return program.varies(extent); });
}

// The extents of an element that never enters the loop may be garbage, so a ragged array leaves that element out.
// Arrays of equal size leave none out, because then they need no offsets. The rule looks at the state and not at
// `shape`, so that all layouts of one vector agree.
StateLayout::StateLayout(Builder builder, const Ids& batch, const Loop& loop, std::size_t field, const Ids& shape)
    : builder_(builder), spaces_(builder, loop.guard), shape_(shape),
      has_room_(has_ragged_shape(builder.program(), loop, field) ? loop.enter : Program::yes) {
  Ids room = shape;
  if (!room.empty()) room[0] = builder.select(has_room_, shape[0], builder.integer(0));
  own_ = builder.indices(room);
  space_ = spaces_.extend(spaces_.over(batch), own_);
}

Id StateLayout::position(const Ids& indices) { return value_at(builder_, space_.position, own_, indices); }

Id StateLayout::pack(const std::function<Id(const Ids&)>& element) { return spaces_.pack(space_, element(own_)); }

Id StateLayout::view(Id vector) {
  const Ids indices = builder_.indices(shape_);
  return builder_.view(indices, builder_.read(vector, {position(indices)}, has_room_));
}

} // namespace espalier::detail::ir
