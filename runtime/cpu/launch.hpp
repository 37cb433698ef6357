// Runs one kernel on the CPU: hands its tasks to threads, and combines their partial results.
#pragma once

#include "../backend.hpp"
#include "cpu/geometry.hpp"

namespace espalier::detail {

inline constexpr std::int64_t smallest_parallel_work = std::int64_t{1} << 17; // Waking a team takes some microseconds.

/// Whether a launch has enough work for several threads.
bool repays_threads(const KernelTraits& traits, const cpu::Geometry& geometry);

inline Bits address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// A store fence. Each thread ends a launch with it, because streaming stores are not ordered with the signal that the
/// thread is done.
void finish_streaming();

// These throw the `Failure` of the earliest task that has one.
void run_kernel(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads);
/// Cuts the tasks into `shares` runs, whatever the number of threads. Each run takes its tasks in order, and counts as
/// a thread when private copies are given out.
void run_kernel_in_shares(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads,
                          int shares);
void run_contraction(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads);
void run_tiled_pipeline(const KernelCall& call, const cpu::Schedule& schedule, Pool& pool, int requested_threads);
void run_wavefront(const KernelCall& call, const cpu::Schedule& schedule, Pool& pool, int requested_threads);

} // namespace espalier::detail
