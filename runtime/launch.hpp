// Runs one kernel on the CPU: hands its blocks to threads, and combines what they leave.
#pragma once

#include "backend.hpp"
#include "geometry.hpp"

namespace espalier::detail {

/// Throws the `Failure` of the earliest block that has one.
void run_kernel(const KernelCall& call, const Geometry& geometry, Pool& pool, int requested_threads);

} // namespace espalier::detail
