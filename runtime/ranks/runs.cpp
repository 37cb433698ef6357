#include "ranks/runs.hpp"

#include "ranks/elements.hpp"
#include "sort_keys.hpp"

namespace espalier::detail::ranks {
namespace {

/// Two runs that lie end to end. `Payload` is `void` if there is none.
template <class Key, class Payload> struct RunPair {
  const Records &from, &to;
  KeyOrder<Key> order;
  std::int64_t begin, middle, end;

  [[nodiscard]] bool is_before(const Key* keys, std::int64_t later, std::int64_t earlier) const {
    return order.word(keys[later]) < order.word(keys[earlier]);
  }

  /// How far the merge has advanced in the first run when its result has reached `place` (a merge path search).
  [[nodiscard]] std::int64_t first_run_at(std::int64_t place) const {
    const auto* const keys = reinterpret_cast<const Key*>(from.keys.data());
    std::int64_t low = std::max(begin, place - (end - middle));
    for (std::int64_t high = std::min(middle, place); low < high;) {
      const std::int64_t k = low + ((high - low) / 2);
      is_before(keys, middle + place - k - 1, k) ? high = k : low = k + 1;
    }
    return low;
  }

  // Which run is next cannot be predicted, so the loop does not branch on that.
  void merge(Range places) const {
    const auto* const keys = reinterpret_cast<const Key*>(from.keys.data());
    auto* const merged_keys = reinterpret_cast<Key*>(to.keys.data());
    const auto* const payload = reinterpret_cast<const Payload*>(from.payload.data());
    auto* const merged_payload = reinterpret_cast<Payload*>(to.payload.data());
    std::int64_t place = places.begin;
    const auto take = [&](std::int64_t k) {
      if constexpr (!std::is_void_v<Payload>) merged_payload[place] = payload[k];
      merged_keys[place++] = keys[k];
    };
    std::int64_t a = first_run_at(places.begin);
    std::int64_t b = middle + places.begin - a;
    const std::int64_t a_end = first_run_at(places.end);
    const std::int64_t b_end = middle + places.end - a_end;
    while (a < a_end && b < b_end) {
      const std::int64_t takes_b = is_before(keys, b, a) ? 1 : 0;
      take(a + ((b - a) & -takes_b));
      b += takes_b;
      a += 1 - takes_b;
    }
    while (a < a_end) take(a++);
    while (b < b_end) take(b++);
  }
};

} // namespace

Records Records::blank(Pool& pool, const form::Sort& traits, std::int64_t count) {
  return {.keys = pool.allocate(count, to_bits(detail::size_of(traits.type))),
          .payload = pool.allocate(count, to_bits(traits.payload_bytes)),
          .count = count};
}

Records merged(const Context& context, const form::Sort& traits, Records records, const Cuts& runs) {
  if (runs.ranks() == 1) return records;
  Records other = Records::blank(context.pool, traits, records.count);
  const auto start_of = [&](int run) { return runs.places()[to_bits(std::min(run, runs.ranks()))]; };
  for (int width = 1; width < runs.ranks(); width *= 2, std::swap(records, other)) {
    for (int run = 0; run < runs.ranks(); run += 2 * width) {
      const auto merge_keys = [&]<class Key>(Key) {
        const KeyOrder<Key> order(traits.type);
        const auto merge = [&]<class Payload>(Payload*) {
          const RunPair<Key, Payload> pair{
              records, other, order, start_of(run), start_of(run + width), start_of(run + (2 * width))};
          in_parts(context, {pair.begin, pair.end}, [&](Range places) { pair.merge(places); });
        };
        if (traits.payload_bytes == 0) return merge(static_cast<void*>(nullptr));
        with_word(traits.payload_bytes, [&](auto word) { merge(&word); });
      };
      detail::size_of(traits.type) == 4 ? merge_keys(std::uint32_t{}) : merge_keys(std::uint64_t{});
    }
  }
  return records;
}

} // namespace espalier::detail::ranks
