// How a launch is spread over a GPU. It never depends on the device, so all of them give the same bits.
#pragma once

#include "gpu/interface.hpp"
#include "kernel_space.hpp"
#include "plan.hpp"

namespace espalier::detail::gpu {

struct Geometry : Space {
  Variant variant;
  std::int64_t blocks = 1; ///< Per row.
  std::int64_t steps = 1;
  std::int64_t grid = 1, finish_grid = 0; ///< Thread blocks.
};

/// `counts` has the elements of each output.
Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents,
                     std::span<const step::Output> outputs, std::span<const std::int64_t> counts);

} // namespace espalier::detail::gpu
