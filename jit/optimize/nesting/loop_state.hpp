// Where the arrays of a loop inside an element function lie, when those of all elements share one vector.
#pragma once

#include "optimize/nesting/space.hpp"

#include <functional>

namespace espalier::detail::ir {

/// Whether the shape of a field of the state differs between elements or between steps.
bool has_ragged_shape(const Program& program, const Loop& loop, std::size_t field);

class StateLayout {
public:
  /// Lays out the array in one field of the loop's state, at a moment when it has this shape.
  StateLayout(Builder builder, const Ids& batch, const Loop& loop, std::size_t field, const Ids& shape);

  [[nodiscard]] Id count() const { return space_.count; }
  /// Of the element at these indices of one array.
  Id position(const Ids& indices);
  /// The vector of all arrays, which have `element` at given indices.
  Id pack(const std::function<Id(const Ids&)>& element);
  /// One array.
  Id view(Id vector);

private:
  Builder builder_;
  Spaces spaces_;
  Ids shape_, own_;
  Id has_room_; ///< Where it is false, the element takes no part of the vector.
  Space space_;
};

} // namespace espalier::detail::ir
