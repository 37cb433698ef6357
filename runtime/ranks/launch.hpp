// Runs this rank's part of a launch, and leaves the outputs in the Plan's buffers.
#pragma once

#include "../backend.hpp"
#include "ranks/delivery.hpp"
#include "ranks/division.hpp"

namespace espalier::detail::ranks {

/// For a compiled kernel, or a library kernel that each rank runs whole.
void launch_own_part(const Context& context, const KernelCall& call, const Division& division);
/// For a library kernel that is divided among the ranks, or an exchange. It is in all_to_all.cpp.
void run_all_to_all(const Context& context, const KernelCall& call, const Division& division);

} // namespace espalier::detail::ranks
