// The search for nearest smaller keys in one block, a group of keys to a vector, for any processor and width of key.
//
// Keys first look at those just before them. The rest visit earlier groups, each with a lower minimum than the last,
// until the lowest key is answered. No later group visits those that were passed, so there are two visits for a group.
//
// All is inlined, and no vector is passed by value, so that the caller's target chooses the instructions.
#pragma once

#include "cpu/vectors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

namespace espalier::detail {

inline constexpr int nearest_block_size = 4096;

/// `Step` is 1 or -1. Places count in that direction, from the start of the block.
template <class Key, class Position, int Step> struct NearestBlock {
  const Key* keys;
  Position* results;
  Key flip;           ///< Puts the keys in signed order.
  std::int64_t count; ///< Of keys, in whole groups.
  std::int64_t position;
};

/// A key before the block, at a negative offset. The least key stands for none.
template <class Key> struct EarlierKey {
  Key key;
  std::int64_t offset;
};

/// Gives each lane the least from it on. In each run of twice `By` lanes, the first half takes in the second.
template <int By, class Lanes, int... Lane>
[[gnu::always_inline]] inline void lower_to_later(Lanes& least, std::integer_sequence<int, Lane...> lanes) {
  const Lanes later = __builtin_shufflevector(least, least, (Lane & By ? Lane : (Lane | By) & -By)...);
  least = later < least ? later : least;
  if constexpr (2 * By < int{sizeof...(Lane)}) lower_to_later<2 * By>(least, lanes);
}

/// The least of each of `count` runs of `Length` keys.
template <int Bytes, int Length, int Step, class Key>
[[gnu::always_inline]] inline void minima_of_runs(const Key* keys, Key flip, std::int64_t count, Key* minima) {
  using Lanes [[gnu::vector_size(Bytes)]] = Key;
  constexpr int width = Bytes / sizeof(Key);
  for (std::int64_t run = 0; run < count; ++run) {
    const Key* const lowest = keys + (Step > 0 ? run * Length : 1 - ((run + 1) * Length));
    prefetch_element(lowest, Step * prefetched_elements);
    Lanes least = Lanes{} + std::numeric_limits<Key>::max();
#pragma GCC unroll 16
    for (int first = 0; first < Length; first += width) {
      Lanes own;
      std::memcpy(&own, lowest + first, Bytes);
      own ^= flip;
      least = own < least ? own : least;
    }
    lower_to_later<1>(least, std::make_integer_sequence<int, width>());
    minima[run] = least[0];
  }
}

template <int Bytes, bool OrEqual, class Key, class Position, int Step> class GroupSearch {
public:
  static constexpr int width = Bytes / sizeof(Key);

  /// `earlier(key)` finds the answer of a key that has none in the block. Those keys never rise.
  template <class Earlier>
  [[gnu::always_inline]] void run(const NearestBlock<Key, Position, Step> block, Earlier earlier) {
    run(block, earlier, std::make_integer_sequence<int, width>());
  }

private:
  using Lanes [[gnu::vector_size(Bytes)]] = Key;
  using Positions [[gnu::vector_size(width * sizeof(Position))]] = Position;

  template <class Earlier, int... Lane>
  [[gnu::always_inline]] void run(const NearestBlock<Key, Position, Step>& block, Earlier& earlier,
                                  std::integer_sequence<int, Lane...> lanes) {
    read(block, lanes);
    EarlierKey<Key> outer{.key = 0, .offset = INT64_MIN};
    for (std::int64_t first = 0; first < block.count; first += width) {
      prefetch_element(block.keys, Step * (first + nearest_block_size));
      prefetch_element(block.results, Step * (first + prefetched_elements));
      Lanes found = Lanes{Lane...} + static_cast<Key>(first - 1);
      const bool is_answered = search_group(first, found);
      const bool shares_outer =
          !is_answered && outer.offset > INT32_MIN && will_do(outer.key, least_from_[static_cast<std::size_t>(first)]);
      if (shares_outer) found = found < 0 ? static_cast<Key>(outer.offset) : found;
      write(block, first, found, lanes);
      if (is_answered || shares_outer) continue;
      for (std::int64_t lane = 0; lane < width; ++lane) {
        if (found[lane] >= 0) continue;
        outer = earlier(*key_at(first + lane));
        block.results[Step * (first + lane)] = static_cast<Position>(block.position + (Step * outer.offset));
      }
    }
  }

  template <int... Lane>
  [[gnu::always_inline]] void read(const NearestBlock<Key, Position, Step>& block,
                                   std::integer_sequence<int, Lane...> lanes) {
    std::fill_n(keys_.begin(), width, std::numeric_limits<Key>::max());
    for (std::int64_t first = 0; first < block.count; first += width) {
      Lanes own;
      std::memcpy(&own, block.keys + (Step > 0 ? first : 1 - width - first), Bytes);
      Lanes least = __builtin_shufflevector(own, own, (Step > 0 ? Lane : width - 1 - Lane)...) ^ block.flip;
      std::memcpy(key_at(first), &least, Bytes);
      lower_to_later<1>(least, lanes);
      std::memcpy(least_from_.data() + first, &least, Bytes);
    }
  }

  /// Moves each place of `found`, which is just before its key, back to the answer. False if one may be negative.
  [[gnu::always_inline]] bool search_group(std::int64_t first, Lanes& found) {
    Lanes own;
    std::memcpy(&own, key_at(first), Bytes);
    Lanes is_open = ~Lanes{};
#pragma GCC unroll 16
    for (int back = 1; back < width; ++back) {
      Lanes other;
      std::memcpy(&other, key_at(first - back), Bytes);
      is_open &= OrEqual ? other > own : other >= own;
      found += is_open;
    }
    const Key* const least_from = least_from_.data();
    std::int16_t* const links = links_.data();
    for (std::int64_t group = first - width; group >= 0; group = links[group / width]) {
      Lanes there = Lanes{} + static_cast<Key>(OrEqual ? group + width - 1 : group);
#pragma GCC unroll 16
      for (int lane = 1; lane < width; ++lane)
        there = OrEqual ? there + (least_from[group + lane] > own) : there - (least_from[group + lane] < own);
      found = is_open ? there : found;
      if (will_do(least_from[group], least_from[first])) {
        links[first / width] = static_cast<std::int16_t>(group);
        return true;
      }
      is_open &= OrEqual ? least_from[group] > own : least_from[group] >= own;
    }
    links[first / width] = -1;
    found |= is_open;
    return false;
  }

  template <int... Lane>
  [[gnu::always_inline]] static void write(const NearestBlock<Key, Position, Step>& block, std::int64_t first,
                                           const Lanes& found, std::integer_sequence<int, Lane...>) {
    const Lanes in_order = __builtin_shufflevector(found, found, (Step > 0 ? Lane : width - 1 - Lane)...);
    const Positions positions =
        static_cast<Position>(block.position) + (Step * __builtin_convertvector(in_order, Positions));
    std::memcpy(block.results + (Step > 0 ? first : 1 - width - first), &positions, sizeof positions);
  }

  static bool will_do(Key other, Key own) { return OrEqual ? other <= own : other < own; }
  Key* key_at(std::int64_t place) { return keys_.data() + width + place; }

  alignas(Bytes) std::array<Key, width + nearest_block_size> keys_;
  alignas(Bytes) std::array<Key, nearest_block_size> least_from_; ///< From each key to the end of its group.
  std::array<std::int16_t, nearest_block_size / width> links_;    ///< The group that answers each one's lowest key.
};

} // namespace espalier::detail
