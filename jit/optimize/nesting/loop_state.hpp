// Lays out the array state of a loop inside an element function, so that the arrays of all elements share one vector.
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
  /// The position in the vector of the entry at `indices` in the current element's array.
  Id position(const Ids& indices);
  /// Builds the vector of all arrays. `element` gives the entry of an array at given indices.
  Id pack(const std::function<Id(const Ids&)>& element);
  /// The current element's array, as a view of the vector.
  Id view(Id vector);

private:
  Builder builder_;
  Spaces spaces_;
  Ids shape_, own_;
  Id has_room_; ///< Where this is false, the element gets no part of the vector.
  Space space_;
};

} // namespace espalier::detail::ir
