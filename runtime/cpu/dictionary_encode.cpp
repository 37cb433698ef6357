// Dictionary encoding on the CPU. Each thread encodes its share of the keys with a table of its own. The distinct
// keys of all shares are then matched, and the codes rewritten so that they follow the order of first appearance.
#include "cpu/encode_by_parts.hpp"
#include "threads.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

namespace espalier::detail {
namespace {

using KeyCode = std::uint32_t;

constexpr std::int64_t shortest_share = std::int64_t{1} << 15;
constexpr std::int64_t prefetched_keys = 32;

/// Open addressing. While it is small it stays nearly empty, because a second probe is a mispredicted branch.
template <class Key> class HashTable {
public:
  HashTable(Pool& pool, std::int64_t expected) : pool_(pool) {
    int bits = 8;
    while (room_in(bits) < expected) ++bits;
    resize(bits);
  }

  /// Gives each key the code of the first key that equals it. `next(k)` gives the code for a key that is new.
  template <class Next> void encode(std::span<const Key> keys, KeyCode* codes, const Next& next) {
    for (std::size_t k = 0; k < keys.size();) {
      k = bits_ > largest_sparse ? encode_while_room<true>(keys, k, codes, next)
                                 : encode_while_room<false>(keys, k, codes, next);
      if (k < keys.size()) resize(bits_ + 2);
    }
  }

private:
  static constexpr int largest_sparse = 16;

  struct Slot {
    Key key;
    KeyCode taken; ///< The key's code plus 1, or 0 in an empty slot.
  };

  static std::int64_t room_in(int bits) { return std::int64_t{1} << (bits - (bits <= largest_sparse ? 4 : 1)); }
  [[nodiscard]] std::span<Slot> slots() const {
    return {reinterpret_cast<Slot*>(memory_.data()), memory_.bytes() / sizeof(Slot)};
  }

  template <bool IsLarge, class Next>
  std::size_t encode_while_room(std::span<const Key> keys, std::size_t k, KeyCode* codes, const Next& next) {
    const std::span<Slot> table = slots();
    const Bits seed = hash_seed();
    const int shift = 64 - bits_;
    for (; k < keys.size(); ++k) {
      if (IsLarge && k + prefetched_keys < keys.size())
        __builtin_prefetch(&table[hash_of_key(keys[k + prefetched_keys], seed) >> shift]);
      const Key key = keys[k];
      std::size_t place = hash_of_key(key, seed) >> shift;
      while (table[place].key != key && table[place].taken != 0) place = (place + 1) & (table.size() - 1);
      if (table[place].taken == 0) [[unlikely]] {
        if (size_ == room_in(bits_)) break;
        ++size_;
        table[place] = {key, next(k) + 1};
      }
      codes[k] = table[place].taken - 1;
    }
    return k;
  }

  void resize(int bits) {
    const std::span<const Slot> old = slots();
    const Buffer kept = std::exchange(memory_, pool_.allocate(std::int64_t{1} << bits, sizeof(Slot)));
    std::memset(memory_.data(), 0, memory_.bytes());
    bits_ = bits;
    const std::span<Slot> table = slots();
    const Bits seed = hash_seed();
    for (const Slot& slot : old) {
      if (slot.taken == 0) continue;
      std::size_t place = hash_of_key(slot.key, seed) >> (64 - bits);
      while (table[place].taken != 0) place = (place + 1) & (table.size() - 1);
      table[place] = slot;
    }
  }

  Pool& pool_;
  Buffer memory_;
  int bits_ = 0;
  std::int64_t size_ = 0;
};

/// Does what `HashTable::encode` does, with a slot for each value from the smallest key to the largest. That needs no
/// probes, and keeps neighboring keys in one cache line. It gives false if there would be more slots than keys.
template <class Key, class Next>
bool encode_if_dense(std::span<const Key> keys, KeyCode* codes, Pool& pool, const Next& next) {
  constexpr std::size_t keys_per_test = 4096;
  Key smallest = keys[0];
  Key largest = keys[0];
  for (std::size_t begin = 0; begin < keys.size(); begin += keys_per_test) {
    for (const Key key : keys.subspan(begin, std::min(keys_per_test, keys.size() - begin))) {
      smallest = std::min(smallest, key);
      largest = std::max(largest, key);
    }
    if (largest - smallest >= keys.size()) return false;
  }
  Pooled<KeyCode> taken(std::size_t{largest - smallest} + 1, &pool);
  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (k + prefetched_keys < keys.size()) __builtin_prefetch(&taken[keys[k + prefetched_keys] - smallest]);
    KeyCode& slot = taken[keys[k] - smallest];
    if (slot == 0) slot = next(k) + 1;
    codes[k] = slot - 1;
  }
  return true;
}

/// Encodes few keys, as each step of a search has, with one table that never has to grow.
template <class Key> void encode_few(const DictionaryEncodeCall& call, Pool& pool) {
  const std::span keys(std::bit_cast<const Key*>(call.keys), to_bits(call.count));
  auto* const codes = std::bit_cast<std::uint32_t*>(call.codes);
  call.firsts = pool.allocate(call.count + 1, sizeof(std::int64_t));
  auto* const firsts = reinterpret_cast<std::int64_t*>(call.firsts.data());
  const int bits = static_cast<int>(std::bit_width(keys.size())) + 2;
  // A slot holds the position of a key's first appearance plus 1, or 0 if it is empty.
  Pooled<std::uint16_t> table(std::size_t{1} << bits, &pool);
  const Bits seed = hash_seed();
  std::uint32_t distinct = 0;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    // Whether a key is new is hard to predict, so this branches only on a collision.
    const auto first_at = [&](std::size_t place) { return std::min<std::size_t>(std::size_t{table[place]} - 1, k); };
    std::size_t place = hash_of_key(keys[k], seed) >> (64 - bits);
    while (keys[first_at(place)] != keys[k]) place = (place + 1) & (table.size() - 1);
    const std::size_t first = first_at(place);
    table[place] = static_cast<std::uint16_t>(first + 1);
    firsts[distinct] = static_cast<std::int64_t>(k);
    codes[k] = distinct; // A new key is its own first appearance, so the next line reads this back.
    codes[k] = codes[first];
    distinct += first == k ? 1 : 0;
  }
  *std::bit_cast<std::int64_t*>(call.distinct_count) = distinct;
}

