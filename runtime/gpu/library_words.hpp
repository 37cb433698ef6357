// The parameters of the GPU's library kernels. Each thread block takes `span` positions.
//
// A sort is a least-significant-digit radix sort, in the manner of Onesweep (Adinets and Merrill, 2022). `count_digits`
// reads the keys once, and tallies the values of all their digits. For each digit, `move` then moves the elements to
// their places, stably. Each of its thread blocks takes one tile, and learns by decoupled look-back how many keys with
// each value come before that. Ragged rows are sorted last by their numbers, which `label` writes.
//
// For dictionary encoding, `insert` leaves in a hash table the first position of each key, which is called its leader.
// `count_leaders` and `sum_counts` count the leaders before each thread block, `encode_leaders` gives them their codes
// in order, and `encode_rest` gives every other key the code of its leader.
//
// For nearest smaller values, `minima` fills each level of a pyramid, and `search` climbs and descends it.
#pragma once

#include "gpu/interface.hpp"
#include "kernel_space.hpp"

namespace espalier::detail::gpu {

inline constexpr int digit_bits = 8;
static_assert(1 << digit_bits == block_threads, "each thread looks after one value of a digit");
/// The words of one digit's tally: a count for each value, and then the ticket that numbers the tiles of its pass.
inline constexpr int tally_stride = block_threads + 1;
inline constexpr int counted_at_once = 16; ///< The keys that a thread of `count_digits` loads together.

/// A multiple of `unit` that gives about as many thread blocks as the largest GPUs hold at once.
constexpr std::int64_t span_of_thread_block(std::int64_t count,
                                            std::int64_t unit = std::int64_t{block_threads} * counted_at_once) {
  constexpr std::int64_t widest_grid = 1024;
  return divide_up(count, widest_grid * unit) * unit;
}

namespace library {
inline constexpr int count = 0;
inline constexpr int span = 1;
inline constexpr int grid = 2;
inline constexpr int counts = 3; ///< An address: a word for each thread block.
inline constexpr int totals = 4; ///< An address: the sum of the counts, or in a sort a digit's tally.
inline constexpr int shift = 5;  ///< The shift from a key to its digit, or from a hash to its slot.
inline constexpr int mix = 6;    ///< Each key is first XORed with this.
inline constexpr int from = 7;   ///< Three addresses. For dictionary encoding: the keys, the table, each key's slot.
inline constexpr int to = 10;    ///< Three more. For dictionary encoding: the codes, the leaders' positions.
inline constexpr int words = 13;

// `move` takes these. If its second column has no address to come from, that column holds each key's position.
inline constexpr int passes_done = grid;
inline constexpr int records = counts; ///< An address: a look-back record for each tile and value.
// `label` takes the offsets and the number of rows here.
inline constexpr int offsets = from;
inline constexpr int rows = from + 1;
// `minima` and `search` take the keys as the first of `from`, and these.
inline constexpr int pyramid = from + 1;
inline constexpr int key_count = from + 2;
inline constexpr int level = shift;        ///< The level that `minima` reads.
inline constexpr int level_start = totals; ///< Where that level is in the pyramid.
inline constexpr int from_right = to + 1;
inline constexpr int or_equal = to + 2;
} // namespace library

} // namespace espalier::detail::gpu
