// The ways to compile a kernel for a GPU. They have the names of the CPU's skeletons, with threads in place of lanes.
// Whatever affects the bits of a result follows from the extents alone: see geometry.hpp.
//
// As on the CPU, each row of a kernel's space is cut into blocks. A team of threads takes one block of one row. To keep
// the two apart, CUDA's own blocks are always called thread blocks.
//
// Where a row has several blocks, a second function combines their partial results. `finish_team` is the number of
// threads that do so for one row, or 0 if there is no such function.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <variant>

namespace espalier::detail::gpu {

inline constexpr int warp_size = 32;
inline constexpr int block_threads = 256;

/// A warp or a thread block takes each block, with neighboring threads on neighboring positions.
struct Along {
  int team = block_threads;
  int lanes = 1; ///< Elements per thread and step.
  int steps = 0; ///< Steps per thread in a scan, which needs a constant. Otherwise 0, and the frame has the number.
  int finish_team = 0;
  bool chained = false;              ///< The rows of a scan have several blocks, which pass a prefix on.
  bool aligned = true;               ///< Every array starts on a multiple of 16 bytes.
  std::uint64_t private_outputs = 0; ///< A bit for each scatter destination of which each thread block has a copy.

  auto operator<=>(const Along&) const = default;
};

/// One thread takes each block, with neighboring threads on neighboring rows. A scan of several blocks runs twice. The
/// first launch leaves the total of each block, the finish turns those into prefixes, and the second launch starts from
/// them.
struct Across {
  int finish_team = 0;
  auto operator<=>(const Across&) const = default;
};

/// A thread block takes each square tile of two axes, and transposes some loads through shared memory.
struct Transpose {
  auto operator<=>(const Transpose&) const = default;
};

/// A thread block takes each square tile of a contraction's totals, with its operands in shared memory. Each thread
/// keeps a square of those totals in registers.
struct Contraction {
  static constexpr int threads_per_side = 16;

  int side = 4; ///< That of a thread's square.
  int finish_team = 0;

  [[nodiscard]] int tile_side() const { return side * threads_per_side; }
  auto operator<=>(const Contraction&) const = default;
};

/// A warp takes each block. One of its threads folds a short row, and all of them together a long one.
struct SegmentedFold {
  int finish_team = 0;
  auto operator<=>(const SegmentedFold&) const = default;
};

/// One thread runs the loop of each row. Only the first of every `Geometry::blocks` threads takes rows.
struct KernelLoop {
  auto operator<=>(const KernelLoop&) const = default;
};

/// A thread block takes each tile, with the buffers between the stages in shared memory.
struct TiledPipeline {
  int finish_team = 0;
  auto operator<=>(const TiledPipeline&) const = default;
};

/// One thread takes each row. A launch runs `Geometry::steps` waves, and each thread block stays `Geometry::blocks`
/// launches behind the one before it.
struct Wavefront {
  auto operator<=>(const Wavefront&) const = default;
};

/// Follows a kernel that scatters floating sums. Each thread adds the rounding errors of one slot to their element.
struct AddRoundingErrors {
  auto operator<=>(const AddRoundingErrors&) const = default;
};

/// One of the launches of a library kernel. library_words.hpp describes them.
struct LibraryStep {
  enum class Kind : std::uint8_t {
    label,
    count_digits,
    sum_counts,
    move,
    insert,
    count_leaders,
    encode_leaders,
    encode_rest,
    minima,
    search,
  };
  Kind kind = Kind::label;
  std::array<int, 3> column_bytes = {}; ///< The element size of each array that it works on, with the keys first.
  // Only a sort has these.
  bool has_floating_keys = false;
  bool is_wide = false; ///< Positions take 64 bits.
  int items = 0;        ///< The keys that each thread takes of a tile.

  auto operator<=>(const LibraryStep&) const = default;
};

using Schedule = std::variant<Along, Across, Transpose, Contraction, SegmentedFold, KernelLoop, TiledPipeline,
                              Wavefront, AddRoundingErrors, LibraryStep>;

inline int finish_team_of(const Schedule& schedule) {
  return std::visit(
      [](const auto& skeleton) {
        if constexpr (requires { skeleton.finish_team; }) return skeleton.finish_team;
        return 0;
      },
      schedule);
}

} // namespace espalier::detail::gpu
