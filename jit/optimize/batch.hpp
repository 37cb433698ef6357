// The outer axes that something inside an element function can be given.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// The index variables that `id` uses from the functions around it, outermost first. There are none to give if it
/// also uses a sequential loop's state or an operator's operands, or if an extent differs between elements.
std::optional<Ids> batch_of(const Program& program, Id id);

/// One row or element of `array`, which has the batch's axes first.
Id at_batch(Builder& builder, Id array, const Ids& batch, bool is_scalar);

/// The array with the batch's axes, then any of `value`'s own, that holds `value` for each element.
Id over_batch(Builder& builder, Id value, const Ids& batch, Id guard);

bool changes_shape(const Program& program, const Loop& loop);

/// The scalars of an inner loop that go the same way for every element, as a loop that the Plan runs.
struct SharedPart {
  Loop loop;
  std::vector<std::size_t> fields; ///< Their positions in the inner loop's state.
};

/// Nothing, unless they decide the loop's test and all extents of its state.
std::optional<SharedPart> shared_part(Builder builder, const Loop& inner);

} // namespace espalier::detail::ir
