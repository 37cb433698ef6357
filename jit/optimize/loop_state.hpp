// Where the arrays of a loop inside an element function lie, when those of all elements share one vector.
#pragma once

#include "optimize/nesting/space.hpp"

#include <functional>

namespace espalier::detail::ir {

class StateLayout {
public:
  /// Only an element that `has_room` takes any. All layouts of one vector must agree on that, whatever their shapes.
  StateLayout(Builder builder, const Ids& batch, const Ids& shape, Id has_room, Id guard);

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
  Id has_room_;
  Space space_;
};

} // namespace espalier::detail::ir
