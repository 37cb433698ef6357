#include "cpu/encode_by_parts.hpp"

#include "threads.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <numeric>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::size_t fewest_partitioned = std::size_t{1} << 18, keys_per_distinct = 5;
constexpr std::size_t sampled_keys = std::size_t{1} << 15, keys_per_part = std::size_t{1} << 13, most_parts = 1024;

template <class Key> class PartEncoder {
public:
  PartEncoder(const DictionaryEncodeCall& call, Pool& pool, int threads)
      : call_(call), pool_(pool), threads_(threads), keys_(std::bit_cast<const Key*>(call.keys), to_bits(call.count)),
        codes_(std::bit_cast<std::uint32_t*>(call.codes)),
        parts_(std::min(std::bit_ceil(keys_.size() / keys_per_part), most_parts)), starts_(&pool) {}

  // A sample shows the keys to be more distinct than they are, so it can rule them out, but only all of them can tell.
  [[nodiscard]] bool is_worthwhile() const {
    const std::size_t stride = keys_.size() / sampled_keys;
    Marks sample;
    Key smallest = keys_[0];
    Key largest = keys_[0];
    for (std::size_t k = 0; k < sampled_keys; ++k) {
      const Key key = keys_[k * stride];
      smallest = std::min(smallest, key);
      largest = std::max(largest, key);
      sample[hash_of_key(key, seed_) % sample.size()] = true;
    }
    return largest - smallest >= keys_.size() && sample.count() * keys_per_distinct > sampled_keys &&
           distinct_among(stride) * keys_per_distinct > sampled_keys;
  }

  void run() {
    const Buffer keys = pool_.allocate(call_.count, sizeof(Key));
    const Buffer positions = pool_.allocate(call_.count, sizeof(std::uint32_t));
    part_keys_ = reinterpret_cast<Key*>(keys.data());
    positions_ = reinterpret_cast<std::uint32_t*>(positions.data());
    partition();
    for_each_task(threads_, static_cast<std::int64_t>(parts_),
                  [this](int, std::int64_t part) { find_firsts(to_bits(part)); });
    each_place([codes = codes_, firsts = positions_](std::uint32_t position, std::uint32_t place, Key) {
      codes[position] = firsts[place];
    });
    number_firsts();
  }

private:
  using Marks = std::bitset<4 * sampled_keys>;

  /// Calls `work(share, begin, end)` for one range of the keys on each thread.
  template <class Work> void each_range(const Work& work) const {
    for_each_task(threads_, threads_, [&](int, std::int64_t share) {
      work(to_bits(share), keys_.size() * to_bits(share) / to_bits(threads_),
           keys_.size() * to_bits(share + 1) / to_bits(threads_));
    });
  }

  /// Roughly counts the distinct keys whose hashes are among the lowest one in `stride`.
  [[nodiscard]] std::size_t distinct_among(std::size_t stride) const {
    Pooled<Marks> marks(to_bits(threads_), &pool_);
    each_range([&, seed = seed_, limit = UINT64_MAX / stride](std::size_t share, std::size_t begin, std::size_t end) {
      for (const Key key : keys_.subspan(begin, end - begin)) {
        if (const Bits hash = hash_of_key(key, seed); hash < limit) marks[share][hash % Marks().size()] = true;
      }
    });
    for (const Marks& each : marks) marks[0] |= each;
    return marks[0].count();
  }

  [[nodiscard]] auto part_finder() const {
    return [seed = seed_, shift = std::countl_zero(parts_ - 1)](Key key) { return hash_of_key(key, seed) >> shift; };
  }

  /// Calls `visit(position, place, key)` for each key, where `place` is its position in the order of the parts.
  template <class Visit> void each_place(const Visit& visit) const {
    each_range([&, part_of = part_finder()](std::size_t share, std::size_t begin, std::size_t end) {
      std::array<std::uint32_t, most_parts> next{};
      std::copy_n(&starts_[share * parts_], parts_, next.begin());
      const Visit own = visit;
      for (auto k = static_cast<std::uint32_t>(begin); const Key key : keys_.subspan(begin, end - begin))
        own(k++, next[part_of(key)]++, key);
    });
  }

  /// Keeps the order of the keys within each part.
  void partition() {
    const auto part_of = part_finder();
    starts_.resize(parts_ * to_bits(threads_));
    each_range([&](std::size_t share, std::size_t begin, std::size_t end) {
      std::uint32_t* const counts = &starts_[share * parts_];
      for (const Key key : keys_.subspan(begin, end - begin)) ++counts[part_of(key)];
    });
    std::uint32_t before = 0;
    for (std::size_t part = 0; part < parts_; ++part) {
      for (std::size_t k = part; k < starts_.size(); k += parts_) before += std::exchange(starts_[k], before);
    }
    each_place([keys = part_keys_, positions = positions_](std::uint32_t position, std::uint32_t place, Key key) {
      keys[place] = key;
      positions[place] = position;
    });
  }

  /// Replaces the position of each key of the part by that of the first key which equals it.
  void find_firsts(std::size_t part) const {
    const std::size_t begin = starts_[part];
    const std::span<const Key> keys(part_keys_ + begin, (part + 1 < parts_ ? starts_[part + 1] : keys_.size()) - begin);
    std::uint32_t* const positions = positions_ + begin;
    const int bits = static_cast<int>(std::bit_width(keys.size() + std::max(keys.size() / 2, 3 * keys_per_part)));
    // A slot holds the index in the part of a key's first appearance plus 1, or 0 if it is empty.
    Pooled<std::uint32_t> table(std::size_t{1} << bits, &pool_);
    const Bits seed = ~seed_;
    for (std::uint32_t k = 0; k < keys.size(); ++k) {
      // Whether a key is new is hard to predict, so this branches only on a collision.
      const auto first_at = [&](std::size_t place) { return std::min(table[place] - 1, k); };
      std::size_t place = hash_of_key(keys[k], seed) >> (64 - bits);
      while (keys[first_at(place)] != keys[k]) place = (place + 1) & (table.size() - 1);
      const std::uint32_t first = first_at(place);
      table[place] = first + 1;
      positions[k] = positions[first];
    }
  }

  void number_firsts() {
    Pooled<std::int64_t> before(to_bits(threads_) + 1, &pool_);
    each_range([&](std::size_t share, std::size_t begin, std::size_t end) {
      std::int64_t count = 0;
      for (std::size_t k = begin; k < end; ++k) count += codes_[k] == k ? 1 : 0;
      before[share + 1] = count;
    });
    std::partial_sum(before.begin(), before.end(), before.begin());
    *std::bit_cast<std::int64_t*>(call_.distinct_count) = before.back();
    call_.firsts = pool_.allocate(before.back(), sizeof(std::int64_t));
    auto* const firsts = reinterpret_cast<std::int64_t*>(call_.firsts.data());
    std::uint32_t* const numbers = positions_;
    each_range([&](std::size_t share, std::size_t begin, std::size_t) {
      const std::int64_t last = before[share + 1];
      for (std::int64_t next = before[share]; next < last; ++begin) {
        firsts[next] = static_cast<std::int64_t>(begin);
        numbers[begin] = static_cast<std::uint32_t>(next);
        next += codes_[begin] == begin ? 1 : 0;
      }
    });
    each_range([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::uint32_t& code : std::span(codes_ + begin, end - begin)) code = numbers[code];
    });
  }

  const DictionaryEncodeCall& call_;
  Pool& pool_;
  int threads_;
  Bits seed_ = hash_seed();
  std::span<const Key> keys_;
  std::uint32_t* codes_;
  std::size_t parts_;
  Pooled<std::uint32_t> starts_; ///< For each share and each part, where its first key goes.
  Key* part_keys_ = nullptr;
  std::uint32_t* positions_ = nullptr;
};

} // namespace

template <class Key> bool encode_by_parts(const DictionaryEncodeCall& call, Pool& pool, int threads) {
  if (to_bits(call.count) < fewest_partitioned || call.count > INT32_MAX) return false;
  bool is_worthwhile = false;
  with_team(threads, [&] {
    PartEncoder<Key> encoder(call, pool, threads);
    is_worthwhile = encoder.is_worthwhile();
    if (is_worthwhile) encoder.run();
  });
  return is_worthwhile;
}

template bool encode_by_parts<std::uint32_t>(const DictionaryEncodeCall&, Pool&, int);
template bool encode_by_parts<std::uint64_t>(const DictionaryEncodeCall&, Pool&, int);

} // namespace espalier::detail
