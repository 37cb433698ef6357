// Finds each key's nearest smaller one, a block at a time.
//
// A block answers from its own keys where it can. The keys that it cannot answer only fall, so their answers only
// recede, and one cursor finds them all in the pyramid of minima.
#include "cpu/nearest_groups.hpp"
#include "cpu/nearest_lanes.hpp"
#include "cpu/routines.hpp"
#include "kernel_space.hpp"
#include "threads.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace espalier::detail {
namespace {

constexpr int fan_out = NearestCall::fan_out;
constexpr int block_levels = 3;
constexpr std::int64_t block_size = nearest_block_size;
static_assert(block_size == 1 << (block_levels * NearestCall::fan_out_bits));
constexpr std::int64_t smallest_parallel_count = 8 * block_size;

/// `Step` is 1 or -1. Places count in that direction, and `position` turns one into a position in memory.
template <class Key, class Position, int Step> class Search {
public:
  Search(const NearestCall& call, Pool& pool, int vector_bytes)
      : call_(call), vector_bytes_(vector_bytes), origin_(Step > 0 ? 0 : call.count - 1),
        keys_(std::bit_cast<const Key*>(call.keys) + origin_),
        results_(std::bit_cast<Position*>(call.positions) + origin_),
        flip_(static_cast<Key>(call.traits.bias()) ^ std::numeric_limits<Key>::min()),
        memory_(pool.allocate(call.start_of_level(call.levels), sizeof(Key))), levels_(&pool) {
    for (int level = 0; level < call.levels; ++level)
      levels_.push_back(reinterpret_cast<Key*>(memory_.data()) + call.start_of_level(level));
    if constexpr (suits_lanes) {
      if (call.count > INT32_MAX - search_lanes || vector_bytes < lane_search_bytes) return;
      lanes_ = {.keys = keys_ - origin_,
                .results = results_ - origin_,
                .has_wide_results = sizeof(Position) == 8,
                .flip = flip_,
                .from_right = Step < 0,
                .or_equal = call.traits.or_equal};
    }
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
      each_block([&](std::int64_t begin, std::int64_t end) { summarize(begin, end, 1, block_levels + 1); });
      summarize(0, blocks, block_levels + 1, call_.levels);
      each_block([&](std::int64_t begin, std::int64_t end) {
        call_.traits.or_equal ? search_block<true>(begin, end) : search_block<false>(begin, end);
      });
    });
  }

private:
  [[nodiscard]] Key key(std::int64_t place) const { return keys_[Step * place] ^ flip_; }
  [[nodiscard]] Key key_or_least(std::int64_t place) const {
    return place < 0 ? std::numeric_limits<Key>::min() : key(place);
  }
  [[nodiscard]] Key entry(int level, std::int64_t place) const {
    return level == 0 ? key(place) : levels_[to_bits(level)][place];
  }
  [[nodiscard]] Position position(std::int64_t place) const { return static_cast<Position>(origin_ + (Step * place)); }
  [[nodiscard]] bool will_do(Key other, Key own) const {
    return other < own || (other == own && call_.traits.or_equal);
  }

  void summarize_keys(std::int64_t begin, std::int64_t count, Key* minima) const {
    with_vectors(vector_bytes_, [&]<int Bytes>() __attribute__((always_inline)) {
      minima_of_runs<Bytes, fan_out, Step>(keys_ + (Step * begin), flip_, count, minima);
    });
  }

  /// Fills the levels from `first` up to `last`, above a range of the level below them.
  void summarize(std::int64_t begin, std::int64_t end, int first, int last) {
    for (int level = first; level < std::min(last, call_.levels);
         ++level, begin /= fan_out, end = divide_up(end, fan_out)) {
      Key* above = levels_[to_bits(level)];
      std::int64_t place = begin;
      if (level == 1) {
        place = end - ((end - begin) % fan_out);
        summarize_keys(begin, (end - begin) / fan_out, above + (begin / fan_out));
      }
      for (; place < end; place += fan_out) {
        Key least = entry(level - 1, place);
        for (std::int64_t k = place + 1; k < std::min(place + fan_out, end); ++k)
          least = std::min(least, entry(level - 1, k));
        above[place / fan_out] = least;
      }
    }
  }

  /// The last place, up to `cursor`, whose key will do for `own`, or -1.
  [[nodiscard]] std::int64_t recede(std::int64_t cursor, Key own) const {
    for (int level = 0; cursor >= 0;) {
      if (will_do(entry(level, cursor), own)) {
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

  /// Keys are taken one by one where the search in lanes stops.
  void by_stack(std::int64_t begin, std::int64_t end) {
    constexpr std::size_t margin = OpenKeys::margin;
    constexpr std::size_t room = block_size + 1 + (2 * margin);
    std::array<std::int32_t, room> keys;
    std::array<std::int32_t, room> positions;
    std::fill_n(keys.begin(), margin, std::numeric_limits<Key>::min());
    OpenKeys open{.keys = &keys[margin], .positions = &positions[margin]};
    const auto push = [&](std::int64_t place) {
      open.keys[open.height] = key_or_least(place);
      open.positions[open.height++] = static_cast<std::int32_t>(position(place));
    };
    for (std::int64_t place = begin, cursor = begin - 1; place < end;
         place += search_in_lanes(*lanes_, position(place), end - place, open)) {
      for (const std::int64_t stop = std::min(place + search_lanes, end); place < stop; ++place) {
        const Key own = key(place);
        while (open.height > 0 && !will_do(open.keys[open.height - 1], own)) --open.height;
        if (open.height == 0) push(cursor = recede(cursor, own));
        results_[Step * place] = open.positions[open.height - 1];
        push(place);
      }
    }
  }

  template <int Bytes, bool OrEqual> [[gnu::always_inline]] void by_groups(std::int64_t begin, std::int64_t end) {
    GroupSearch<Bytes, OrEqual, Key, Position, Step> groups;
    const std::int64_t rest = end - ((end - begin) % groups.width);
    std::int64_t cursor = begin - 1;
    groups.run({keys_ + (Step * begin), results_ + (Step * begin), flip_, rest - begin, origin_ + (Step * begin)},
               [&](Key own) {
                 cursor = recede(cursor, own);
                 return EarlierKey<Key>{key_or_least(cursor), cursor - begin};
               });
    for (std::int64_t place = rest; place < end; ++place)
      results_[Step * place] = position(recede(place - 1, key(place)));
  }

  template <bool OrEqual> void search_block(std::int64_t begin, std::int64_t end) {
    if constexpr (suits_lanes) {
      if (lanes_) return by_stack(begin, end);
    }
    with_vectors(vector_bytes_,
                 [&]<int Bytes>() __attribute__((always_inline)) { by_groups<Bytes, OrEqual>(begin, end); });
  }

  static constexpr bool suits_lanes = is_built_with_lanes && sizeof(Key) == 4;
  static_assert(fan_out == search_lanes);

  std::optional<LaneSearch> lanes_;
  const NearestCall& call_;
  int vector_bytes_;
  std::int64_t origin_;
  const Key* keys_;
  Position* results_;
  Key flip_; ///< Puts the keys in signed order, which is what SSE2 compares.
  Buffer memory_;
  Pooled<Key*> levels_;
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
