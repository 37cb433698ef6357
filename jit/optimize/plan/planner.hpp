// Turns a Program of launches, host loops and scalars into a Plan.
#pragma once

#include "optimize/plan/kernels.hpp"

namespace espalier::detail::ir {

/// Orders the work and gives each value a slot. The Plan's kernels have no code yet; they are in the order of
/// `kernels`.
Plan make_plan(const Program& program, const std::vector<KernelUse>& kernels, std::size_t inputs);

/// Releases each buffer after its last use, and lets a scatter take over a destination that nothing else needs.
void plan_memory(Plan& plan);

} // namespace espalier::detail::ir
