// A stable parallel radix sort. One pass over memory partitions the records into buckets by the top bits of their keys,
// and each bucket is then sorted in the cache.
#include "cpu/library_kernels.hpp"
#include "cpu/sort_in_cache.hpp"
#include "kernel_space.hpp"
#include "sort_keys.hpp"
#include "threads.hpp"

#include <limits>
#include <ranges>

namespace espalier::detail {
namespace {

constexpr std::int64_t longest_in_cache = std::int64_t{1} << 16;
constexpr std::int64_t wanted_bucket = std::int64_t{1} << 13;
constexpr std::int64_t task_length = std::int64_t{1} << 14;

struct Nothing {};

/// A payload has the type `Stored` in the input and the output, and `Carried` while it is sorted. For positions, that
/// may be narrower. A record holds its key as an unsigned word.
template <class Key, class Carried, class Stored = Carried, bool IsFloating = false> class Sorter {
public:
  Sorter(const SortCall& call, Pool& pool, int threads)
      : call_(call), pool_(pool), threads_(threads), scratch_(to_bits(threads), &pool),
        flip_(static_cast<Key>(call.traits.bias())),
        input_{std::bit_cast<Key*>(call.keys), std::bit_cast<Stored*>(call.payload)},
        output_{std::bit_cast<Key*>(call.sorted_keys), std::bit_cast<Stored*>(call.sorted_payload)} {}

  // The rows and the elements together are cut into equal parts, and a task takes the rows that start in its part.
  void run() {
    const std::array<std::int64_t, 2> one_row{0, call_.count};
    const std::int64_t* offsets =
        call_.traits.per_row ? std::bit_cast<const std::int64_t*>(call_.offsets) : one_row.data();
    const auto first_row = [&](std::int64_t task) {
      const auto rows = std::views::iota(std::int64_t{0}, call_.rows);
      return std::ranges::partition_point(rows,
                                          [&](std::int64_t row) { return offsets[row] + row < task * task_length; }) -
             rows.begin();
    };
    const std::int64_t tasks = divide_up(call_.rows + call_.count, task_length);
    // A long row reaches beyond its task's part, so a task has at most one of them.
    Pooled<Part> long_rows(to_bits(tasks), &pool_);
    for_each_task(call_.rows > 1 ? threads_ : 1, tasks, [&](int thread, std::int64_t task) {
      for (auto row = static_cast<std::int64_t>(first_row(task)), end = static_cast<std::int64_t>(first_row(task + 1));
           row < end; ++row) {
        const Part part{offsets[row], offsets[row + 1]};
        if (part.size() > longest_in_cache) {
          long_rows[to_bits(task)] = part;
        } else if (part.size() > 0) {
          sort_short(part, thread);
          restore_ties(part);
        }
      }
    });
    const std::int64_t longest = std::ranges::max(long_rows, {}, &Part::size).size();
    if (longest == 0) return;
    buckets_ = pool_.allocate(longest, sizeof(Record));
    with_team(threads_, [&] {
      for (const Part& part : long_rows) {
        if (part.size() == 0) continue;
        sort_long(input_, part);
        restore_ties(part);
      }
    });
  }

private:
  static constexpr bool has_payload = !std::is_same_v<Carried, Nothing>;

  struct Record {
    Key key;
    [[no_unique_address]] Carried payload;
  };

  struct Columns {
    Key* keys;
    Stored* payload; ///< Null if the payload is each key's position.
  };

  struct Part {
    std::int64_t begin = 0, end = 0;

    [[nodiscard]] std::int64_t size() const { return end - begin; }
    [[nodiscard]] Part share(std::int64_t k, std::int64_t shares) const {
      return {begin + (size() / shares * k), k + 1 == shares ? end : begin + (size() / shares * (k + 1))};
    }
  };

  static Key word_of(Key key, Key flip) { return IsFloating ? KeyOrder<Key>::exact_word(key) : key ^ flip; }

  /// The zeros and the NaNs of a sorted row are in the order of their bits. If those differ, a stable sort has them in
  /// the order of the input.
  void restore_ties(Part row) const {
    if constexpr (IsFloating) {
      const KeyOrder<Key> order(call_.traits.type);
      const auto word = [&](Key key) { return order.word(key); };
      for (const Key tie : {word(0), word(~Key{0})}) {
        const auto ties = std::ranges::equal_range(output_.keys + row.begin, output_.keys + row.end, tie, {}, word);
        if (ties.empty() || ties.front() == ties.back()) continue;
        std::copy_if(input_.keys + row.begin, input_.keys + row.end, ties.begin(),
                     [&](Key key) { return word(key) == tie; });
      }
    }
  }

  template <class Use> void for_each_record(Columns from, Part part, const Use& use) const {
    const Key flip = flip_;
    if constexpr (!has_payload) {
      for (std::int64_t k = part.begin; k < part.end; ++k) use(Record{word_of(from.keys[k], flip), {}});
    } else if (from.payload == nullptr) {
      for (std::int64_t k = part.begin; k < part.end; ++k)
        use(Record{word_of(from.keys[k], flip), static_cast<Carried>(k)});
    } else {
      for (std::int64_t k = part.begin; k < part.end; ++k)
        use(Record{word_of(from.keys[k], flip), static_cast<Carried>(from.payload[k])});
    }
  }

  void store(const Record* records, Part part) const {
    const auto [keys, payload] = output_;
    const Key flip = flip_;
    for (std::int64_t k = part.begin; k < part.end; ++k, ++records) {
      keys[k] = IsFloating ? KeyOrder<Key>::key_of(records->key) : records->key ^ flip;
      if constexpr (has_payload) payload[k] = records->payload;
    }
  }

  /// Room for twice the records of any part that is sorted in the cache.
  Record* scratch(int thread) {
    Buffer& memory = scratch_[to_bits(thread)];
    if (memory.bytes() == 0) memory = pool_.allocate(2 * std::min(call_.count, longest_in_cache), sizeof(Record));
    return reinterpret_cast<Record*>(memory.data());
  }

  void sort_short(Part part, int thread) {
    Record* const first = scratch(thread);
    Record* last = first;
    for_each_record(input_, part, [&](Record record) { *last++ = record; });
    store(CacheSort<Record>::sort({first, last}, last), part);
  }

  [[nodiscard]] KeyRange<Key> range_of(const Key* keys, Part part) const {
    Pooled<Key> lows(to_bits(threads_), &pool_);
    Pooled<Key> highs(lows.size(), &pool_);
    for_each_task(threads_, threads_, [&, flip = flip_](int, std::int64_t k) {
      Key low = std::numeric_limits<Key>::max();
      Key high = 0;
      const Part share = part.share(k, threads_);
      for (const Key key : std::span(keys + share.begin, keys + share.end)) {
        low = std::min<Key>(low, word_of(key, flip));
        high = std::max<Key>(high, word_of(key, flip));
      }
      lows[to_bits(k)] = low;
      highs[to_bits(k)] = high;
    });
    return KeyRange<Key>::between(std::ranges::min(lows), std::ranges::max(highs));
  }

  /// Partitions the records into `buckets_` by the bits of their keys above `shift`, and gives where each bucket lies.
  Pooled<Part> deal(Columns from, Part part, Key lowest, int shift, std::size_t digits) {
    Pooled<Pooled<std::int64_t>> places(to_bits(threads_), Pooled<std::int64_t>(digits, &pool_), &pool_);
    for_each_task(threads_, threads_, [&](int, std::int64_t k) {
      std::int64_t* const counts = places[to_bits(k)].data();
      for_each_record(from, part.share(k, threads_),
                      [=](Record record) { ++counts[Key(record.key - lowest) >> shift]; });
    });
    Pooled<Part> buckets(digits, &pool_);
    std::int64_t next = 0;
    for (std::size_t digit = 0; digit < digits; ++digit) {
      buckets[digit].begin = next;
      for (Pooled<std::int64_t>& own : places) next += std::exchange(own[digit], next);
      buckets[digit].end = next;
    }
    for_each_task(threads_, threads_, [&](int, std::int64_t k) {
      std::int64_t* const own = places[to_bits(k)].data();
      auto* const records = reinterpret_cast<Record*>(buckets_.data());
      for_each_record(from, part.share(k, threads_), [=](Record record) {
        Record* const place = records + own[Key(record.key - lowest) >> shift]++;
        // This writes to far more places than the hardware prefetcher can follow, so it prefetches in software.
        __builtin_prefetch(std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(place) + 64), 1);
        *place = record;
      });
    });
    return buckets;
  }

