// Picks the schedule of a launch on the CPU, and cuts the launch into tasks. The schedule and the blocks follow from
// the extents and never from the number of threads, which is why results have the same bits on any number of them.
#pragma once

#include "cpu/schedule.hpp"
#include "kernel_space.hpp"

namespace espalier::detail::cpu {

/// Rows below this length go across the lanes, in one block.
inline constexpr std::int64_t short_row = 32;

/// A task is one block of each row of one tile.
struct Geometry {
  Schedule schedule;
  Box box;                 ///< What all the tasks cover together.
  std::int64_t tile = 1;   ///< Rows per task.
  std::int64_t block = 1;  ///< Inner positions per task.
  std::int64_t blocks = 1; ///< Blocks per row; at least one.
  std::int64_t area = 1;   ///< Elements per inner position, on average. It exceeds 1 only for `Transpose`.

  [[nodiscard]] std::int64_t rows() const { return box.rows.size(); }
  [[nodiscard]] std::int64_t length() const { return box.inner.size(); }
  [[nodiscard]] Box task(std::int64_t tile_number, std::int64_t block_number) const {
    return {.rows = box.rows.piece(tile_number, tile), .inner = box.inner.piece(block_number, block)};
  }
};

/// For a compiled kernel. A tiled pipeline and a wavefront cut their own tasks, so they get only a schedule.
Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents, const LaunchRange& range,
                     bool is_partial, int requested_threads = 1);

/// The schedule of a launch that covers the whole space.
Schedule schedule_of(const KernelTraits& traits, std::span<const std::int64_t> extents, bool is_partial);

/// Each schedule that such a launch can have, where only some extents are known.
std::vector<Schedule> possible_schedules(const KernelTraits& traits,
                                         std::span<const std::optional<std::int64_t>> extents);

/// The schedule to expect where no extent is known yet. It is empty if they are likely to matter.
std::optional<Schedule> likely_schedule(const KernelTraits& traits, bool is_partial);

} // namespace espalier::detail::cpu
