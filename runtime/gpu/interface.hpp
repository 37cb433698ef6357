// The contract between the runtime and kernels on a GPU.
//
// As on the CPU, each row of a kernel's space is cut into blocks. A team of threads takes one block of one row; to keep
// the two apart, CUDA's own blocks are called thread blocks.
#pragma once

#include "gpu/driver.hpp"
#include "kernel_interface.hpp"

#include <array>

namespace espalier::detail::gpu {

inline constexpr int warp_size = 32;
inline constexpr int block_threads = 256;
inline constexpr int tile_side = 32;
/// A thread block's own copy of a scatter's destination holds this much.
inline constexpr int private_copy_bytes = 16384;
/// With more arguments than this, which is all that 4 KiB of parameters hold, a kernel takes their address.
inline constexpr int most_parameters = 512;

/// The words of a frame that mean something else than on the CPU.
namespace word {
inline constexpr int control = 0; ///< The address of words that start as zeros.
inline constexpr int steps = 2;   ///< Vectors per thread.
inline constexpr int launch = 4;  ///< Its number, among those of one sweep.
inline constexpr int rows = 5;
inline constexpr int length = 6;
/// Each floating sum of a scatter has a table of rounding errors with this many slots. An output that has more elements
/// than that is hashed, and the keys of all tables follow the errors of all.
inline constexpr int rounding_slots = 11;
inline constexpr int roundings = 12; ///< The address of those tables, or 0 if scatters need none.
} // namespace word

/// Positions among the control words. After the failure come the look-back records.
namespace control {
inline constexpr int ticket = 0;
inline constexpr int failure_lock = 1;
inline constexpr int failure_rank = 2; ///< Higher for an earlier failure; 0 for none.
inline constexpr int failure = 3;      ///< The site's number, then its details.
} // namespace control

enum class Strategy : std::uint8_t {
  along,    ///< A warp or a thread block per block, with neighboring threads on neighboring positions.
  across,   ///< A thread per block, with neighboring threads on neighboring rows.
  tiles,    ///< Squares of two axes, which turn through shared memory.
  segments, ///< A warp per block of a segmented kernel. A thread folds a short row, and the warp a long one.
  stages,   ///< A thread block per tile, whose buffers are in shared memory.
  sweep,    ///< A thread per row. Each launch takes `steps` waves, and a thread block runs `blocks` launches behind the
            ///< last.
  roundings, ///< Follows a kernel that scatters floating sums. A thread adds one slot's rounding errors to its element.
  // The steps of routines, which `routine_words.hpp` describes.
  label,
  count_digits,
  sum_counts,
  move,
  insert,
  count_leaders,
  number_leaders,
  number_rest,
  minima,
  search,
};

/// One of the ways to compile a kernel. All that affects a result's bits follows from the extents alone.
struct Variant {
  Strategy strategy = Strategy::along;
  int team = block_threads;
  int lanes = 1;        ///< Elements per thread and step.
  int steps = 0;        ///< Vectors per thread, where scans make that a constant.
  int finish_team = 0;  ///< The threads that combine one row's partial results, or 0 if a row is one block.
  bool chained = false; ///< A scan's rows have several blocks.
  bool aligned = true;  ///< Every array starts on a multiple of 16 bytes.
  std::uint64_t private_outputs = 0;    ///< A bit for each destination of which thread blocks have copies.
  std::array<int, 3> column_bytes = {}; ///< Of each array that a routine's step works on, the keys first.

  auto operator<=>(const Variant&) const = default;
};

/// What one thread block needs for the scratch columns of its scans, at most.
constexpr int scratch_bytes(const KernelTraits& traits, int items_per_thread) {
  return block_threads * ((traits.column_bytes * items_per_thread) + (9 * traits.scratch_columns));
}
/// Of the 48 KiB of shared memory that any GPU gives a thread block. Larger columns are in global memory.
inline constexpr int most_shared_scratch = 32 << 10;

/// Each block of a chained row has a record, as has each group of 32 and of 1024.
constexpr std::int64_t records_per_row(std::int64_t blocks) { return blocks + (blocks >> 5) + (blocks >> 10); }

/// Whether the hardware updates an element by this operator in one instruction.
constexpr bool has_atomic(Op op, Type type) {
  if (size_of(type) < 4) return false;
  return op == Op::add || (!is_floating(type) && (op == Op::min || op == Op::max || op == Op::bit_and ||
                                                  op == Op::bit_or || op == Op::bit_xor));
}

} // namespace espalier::detail::gpu
