// The outer axes that something inside an element function can be given.
#pragma once

#include "optimize/nesting/space.hpp"

namespace espalier::detail::ir {

/// The index variables that `id` uses from the functions around it, outermost first. There are none to give if it
/// also uses a sequential loop's state or an operator's operands.
std::optional<Ids> batch_of(const Program& program, Id id);

/// Arrays with a row or an element for each position of a batch. If its extents depend on each other, it is one axis.
class Batch {
public:
  Batch(Builder builder, const Ids& indices, Id guard);

  [[nodiscard]] const Ids& axes() const { return axes_; }
  /// A function of the batch's indices, as one of its axes.
  Id on_axes(Id scalar);
  /// The array with those axes, then any of `value`'s own, that holds `value` for each element.
  Id collect(Id value);
  /// One row or element of such an array.
  Id part_of(Id array, bool is_scalar);

private:
  Builder builder_;
  Id guard_;
  Ids indices_, axes_;
  Ids values_, position_; ///< Each of the two lists above, as functions of the other.
};

} // namespace espalier::detail::ir
