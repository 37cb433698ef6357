// The parameters of the kernels that sort, search and classify on a GPU. Each thread block takes `span` positions.
//
// A sort is a radix sort from the lowest digit up. `label` writes the positions and rows that it may have to carry.
// For each digit, `count_digits` counts its values in each thread block, `sum_counts` turns those counts into sums over
// the thread blocks before, and `move` deals the elements out in order. Rows are sorted by their numbers, last.
//
// To classify, `insert` leaves in a hash table the first position of each key, its leader. The leaders are counted,
// summed and numbered in order, and the rest take their leader's number.
//
// To find nearest smaller keys, `minima` fills each level of a pyramid, and `search` climbs and descends it.
#pragma once

#include "gpu/interface.hpp"

namespace espalier::detail::gpu {

inline constexpr int digit_bits = 8;
static_assert(1 << digit_bits == block_threads, "each thread looks after one value of a digit");
inline constexpr int sort_items = 8; ///< Per thread and tile.

namespace routine {
inline constexpr int count = 0;
inline constexpr int span = 1;
inline constexpr int grid = 2;
inline constexpr int counts = 3; ///< An address: `block_threads` words for each thread block.
inline constexpr int totals = 4; ///< An address: a word for each value. If it is 0, `move` sums the counts itself.
inline constexpr int shift = 5;  ///< From a key or a hash to its digit or slot.
inline constexpr int mix = 6;    ///< Flips bits of each key first.
inline constexpr int from = 7;   ///< Three addresses. To classify: the keys, the table, each key's slot.
inline constexpr int to = 10;    ///< Three more. To classify: the numbers, the leaders' positions.
inline constexpr int words = 13;

// `label` takes the offsets and the number of rows here, and writes positions and rows to the first two of `to`.
inline constexpr int offsets = from;
inline constexpr int rows = from + 1;
// `minima` and `search` take the keys as the first of `from`, and these.
inline constexpr int pyramid = from + 1;
inline constexpr int key_count = from + 2;
inline constexpr int level = shift;        ///< The one that `minima` reads.
inline constexpr int level_start = totals; ///< Where that is in the pyramid.
inline constexpr int from_right = to + 1;
inline constexpr int or_equal = to + 2;
} // namespace routine

} // namespace espalier::detail::gpu
