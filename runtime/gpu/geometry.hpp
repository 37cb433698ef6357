// Picks the schedule of a launch on a GPU, and spreads the launch over thread blocks. Nothing here depends on the
// device, so all devices give the same bits.
#pragma once

#include "gpu/interface.hpp"
#include "kernel_space.hpp"
#include "plan.hpp"

namespace espalier::detail::gpu {

struct Geometry : Space {
  Schedule schedule;
  std::int64_t blocks = 1;                ///< Blocks per row.
  std::int64_t steps = 1;                 ///< The steps that a thread takes through its block.
  std::int64_t grid = 1, finish_grid = 0; ///< The thread blocks of the kernel, and of the function that finishes it.
};

/// For a compiled kernel. `counts` has the number of elements of each output.
Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents,
                     std::span<const step::Output> outputs, std::span<const std::int64_t> counts);

/// Each schedule that a launch of a compiled kernel can have.
std::vector<Schedule> possible_schedules(const KernelTraits& traits, std::span<const step::Output> outputs);

} // namespace espalier::detail::gpu
