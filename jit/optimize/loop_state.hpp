// Where the arrays of a loop inside an element function lie, when those of all elements share one vector.
#pragma once

#include "optimize/nesting/space.hpp"

#include <functional>

namespace espalier::detail::ir {

class StateLayout {
public:
  /// An element whose loop does not `enter` has no room.
  StateLayout(Builder builder, const Ids& batch, const Ids& shape, Id enter, Id guard);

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
  Id enter_;
  Space space_;
};

} // namespace espalier::detail::ir
