// Runs one kernel on the CPU: hands its blocks to threads, and combines what they leave.
#pragma once

#include "../backend.hpp"
#include "cpu/geometry.hpp"

namespace espalier::detail {

inline constexpr std::int64_t smallest_parallel_work = std::int64_t{1} << 17; // Waking a team takes some microseconds.

inline Bits address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// A thread's last act in a launch, because streaming stores are not ordered with the signal that it is done.
void finish_streaming();

// These throw the `Failure` of the earliest task that has one.
void run_kernel(const KernelCall& call, const Geometry& geometry, Pool& pool, int requested_threads);
/// For `Form::stages`: stages.cpp.
void run_stages(const KernelCall& call, Pool& pool, int requested_threads);
/// For `Form::sweep`: wavefronts.cpp.
void run_sweep(const KernelCall& call, Pool& pool, int requested_threads);

} // namespace espalier::detail
