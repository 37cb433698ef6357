// The parameters of the GPU's library kernels. Each thread block takes `span` positions.
//
// A sort is a least-significant-digit radix sort. `label` writes the positions and row numbers that it may have to
// carry. For each digit, `count_digits` makes a histogram for each thread block, `sum_counts` scans those over the
// thread blocks, and `move` moves the elements to their places, stably. Ragged rows are sorted by row number last.
//
// For dictionary encoding, `insert` leaves in a hash table the first position of each key, which is called its leader.
// `count_leaders` and `sum_counts` count the leaders before each thread block, `encode_leaders` gives them their codes
// in order, and `encode_rest` gives every other key the code of its leader.
//
// For nearest smaller values, `minima` fills each level of a pyramid, and `search` climbs and descends it.
#pragma once

#include "gpu/interface.hpp"

namespace espalier::detail::gpu {

inline constexpr int digit_bits = 8;
static_assert(1 << digit_bits == block_threads, "each thread looks after one value of a digit");
inline constexpr int sort_items = 8; ///< Per thread and tile.

namespace library {
inline constexpr int count = 0;
inline constexpr int span = 1;
inline constexpr int grid = 2;
inline constexpr int counts = 3; ///< An address: `block_threads` words for each thread block.
inline constexpr int totals = 4; ///< An address: a word for each value. If it is 0, `move` sums the counts itself.
inline constexpr int shift = 5;  ///< The shift from a key to its digit, or from a hash to its slot.
inline constexpr int mix = 6;    ///< Each key is first XORed with this.
inline constexpr int from = 7;   ///< Three addresses. For dictionary encoding: the keys, the table, each key's slot.
inline constexpr int to = 10;    ///< Three more. For dictionary encoding: the codes, the leaders' positions.
inline constexpr int words = 13;

// `label` takes the offsets and the number of rows here, and writes positions and rows to the first two of `to`.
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