  // A bucket that is still too large for the cache is moved to the output, and partitioned again from there.
  void sort_long(Columns from, Part part) {
    const KeyRange<Key> range = range_of(from.keys, part);
    const int wanted = static_cast<int>(std::bit_width(to_bits(part.size() / wanted_bucket)));
    const int width = range.bits <= widest_digit ? range.bits : std::clamp(wanted, 8, widest_digit);
    const int shift = range.bits - width;
    const Pooled<Part> buckets = deal(from, part, range.lowest, shift, std::size_t{1} << width);
    const auto in_output = [&](Part bucket) { return Part{part.begin + bucket.begin, part.begin + bucket.end}; };
    for_each_task(threads_, std::ssize(buckets), [&](int thread, std::int64_t digit) {
      const Part bucket = buckets[to_bits(digit)];
      const std::span records(reinterpret_cast<Record*>(buckets_.data()) + bucket.begin, to_bits(bucket.size()));
      const KeyRange<Key> own{Key(range.lowest + (static_cast<Key>(digit) << shift)), shift};
      store(bucket.size() > longest_in_cache ? records.data() : CacheSort<Record>::sort(records, scratch(thread), own),
            in_output(bucket));
    });
    for (const Part& bucket : buckets) {
      if (bucket.size() > longest_in_cache && shift > 0) sort_long(output_, in_output(bucket));
    }
  }

  const SortCall& call_;
  Pool& pool_;
  int threads_;
  Pooled<Buffer> scratch_;
  Buffer buckets_;
  Key flip_; ///< Gives signed keys the order of unsigned ones.
  Columns input_, output_;
};

template <class Key> void sort_keys(const SortCall& call, Pool& pool, int threads) {
  if (is_floating(call.traits.type)) {
    Sorter<Key, Nothing, Nothing, true>(call, pool, threads).run();
  } else if (call.traits.payload_bytes == 0) {
    Sorter<Key, Nothing>(call, pool, threads).run();
  } else if (sizeof(Key) == 4 && call.traits.positions && call.count <= std::numeric_limits<std::uint32_t>::max()) {
    Sorter<std::uint32_t, std::uint32_t, std::uint64_t>(call, pool, threads).run();
  } else if (call.traits.payload_bytes == 4) {
    Sorter<Key, std::uint32_t>(call, pool, threads).run();
  } else {
    Sorter<Key, std::uint64_t>(call, pool, threads).run();
  }
}

} // namespace

void sort_on_cpu(const SortCall& call, Pool& pool, int requested_threads) {
  if (call.count == 0) return;
  (size_of(call.traits.type) == 4 ? sort_keys<std::uint32_t>
                                  : sort_keys<std::uint64_t>)(call, pool, usable_threads(requested_threads));
}

} // namespace espalier::detail
