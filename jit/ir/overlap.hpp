// Tells whether a scatter may read the array that it is updating in place.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// Whether a scatter just overwrites, and its target is an affine map that gives each position an element of its own.
bool updates_each_once(const Program& program, const Operation& scatter);

/// Whether `read` gets the same value before the scatter and during it. It must read a destination, at the element that
/// its own position updates, or at one that no position updates.
bool is_unharmed(const Program& program, const Operation& scatter, const Read& read);

} // namespace espalier::detail::ir
