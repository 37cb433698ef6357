// One block of a search for nearest smaller values, as the vector code sees it.
//
// `NearestBlock` hides the direction of the search, the signedness of the keys, the rule for ties and the width of the
// results. The code that uses it always searches backward from each key, among signed keys, and gives offsets.
//
// The functions on vectors are always inlined and take their vectors by reference, so that they are compiled for the
// instruction set of their caller.
#pragma once

#include "cpu/vectors.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

namespace espalier::detail {

inline constexpr int nearest_block_size = 4096;

template <class Lanes> inline constexpr int lane_count = sizeof(Lanes) / sizeof(Lanes{}[0]);

/// Replaces each lane by the minimum of itself and all later lanes. In the round for `By`, the first half of each run
/// of `2 * By` lanes takes in the minimum of the second half.
template <int By = 1, class Lanes> [[gnu::always_inline]] inline void take_suffix_minima(Lanes& lanes) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
    const Lanes later = __builtin_shufflevector(lanes, lanes, (Lane & By ? Lane : (Lane | By) & -By)...);
    const Lanes own = lanes;
    lanes = later < own ? later : own;
  }(std::make_integer_sequence<int, lane_count<Lanes>>());
  if constexpr (2 * By < lane_count<Lanes>) take_suffix_minima<2 * By>(lanes);
}

/// An offset counts keys from the start of the block, in the direction of the search: `Step` is 1 or -1.
template <class KeyType, class Position, int Step, bool OrEqual> struct NearestBlock {
  using Key = KeyType;
  static constexpr bool or_equal = OrEqual;

  /// The answer that the earlier blocks give. If they have none, `key` is the least of its type.
  struct Earlier {
    Key key;
    std::int64_t offset;
  };

  /// Whether `other` is small enough to be the answer for `own`.
  static bool qualifies(Key other, Key own) { return OrEqual ? other <= own : other < own; }

  [[nodiscard]] Key key(std::int64_t offset) const { return keys[Step * offset] ^ flip; }
  void set_answer(std::int64_t offset, std::int64_t answer) const {
    results[Step * offset] = static_cast<Position>(position + (Step * answer));
  }

  template <class Lanes> [[gnu::always_inline]] void load_keys(std::int64_t first, Lanes& own) const {
    std::memcpy(&own, keys + lowest_address<Lanes>(first), sizeof own);
    reverse_if_from_right(own);
    own ^= flip;
  }

  template <class Lanes> [[gnu::always_inline]] void store_answers(std::int64_t first, const Lanes& answers) const {
    using Positions [[gnu::vector_size(lane_count<Lanes> * sizeof(Position))]] = Position;
    Lanes in_memory_order = answers;
    reverse_if_from_right(in_memory_order);
    const Positions positions =
        static_cast<Position>(position) + (Step * __builtin_convertvector(in_memory_order, Positions));
    std::memcpy(results + lowest_address<Lanes>(first), &positions, sizeof positions);
  }

  [[gnu::always_inline]] void prefetch_key(std::int64_t offset) const { prefetch_element(keys, Step * offset); }
  [[gnu::always_inline]] void prefetch_result(std::int64_t offset) const { prefetch_element(results, Step * offset); }

  const Key* keys;       ///< The key at offset 0.
  Position* results;     ///< The result for that key.
  Key flip;              ///< Flipping these bits puts the keys in signed order, which is what SSE2 compares.
  std::int64_t position; ///< The index of that key in the whole array.

private:
  template <class Lanes> static std::int64_t lowest_address(std::int64_t first) {
    return Step > 0 ? first : 1 - lane_count<Lanes> - first;
  }

  template <class Lanes> [[gnu::always_inline]] static void reverse_if_from_right(Lanes& lanes) {
    [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
      lanes = __builtin_shufflevector(lanes, lanes, (Step > 0 ? Lane : lane_count<Lanes> - 1 - Lane)...);
    }(std::make_integer_sequence<int, lane_count<Lanes>>());
  }
};

} // namespace espalier::detail
