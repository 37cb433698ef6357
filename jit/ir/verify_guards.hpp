// The invariant of guards: wherever a kernel reads an array, or the program returns it, the kernel that makes it has
// run.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// Gives a cluster or a library call that breaks the invariant, in a program whose clusters are formed.
std::optional<Id> find_unguarded_use(const Program& program);

} // namespace espalier::detail::ir
