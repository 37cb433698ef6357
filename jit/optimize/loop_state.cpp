#include "optimize/loop_state.hpp"

namespace espalier::detail::ir {

StateLayout::StateLayout(Builder builder, const Ids& batch, const Ids& shape, Id has_room, Id guard)
    : builder_(builder), spaces_(builder, guard), shape_(shape), has_room_(has_room) {
  Ids room = shape;
  if (!room.empty()) room[0] = builder.select(has_room, shape[0], builder.integer(0));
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
