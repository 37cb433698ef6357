#include "optimize/loop_state.hpp"

namespace espalier::detail::ir {

StateLayout::StateLayout(Builder builder, const Ids& batch, const Ids& shape, Id enter, Id guard)
    : builder_(builder), spaces_(builder, guard), shape_(shape), enter_(enter) {
  Ids room = shape;
  if (builder.program().varies(builder.product(shape))) room[0] = builder.select(enter, shape[0], builder.integer(0));
  own_ = builder.indices(room);
  space_ = spaces_.extend(spaces_.over(batch), own_);
}

Id StateLayout::position(const Ids& indices) { return value_at(builder_, space_.position, own_, indices); }

Id StateLayout::pack(const std::function<Id(const Ids&)>& element) { return spaces_.pack(space_, element(own_)); }

Id StateLayout::view(Id vector) {
  const Ids indices = builder_.indices(shape_);
  const Id exists = space_.length ? Program::yes : enter_;
  return builder_.view(indices, builder_.read(vector, {position(indices)}, exists));
}

} // namespace espalier::detail::ir
