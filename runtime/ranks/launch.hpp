// Runs this rank's share of a launch, and leaves the outputs in the Plan's buffers.
#pragma once

#include "../backend.hpp"
#include "ranks/delivery.hpp"
#include "ranks/division.hpp"

namespace espalier::detail::ranks {

/// For a kernel, or a routine that each rank runs whole: launch.cpp.
void launch_share(const Context& context, const KernelCall& call, const Division& division);
/// For a routine that is divided: routine.cpp.
void run_routine(const Context& context, const KernelCall& call, const Division& division);

} // namespace espalier::detail::ranks
