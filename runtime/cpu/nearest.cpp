// All nearest smaller values on the CPU: for each key, the position of the nearest earlier key that is smaller.
//
// The sequential algorithm keeps a stack of candidates, the keys that are smaller than all keys after them. Here the
// keys are cut into blocks, and each block runs that algorithm with a stack of its own, a vector of keys at a time.
// When a key empties the stack, its answer lies in an earlier block, and is looked up in a pyramid of minima. Such keys
// never rise within a block, so their answers only move backward, and each lookup resumes where the last one ended.
//
// Only the layout of the stack depends on the processor. With AVX-512 it is packed (nearest_stack.hpp). Without a
// compress instruction and fast permutations that layout takes up to twice as long, as measured with AVX2 on Zen 3, so
// the stack is a list of whole vectors instead (nearest_groups.hpp).
#include "cpu/library_kernels.hpp"
#include "cpu/nearest_groups.hpp"
#include "cpu/nearest_stack.hpp"
#include "kernel_space.hpp"
#include "threads.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace espalier::detail {
namespace {

constexpr int fan_out = NearestCall::fan_out;
constexpr int block_levels = 3; ///< The levels of the pyramid whose entries each lie within one block.
constexpr std::int64_t block_size = nearest_block_size;
static_assert(block_size == 1 << (block_levels * NearestCall::fan_out_bits));
constexpr std::int64_t smallest_parallel_count = 8 * block_size;
constexpr std::int64_t most_key_lanes = 16;

/// `Step` is 1 or -1. A place counts keys in that direction, from the end at which the search starts.
template <class Key, class Position, int Step> class Search {
public:
  Search(const NearestCall& call, Pool& pool, int vector_bytes)
      : call_(call), vector_bytes_(vector_bytes), memory_(pool.allocate(call.start_of_level(call.levels), sizeof(Key))),
        levels_(&pool) {
    const std::int64_t origin = Step > 0 ? 0 : call.count - 1;
    all_ = {.keys = std::bit_cast<const Key*>(call.keys) + origin,
            .results = std::bit_cast<Position*>(call.positions) + origin,
            .flip = static_cast<Key>(call.traits.bias()) ^ std::numeric_limits<Key>::min(),
            .position = origin};
    for (int level = 0; level < call.levels; ++level)
      levels_.push_back(reinterpret_cast<Key*>(memory_.data()) + call.start_of_level(level));
  }

  void run(int threads) {
    const std::int64_t blocks = divide_up(call_.count, block_size);
    const std::int64_t per_task = divide_up(blocks, std::int64_t{16} * threads);
    const auto each_block = [&](const auto& work) {
      for_each_task(threads, divide_up(blocks, per_task), [&](int, std::int64_t task) {
        for (std::int64_t block = task * per_task; block < std::min(blocks, (task + 1) * per_task); ++block)
          work(block * block_size, std::min(call_.count, (block + 1) * block_size));
      });
    };
    with_team(threads, [&] {
      each_block([&](std::int64_t begin, std::int64_t end) { fill_levels(begin, end, 1, block_levels + 1); });
      fill_levels(0, blocks, block_levels + 1, call_.levels);
      each_block([&](std::int64_t begin, std::int64_t end) {
        call_.traits.or_equal ? search_block<true>(begin, end) : search_block<false>(begin, end);
      });
    });
  }

private:
  [[nodiscard]] Key entry(int level, std::int64_t place) const {
    return level == 0 ? all_.key(place) : levels_[to_bits(level)][place];
  }

  /// Fills the level above the keys from `begin` to `end`, which is a whole number of runs of `fan_out` keys.
  template <int Bytes> [[gnu::always_inline]] void fill_first_level(std::int64_t begin, std::int64_t end) {
    using Lanes [[gnu::vector_size(Bytes)]] = Key;
    const auto all = all_; // The stores cannot alias a copy, so it stays in registers.
    Key* minimum = levels_[1] + (begin / fan_out);
    for (std::int64_t run = begin; run < end; run += fan_out) {
      const Key* const lowest = all.keys + (Step > 0 ? run : 1 - fan_out - run);
      prefetch_element(lowest, Step * prefetched_elements);
      Lanes least = Lanes{} + std::numeric_limits<Key>::max();
#pragma GCC unroll 16
      for (int first = 0; first < fan_out; first += lane_count<Lanes>) {
        Lanes own;
        std::memcpy(&own, lowest + first, Bytes);
        own ^= all.flip;
        least = own < least ? own : least;
      }
      take_suffix_minima(least);
      *minimum++ = least[0];
    }
  }

  /// Fills the levels from `first` up to but excluding `last`, above the range `[begin, end)` of the level below them.
  void fill_levels(std::int64_t begin, std::int64_t end, int first, int last) {
    for (int level = first; level < std::min(last, call_.levels);
         ++level, begin /= fan_out, end = divide_up(end, fan_out)) {
      Key* above = levels_[to_bits(level)];
      std::int64_t place = begin;
      if (level == 1) {
        place = end - ((end - begin) % fan_out);
        with_vectors(vector_bytes_,
                     [&]<int Bytes>() __attribute__((always_inline)) { fill_first_level<Bytes>(begin, place); });
      }
      for (; place < end; place += fan_out) {
        Key least = entry(level - 1, place);
        for (std::int64_t k = place + 1; k < std::min(place + fan_out, end); ++k)
          least = std::min(least, entry(level - 1, k));
        above[place / fan_out] = least;
      }
    }
  }

  /// The last place up to `cursor` whose key qualifies as the answer for `own`, or -1. The search climbs the pyramid
  /// until it meets a minimum that qualifies, and then descends into it.
  template <class Block> [[nodiscard]] std::int64_t search_pyramid(std::int64_t cursor, Key own) const {
    for (int level = 0; cursor >= 0;) {
      if (Block::qualifies(entry(level, cursor), own)) {
        if (level-- == 0) break;
        cursor = (cursor * fan_out) + fan_out - 1;
      } else if (cursor % fan_out == 0) {
        cursor = (cursor / fan_out) - 1;
        ++level;
      } else {
        --cursor;
      }
    }
    return cursor;
  }

  template <bool OrEqual> void search_block(std::int64_t begin, std::int64_t end) {
    using Block = NearestBlock<Key, Position, Step, OrEqual>;
    const Block block{.keys = all_.keys + (Step * begin),
                      .results = all_.results + (Step * begin),
                      .flip = all_.flip,
                      .position = all_.position + (Step * begin)};
    const auto search_earlier = [this, begin, cursor = begin - 1](Key own) mutable -> typename Block::Earlier {
      cursor = search_pyramid<Block>(cursor, own);
      return {.key = cursor < 0 ? std::numeric_limits<Key>::min() : all_.key(cursor), .offset = cursor - begin};
    };
    const std::int64_t in_vectors = (end - begin) / most_key_lanes * most_key_lanes;
    search_vectors(block, in_vectors, search_earlier);
    for (std::int64_t place = begin + in_vectors; place < end; ++place)
      all_.set_answer(place, search_pyramid<Block>(place - 1, all_.key(place)));
  }

  template <class Block, class SearchEarlier>
  void search_vectors(const Block& block, std::int64_t count, const SearchEarlier& search_earlier) const {
#if defined(__x86_64__)
    if constexpr (sizeof(Key) == 4) {
      if (vector_bytes_ >= 64 && call_.count <= INT32_MAX) {
        PackedStackSearch<Block> search;
        return search.run(block, count, search_earlier);
      }
    }
#endif
    with_vectors(vector_bytes_, [&]<int Bytes>() __attribute__((always_inline)) {
      LinkedGroupSearch<Bytes, Block> search;
      search.run(block, count, search_earlier);
    });
  }

  const NearestCall& call_;
  int vector_bytes_;
  NearestBlock<Key, Position, Step, false> all_{}; ///< The whole array as one block, whose offsets are places.
  Buffer memory_;
  Pooled<Key*> levels_; ///< Level 0 is the keys themselves, so its entry here is unused.
};

template <class Key, class Position> void search(const NearestCall& call, Pool& pool, int threads, int vector_bytes) {
  if (call.traits.from_right) {
    Search<Key, Position, -1>(call, pool, vector_bytes).run(threads);
  } else {
    Search<Key, Position, 1>(call, pool, vector_bytes).run(threads);
  }
}

template <class Key> constexpr std::array searches{search<Key, std::int32_t>, search<Key, std::int64_t>};

} // namespace

void nearest_on_cpu(const NearestCall& call, Pool& pool, int requested_threads, int vector_bytes) {
  if (call.count == 0) return;
  const auto& by_position = size_of(call.traits.type) == 4 ? searches<std::int32_t> : searches<std::int64_t>;
  by_position[call.traits.payload_bytes == 4 ? 0 : 1](
      call, pool, call.count < smallest_parallel_count ? 1 : usable_threads(requested_threads), vector_bytes);
}

} // namespace espalier::detail
