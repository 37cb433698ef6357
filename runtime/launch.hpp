// Runs one kernel on the CPU: hands its blocks to threads, and combines what they leave.
#pragma once

#include "geometry.hpp"
#include "plan.hpp"
#include "pool.hpp"

namespace espalier::detail {

/// A failure of the running program: a site's number, then its details. The caller knows what the sites mean.
struct Failure {
  std::vector<Bits> words;
};

struct KernelCall {
  const step::Launch& launch;
  const KernelTraits& traits;
  KernelFunctions functions;
  Geometry geometry;
  std::span<Bits> frame; ///< Filled from `frame::first_argument` on.
  std::span<const std::int64_t> output_counts;
};

/// Throws the `Failure` of the earliest block that has one.
void run_kernel(const KernelCall& call, Pool& pool, int requested_threads);

} // namespace espalier::detail
