// Keeps the floating sums of scatters accurate, however many updates meet in one element.
//
// A destination that is far smaller than the number of updates is replaced, for the launch, by a table at twice its
// precision. Any other is updated as it is, so that the cost stays that of the indices. There the kernel reports each
// rounding error that is large beside its update, and those are added afterward.
//
// A repeatable sum is cut into shares by its extents alone. Each share has a table, and the tables are added in order.
// Without tables there is only one share.
#pragma once

#include "backend.hpp"
#include "cpu/geometry.hpp"

namespace espalier::detail {

/// Runs the kernel as `run_kernel` does, and keeps its scattered sums accurate.
void run_with_accurate_sums(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads);

} // namespace espalier::detail