template <class Key> class DictionaryEncoder {
public:
  DictionaryEncoder(const DictionaryEncodeCall& call, Pool& pool, int threads)
      : call_(call), pool_(pool), keys_(std::bit_cast<const Key*>(call.keys), to_bits(call.count)),
        codes_(std::bit_cast<KeyCode*>(call.codes)), threads_(threads), shares_(&pool), leaders_(&pool),
        final_codes_(&pool) {
    while (std::ssize(shares_) < threads_) shares_.emplace_back(pool);
  }

  void run() {
    with_team(threads_, [this] {
      each_share([this](Share& share) { encode_share(share); });
      for (std::int64_t before = 0; Share & share : shares_) {
        share.first_entry = std::exchange(before, before + std::ssize(share.firsts));
        require_encodable(before);
      }
      leaders_.resize(to_bits(shares_.back().first_entry) + shares_.back().firsts.size());
      std::iota(leaders_.begin(), leaders_.end(), 0);
      if (threads_ > 1) for_each_task(threads_, threads_, [this](int, std::int64_t part) { match(part); });
      encode_leaders();
      rewrite_codes();
    });
  }

private:
  /// Each distinct key of each share is an entry.
  struct Share {
    explicit Share(Pool& pool) : distinct(&pool), firsts(&pool) {}

    Pooled<Key> distinct;
    Pooled<std::int64_t> firsts;
    std::int64_t first_entry = 0, first_code = 0;
  };

  template <class Work> void each_share(const Work& work) {
    for_each_task(threads_, threads_, [&](int, std::int64_t k) { work(shares_[to_bits(k)]); });
  }

  [[nodiscard]] std::int64_t start_of(std::int64_t share) const {
    return share == threads_ ? call_.count : call_.count / threads_ * share;
  }

  void encode_share(Share& share) {
    const std::int64_t begin = start_of(&share - shares_.data());
    const auto keys = keys_.subspan(to_bits(begin), to_bits(start_of(&share - shares_.data() + 1) - begin));
    const auto next = [&](std::size_t k) {
      require_encodable(std::ssize(share.firsts));
      share.distinct.push_back(keys[k]);
      share.firsts.push_back(begin + static_cast<std::int64_t>(k));
      return static_cast<KeyCode>(share.firsts.size() - 1);
    };
    if (!encode_if_dense(keys, codes_ + begin, pool_, next))
      HashTable<Key>(pool_, 0).encode(keys, codes_ + begin, next);
  }

  /// Finds the leader of each entry whose hash belongs to this part.
  void match(std::int64_t part) {
    const Bits seed = ~hash_seed();
    HashTable<Key> table(pool_, std::ssize(shares_[0].firsts) / threads_ * 9 / 8);
    std::array<Key, 1024> keys{};
    std::array<KeyCode, keys.size()> entries{};
    std::array<KeyCode, keys.size()> found{};
    for (const Share& share : shares_) {
      for (std::size_t next = 0; next < share.distinct.size();) {
        std::size_t count = 0;
        for (; count < keys.size() && next < share.distinct.size(); ++next) {
          keys[count] = share.distinct[next];
          entries[count] = static_cast<KeyCode>(to_bits(share.first_entry) + next);
          count += ((hash_of_key(keys[count], seed) >> 32U) * to_bits(threads_)) >> 32U == to_bits(part) ? 1 : 0;
        }
        table.encode({keys.data(), count}, found.data(), [&](std::size_t k) { return entries[k]; });
        for (std::size_t k = 0; k < count && share.first_entry > 0; ++k) leaders_[entries[k]] = found[k];
      }
    }
  }

  template <class Use> void each_leader(const Share& share, const Use& use) const {
    for (std::size_t k = 0, entry = to_bits(share.first_entry); k < share.firsts.size(); ++k, ++entry) {
      if (leaders_[entry] == entry) use(entry, share.firsts[k]);
    }
  }

  void encode_leaders() {
    each_share([this](Share& share) { each_leader(share, [&](std::size_t, std::int64_t) { ++share.first_code; }); });
    std::int64_t distinct = 0;
    for (Share& share : shares_) distinct += std::exchange(share.first_code, distinct);
    *std::bit_cast<std::int64_t*>(call_.distinct_count) = distinct;
    call_.firsts = pool_.allocate(distinct, sizeof(std::int64_t));
    auto* const firsts = reinterpret_cast<std::int64_t*>(call_.firsts.data());
    final_codes_.resize(leaders_.size());
    each_share([&](const Share& share) {
      std::int64_t next = share.first_code;
      each_leader(share, [&](std::size_t entry, std::int64_t position) {
        final_codes_[entry] = static_cast<KeyCode>(next);
        firsts[next++] = position;
      });
    });
  }

  // The first share's codes are already final.
  void rewrite_codes() {
    each_share([this](const Share& share) {
      for (KeyCode& leader : std::span(leaders_).subspan(to_bits(share.first_entry), share.firsts.size()))
        leader = final_codes_[leader];
    });
    for_each_task(threads_, std::int64_t{threads_ - 1} * threads_, [this](int, std::int64_t task) {
      const std::int64_t share = 1 + (task / threads_);
      const std::int64_t end = start_of(share + 1);
      const std::int64_t length = divide_up(end - start_of(share), threads_);
      // With very many threads, the rounding leaves nothing for the last few.
      const std::int64_t begin = std::min(start_of(share) + (task % threads_ * length), end);
      const KeyCode* const final_codes = leaders_.data() + shares_[to_bits(share)].first_entry;
      for (KeyCode& code : std::span(codes_ + begin, codes_ + std::min(begin + length, end))) code = final_codes[code];
    });
  }

  const DictionaryEncodeCall& call_;
  Pool& pool_;
  std::span<const Key> keys_;
  KeyCode* codes_;
  int threads_;
  Pooled<Share> shares_;
  Pooled<KeyCode>
      leaders_; ///< For each entry, the first entry with an equal key (its leader), and in the end its code.
  Pooled<KeyCode> final_codes_;
};

template <class Key> void encode_keys(const DictionaryEncodeCall& call, Pool& pool, int requested_threads) {
  if (call.count < shortest_share) return encode_few<Key>(call, pool);
  const auto threads =
      static_cast<int>(std::min<std::int64_t>(call.count / shortest_share, usable_threads(requested_threads)));
  if (!encode_by_parts<Key>(call, pool, threads)) DictionaryEncoder<Key>(call, pool, threads).run();
}

} // namespace

void dictionary_encode_on_cpu(const DictionaryEncodeCall& call, Pool& pool, int requested_threads) {
  (size_of(call.type) == 4 ? encode_keys<std::uint32_t> : encode_keys<std::uint64_t>)(call, pool, requested_threads);
}

} // namespace espalier::detail
