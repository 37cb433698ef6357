// The calling convention between the runtime and kernels on a GPU.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/schedule.hpp"
#include "kernel_interface.hpp"

namespace espalier::detail::gpu {

inline constexpr int tile_side = 32; ///< The side of a transpose tile.
/// A thread block's own copy of a scatter's destination holds this many bytes.
inline constexpr int private_copy_bytes = 16384;
/// With more arguments than this, which is all that 4 KiB of parameters hold, a kernel takes their address.
inline constexpr int most_parameters = 512;

/// The words of a frame that mean something else than on the CPU.
namespace word {
inline constexpr int control = 0;            ///< The address of a chained scan's words, which start as zeros.
inline constexpr int has_prefixes = control; ///< Set for the second launch of a scan down columns.
inline constexpr int steps = 2;              ///< Vectors per thread, or in a `KernelLoop` the threads that take rows.
inline constexpr int launch = 4;             ///< The launch's number, among those of one wavefront.
inline constexpr int rows = 5;
inline constexpr int length = 6;
/// Each floating sum of a scatter has a table of rounding errors with this many slots. An output that has more elements
/// than that is hashed, and the keys of all tables follow the errors of all.
inline constexpr int rounding_slots = frame::wide_sums;
inline constexpr int roundings = frame::roundings; ///< The address of those tables, or 0 if scatters need none.
inline constexpr int failure = frame::first_index; ///< The address of the run's failure record.
/// One more than the launches that could have failed since the host last read that record.
inline constexpr int turn = frame::end_index;
} // namespace word

/// The first control word is the ticket that numbers the blocks, and the look-back records follow it.
inline constexpr int first_look_back_word = 1;

/// The words of a run's failure record, which start as zeros. A launch does nothing if one with an earlier turn has
/// failed, because its inputs may be placeholders. So the host need not look until it waits for another reason.
namespace failure {
inline constexpr int turn = 0; ///< That of the launch that failed, or 0.
inline constexpr int lock = 1;
inline constexpr int priority = 2; ///< Higher for an earlier failure within the launch.
inline constexpr int site = 3;     ///< The site's number, then its details.
} // namespace failure

/// The first words of the memory from which the threads of a launch take their chunks of scratch memory. The last word
/// of a chunk links to the thread's next chunk.
namespace heap {
inline constexpr int taken = 0; ///< The bytes that threads have asked for, which may be more than there are.
inline constexpr int capacity = 1;
inline constexpr int header_bytes = 16;
inline constexpr std::int64_t smallest_chunk = 256;
} // namespace heap

/// What one thread block needs for the scratch columns of its scans, at most.
constexpr int scratch_bytes(const Scans& scans, int items_per_thread) {
  return block_threads * ((scans.scratch_bytes * items_per_thread) + (9 * scans.scratch_columns));
}
/// Scratch columns may take this much of the 48 KiB of shared memory that any GPU gives a thread block. Larger ones are
/// in global memory.
inline constexpr int most_shared_scratch = 32 << 10;

/// Each block of a chained row has a look-back record, as has each group of 32 and of 1024.
constexpr std::int64_t records_per_row(std::int64_t blocks) { return blocks + (blocks >> 5) + (blocks >> 10); }

/// Whether the hardware updates an element by this operator in one instruction.
constexpr bool has_atomic(Op op, Type type) {
  if (size_of(type) < 4) return false;
  return op == Op::add || (!is_floating(type) && (op == Op::min || op == Op::max || op == Op::bit_and ||
                                                  op == Op::bit_or || op == Op::bit_xor));
}

} // namespace espalier::detail::gpu
