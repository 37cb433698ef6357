// Searches one block for nearest smaller values, with the stack of candidates kept as a linked list of whole vectors.
// This needs only comparisons and constant shuffles, so it suits every processor and width of key.
//
// A group is one vector of keys. Each key is first compared with the keys just before it. Keys that are still open then
// visit the groups on the stack, whose minima fall, until the lowest key has its answer. The new group links to the
// last one visited, which pops the others, so a block makes at most two visits per group.
#pragma once

#include "cpu/nearest_block.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace espalier::detail {

template <int Bytes, class Block> class LinkedGroupSearch {
public:
  /// Answers the first `count` keys, which fill whole vectors. `search_earlier(key)` looks in the earlier blocks.
  template <class SearchEarlier>
  [[gnu::always_inline]] void run(const Block block, std::int64_t count, SearchEarlier search_earlier) {
    read(block, count);
    Lanes lane{};
    for (int k = 0; k < width; ++k) lane[k] = k;
    typename Block::Earlier earlier{.key = 0, .offset = INT64_MIN};
    for (std::int64_t first = 0; first < count; first += width) {
      block.prefetch_key(first + nearest_block_size);
      block.prefetch_result(first + prefetched_elements);
      Lanes found = lane + static_cast<Key>(first - 1);
      const bool is_answered = search_group(first, found);
      // The last answer from an earlier block often serves all open keys of this group too, if a lane can hold it.
      const bool reuses_earlier = !is_answered && earlier.offset > INT32_MIN &&
                                  Block::qualifies(earlier.key, suffix_minima_[static_cast<std::size_t>(first)]);
      if (reuses_earlier) found = found < 0 ? static_cast<Key>(earlier.offset) : found;
      block.store_answers(first, found);
      if (is_answered || reuses_earlier) continue;
      for (std::int64_t k = 0; k < width; ++k) {
        if (found[k] >= 0) continue;
        earlier = search_earlier(*key_at(first + k));
        block.set_answer(first + k, earlier.offset);
      }
    }
  }

private:
  using Key = typename Block::Key;
  using Lanes [[gnu::vector_size(Bytes)]] = Key;
  static constexpr int width = Bytes / sizeof(Key);
  static constexpr bool or_equal = Block::or_equal;

  [[gnu::always_inline]] void read(const Block& block, std::int64_t count) {
    std::fill_n(keys_.begin(), width, std::numeric_limits<Key>::max());
    for (std::int64_t first = 0; first < count; first += width) {
      Lanes own;
      block.load_keys(first, own);
      std::memcpy(key_at(first), &own, Bytes);
      take_suffix_minima(own);
      std::memcpy(suffix_minima_.data() + first, &own, Bytes);
    }
  }

  /// Each lane of `found` starts at the offset just before its key, and is moved back to the answer. A key without an
  /// answer in this block gets a negative offset. Returns true if there is certainly no such key.
  [[gnu::always_inline]] bool search_group(std::int64_t first, Lanes& found) {
    Lanes own;
    std::memcpy(&own, key_at(first), Bytes);
    Lanes is_open = ~Lanes{}; // A vector comparison gives -1 for true, so adding its result moves a lane back.
#pragma GCC unroll 16
    for (int back = 1; back < width; ++back) {
      Lanes other;
      std::memcpy(&other, key_at(first - back), Bytes);
      is_open &= or_equal ? other > own : other >= own;
      found += is_open;
    }
    const Key* const minima = suffix_minima_.data();
    std::int16_t* const links = links_.data();
    for (std::int64_t group = first - width; group >= 0; group = links[group / width]) {
      // Suffix minima rise, so counting those that qualify finds the group's last key that does.
      Lanes there = Lanes{} + static_cast<Key>(or_equal ? group + width - 1 : group);
#pragma GCC unroll 16
      for (int lane = 1; lane < width; ++lane)
        there = or_equal ? there + (minima[group + lane] > own) : there - (minima[group + lane] < own);
      found = is_open ? there : found;
      if (Block::qualifies(minima[group], minima[first])) {
        links[first / width] = static_cast<std::int16_t>(group);
        return true;
      }
      is_open &= or_equal ? minima[group] > own : minima[group] >= own;
    }
    links[first / width] = -1;
    found |= is_open;
    return false;
  }

  Key* key_at(std::int64_t offset) { return keys_.data() + width + offset; }

  alignas(Bytes) std::array<Key, width + nearest_block_size> keys_;  ///< Starts with one vector of padding.
  alignas(Bytes) std::array<Key, nearest_block_size> suffix_minima_; ///< Taken within each group.
  std::array<std::int16_t, nearest_block_size / width> links_;       ///< The group that answers a group's lowest key.
};

} // namespace espalier::detail
