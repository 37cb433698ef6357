// Scatters that replace one element, which a loop inside a kernel can make in place.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

bool is_update(const Instruction& instruction);

/// `array` with `value` at `target`, if `keep` holds.
Id updated(Builder builder, Id array, const Ids& target, Id value, Id keep, Id guard, bool in_place = false);

/// The array that a scatter or a loop started from, given its result.
Id before_write(const Program& program, Id array);

/// The same scatter, with no updates unless `condition` holds.
Operation scatter_only_if(Builder builder, Id condition, Operation scatter);

/// Adds a scatter, and gives its destinations after it.
Ids scatter_results(Builder builder, const Operation& scatter);

/// The destinations of a scatter whose body uses none of its indices, after an update of each.
Ids as_updates(Builder builder, const Operation& scatter, bool in_place = false);

} // namespace espalier::detail::ir
