// A batch is the set of outer axes that a value inside an element function gets when it is computed for all elements at
// once.
#pragma once

#include "optimize/nesting/space.hpp"

namespace espalier::detail::ir {

/// The index variables that `id` uses from the functions around it, outermost first. There is no batch if it also uses
/// the state of a kernel loop or the operands of an operator.
std::optional<Ids> batch_of(const Program& program, Id id);

/// Builds and reads arrays that have a row or an element for each position of a batch. If the extents of the batch
/// depend on each other, its indices are flattened into one axis.
class Batch {
public:
  Batch(Builder builder, const Ids& indices, Id guard);

  [[nodiscard]] const Ids& axes() const { return axes_; }
  /// Restates a function of the batch's indices as a function of `axes()`.
  Id on_axes(Id scalar);
  /// The array that holds `value` for each element. It has the batch's axes, followed by any that `value` has.
  Id collect(Id value);
  /// The current element's row or scalar in such an array.
  Id part_of(Id array, bool is_scalar);

private:
  Builder builder_;
  Id guard_;
  Ids indices_, axes_;
  Ids values_, position_; ///< `values_` gives `indices_` as functions of `axes_`, and `position_` gives the reverse.
};

} // namespace espalier::detail::ir
