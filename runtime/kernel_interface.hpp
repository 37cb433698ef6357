// The calling convention between the runtime and compiled kernels.
#pragma once

#include "box.hpp"
#include "kernel_traits.hpp"

namespace espalier::detail {

/// A kernel's arguments are one array of words, its frame: the words below, then its scalars, then the address of each
/// input, then for each output its address and a flag. The flag asks for streaming stores, or in a scatter for atomic
/// updates. On a GPU, it holds the output's size instead.
namespace frame {
inline constexpr int worker = 0;          ///< The kernel passes this to the callbacks below.
inline constexpr int scratch = 1;         ///< The address of this thread's scratch columns.
inline constexpr int scratch_stride = 2;  ///< Bytes from one such column to the next.
inline constexpr int partials = 3;        ///< The address of the columns of partial results.
inline constexpr int partials_stride = 4; ///< Bytes from one such column to the next.
inline constexpr int partials_origin = 5; ///< Added to a row to give its position in such a column.
inline constexpr int block_stride = 6;    ///< Positions from a row's partial result to that of its next block.
inline constexpr int blocks = 7;          ///< Blocks per row.
inline constexpr int locks = 8;           ///< The address of `lock_count` bytes, for scatters of tuples.
inline constexpr int lines = 9;           ///< The address of a count of printed lines, which their words follow.
inline constexpr int wide_sums = 10;      ///< A bit for each output that is a table of sums at twice their precision.
inline constexpr int roundings = 11;      ///< The address of a `RoundingSink`, or 0 if scatters need none.

// The range of the launch, of which each task covers one box.
inline constexpr int first_index = 12, end_index = 13;       ///< Its part of the first axis.
inline constexpr int first_position = 14, end_position = 15; ///< Its inner positions.
inline constexpr int keeps_totals = 16;                      ///< See `PartialResults::keeps_totals`.

/// Where threads get their chunks of scratch memory: the address of the `Pool`, or on a GPU that of a `gpu::heap`.
inline constexpr int heap = 17;

inline constexpr int steps_taken = 18; ///< The steps of all loops that quick code has taken on this thread.

inline constexpr int first_argument = 19;

// A segmented fold has two partial results for each block: for the row that it ends, and for the one that it leaves
// unfinished. It finds them from the block's number, so it has another use for two words.
inline constexpr int block_number = partials_origin;
inline constexpr int block_length = block_stride;
} // namespace frame

/// One launch keeps this many printed lines, and only counts the rest.
inline constexpr std::int64_t most_lines = 1 << 16;
inline constexpr int lock_count = 1 << 14;
/// A kernel may touch this many elements beyond the end of a scratch column.
inline constexpr int scratch_padding = 128;

/// Adding this many floating numbers in sequence loses about as much accuracy as a blocked fold of any size does.
inline constexpr std::int64_t longest_plain_sum = 1024;
inline constexpr int most_wide_sums = 64;

/// A count of positions saturates at this value, so that it never overflows.
inline constexpr std::int64_t too_many_positions = std::int64_t{1} << 61;

/// Receives the rounding errors of a scatter's floating sums, each as the bits of a `double`.
struct RoundingSink {
  void (*report)(RoundingSink* sink, Bits output, Bits position, Bits error);
};

/// An entry point of a kernel that is compiled for the CPU. It converts to false if there is none.
class KernelFunction {
public:
  explicit KernelFunction(void* address = nullptr) : code_(reinterpret_cast<Code>(address)) {}

  explicit operator bool() const { return code_ != nullptr; }
  void operator()(Bits* frame, const Box& task) const {
    code_(frame, task.rows.begin, task.rows.end, task.inner.begin, task.inner.end);
  }

private:
  using Code = void (*)(Bits*, std::int64_t, std::int64_t, std::int64_t, std::int64_t);
  Code code_;
};

// Kernels call these by name.
extern "C" {
/// Records a failure, after which the kernel returns. `words` holds the site's number, then its details.
void espalier_raise(void* worker, const Bits* words, std::int64_t count);
/// Records that quick code has used up its steps, after which the kernel returns.
void espalier_give_up(void* worker);
/// Waits until all earlier blocks of a scan have published their prefix. Gives the words that hold it, which the kernel
/// updates for the next block, or null if an earlier block has failed.
Bits* espalier_wait_for_prefix(void* worker);
void espalier_publish_prefix(void* worker);
/// Copies the elements that one block of a filter has kept to their place in the output.
void espalier_copy(void* to, const void* from, std::int64_t bytes, Bits streaming);
/// Gives a chunk of scratch memory with at least `bytes`, to follow the thread's chunk that ends at `end`, or as its
/// first if that is 0. The word before a chunk holds its end. Gives 0 and records a failure if memory runs out.
Bits espalier_next_chunk(void* worker, void* pool, Bits end, std::int64_t bytes);
/// A math function of one value, for the rare arguments that the vector library gets wrong.
Bits espalier_math(Bits op, Bits type, Bits a, Bits b);
}

} // namespace espalier::detail
