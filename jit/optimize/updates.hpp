// Builds and recognizes updates. An update is a scatter that replaces one element, which a kernel loop can do in place.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

bool is_update(const Instruction& instruction);

/// Gives `array` with `value` at `target` if `keep` holds, and unchanged otherwise.
Id updated(Builder builder, Id array, const Ids& target, Id value, Id keep, Id guard, bool in_place = false);

/// Given a result of a scatter or a loop, gives the array that it started from.
Id before_write(const Program& program, Id array);

/// Follows an array back through all the scatters and loops that wrote to it.
Id first_version(const Program& program, Id array);

/// Changes a scatter so that it does nothing unless `condition` holds.
Operation scatter_only_if(Builder builder, Id condition, Operation scatter);

/// Adds a scatter to the program, and gives its result arrays.
Ids scatter_results(Builder builder, const Operation& scatter);

/// Turns a scatter whose body uses none of its indices into one update of each destination, and gives their results.
Ids as_updates(Builder builder, const Operation& scatter, bool in_place = false);

} // namespace espalier::detail::ir
