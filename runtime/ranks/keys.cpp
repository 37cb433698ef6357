// Sorting and classifying across ranks, with the routines of one process around an exchange.
#include "cpu/routines.hpp"
#include "ranks/routine.hpp"
#include "ranks/runs.hpp"

#include <ranges>

namespace espalier::detail::ranks {
namespace {

// Parts then differ from their mean by about a sixteenth, up to 128 ranks.
constexpr std::int64_t samples_per_rank = 16;
constexpr std::int64_t most_samples = 2048;

Records sorted(const Context& context, SortCall call, const Records& records) {
  Records result{.keys = context.pool.allocate(records.count, to_bits(detail::size_of(call.traits.type))),
                 .payload = context.pool.allocate(records.count, to_bits(call.traits.payload_bytes)),
                 .count = records.count};
  call.count = records.count;
  call.keys = records.keys.address();
  call.payload = records.payload.address();
  call.sorted_keys = result.keys.address();
  call.sorted_payload = result.payload.address();
  sort_on_cpu(call, context.pool, context.threads);
  return result;
}

/// Equal keys are told apart by where they are, which keeps the sort stable and the parts even.
struct Sample {
  Bits key = 0;
  std::int64_t position = 0; ///< Among all ranks' sorted records.
  std::int64_t weight = 0;   ///< The records that it stands for.
  auto operator<=>(const Sample&) const = default;
};

/// How many of this rank's sorted records go to each.
std::vector<std::int64_t> shares_of(Group& group, Type type, const Records& own, const Cuts& cuts) {
  const auto sample_at = [&](std::int64_t k) {
    const Bits key = load_bits(type, own.keys.data(), k);
    return Sample{.key = is_signed(type) ? key ^ (Bits{1} << 63U) : key, .position = cuts[group.rank()].begin + k};
  };
  const Cuts runs = Cuts::even(own.count, static_cast<int>(std::min(samples_per_rank * group.size(), most_samples)));
  std::vector<Sample> samples(to_bits(runs.ranks()));
  for (int run = 0; run < runs.ranks() && !runs[run].empty(); ++run)
    (samples[to_bits(run)] = sample_at(runs[run].begin + (runs[run].size() / 2))).weight = runs[run].size();
  samples = group.gather<Sample>(samples);
  std::ranges::sort(samples);
  const Cuts wanted = Cuts::even(cuts.total(), group.size());
  const auto positions = std::views::iota(std::int64_t{0}, own.count);
  std::vector<std::int64_t> counts;
  auto splitter = samples.begin();
  for (std::int64_t passed = 0, dealt = 0; std::ssize(counts) < group.size(); dealt += counts.back()) {
    while (splitter != samples.end() && passed < wanted[static_cast<int>(counts.size())].end)
      passed += splitter++->weight;
    const auto end =
        splitter == samples.end() ? positions.end() : std::ranges::lower_bound(positions, *splitter, {}, sample_at);
    counts.push_back(static_cast<std::int64_t>(end - positions.begin()) - dealt);
  }
  return counts;
}

Deal deal_by_hash(const Context& context, Type type, const Buffer& keys, std::int64_t count) {
  Buffer receivers = context.pool.allocate(count, sizeof(std::int64_t));
  for (std::int64_t k = 0; std::int64_t& receiver : span_of<std::int64_t>(receivers, count)) {
    const Bits key = load_bits(type, keys.data(), k++);
    receiver = static_cast<std::int64_t>((((key ^ (key >> 32U)) * hash_factor) >> 32U) % to_bits(context.group.size()));
  }
  return {context, std::move(receivers), count};
}

} // namespace

Classes classified(const Context& context, Type type, const Buffer& keys, std::int64_t count) {
  Classes classes{.numbers = context.pool.allocate(count, sizeof(std::uint32_t)),
                  .firsts = context.pool.allocate(0, 1)};
  classify_on_cpu({.type = type,
                   .count = count,
                   .keys = keys.address(),
                   .numbers = classes.numbers.address(),
                   .classes = reinterpret_cast<std::uintptr_t>(&classes.count),
                   .firsts = classes.firsts},
                  context.pool, context.threads);
  return classes;
}

void sample_sort(const Routine& routine) {
  const Context& context = routine.context;
  const SortCall call(routine.call);
  const KeyTraits traits = call.traits;
  const Cuts cuts = routine.division.elements_of(0);
  const Range own = cuts[context.group.rank()];
  Records records{.keys = routine.part(0, cuts), .payload = {}, .count = own.size()};
  if (traits.payload_bytes != 0 && !traits.positions) records.payload = routine.part(1, cuts);
  records = sorted(context, call, records);
  for (std::int64_t& position : span_of<std::int64_t>(records.payload, traits.positions ? own.size() : 0))
    position += own.begin;

  const Shuffle shuffle(context, shares_of(context.group, traits.type, records, cuts));
  records.count = shuffle.received();
  records.keys = shuffle.forth(records.keys, detail::size_of(traits.type));
  if (traits.payload_bytes != 0) records.payload = shuffle.forth(records.payload, traits.payload_bytes);
  records = merged(context, traits, std::move(records), shuffle.senders());
  const Cuts arrived = context.group.cuts_for(records.count);
  routine.give(0, arrived, records.keys);
  if (traits.payload_bytes != 0) routine.give(1, arrived, records.payload);
}

// Each rank's distinct keys meet their equals at the rank that their hash names. The first to arrive there is from the
// lowest rank, which numbers it, and the number goes back by the same way to the others.
void classify_by_hash(const Routine& routine) {
  const Context& context = routine.context;
  const Type type = routine.call.kernel.traits.keys.type;
  const int size = detail::size_of(type);
  const Cuts cuts = routine.division.elements_of(0);
  const Range own = cuts[context.group.rank()];
  const Buffer keys = routine.part(0, cuts);
  const Classes here = classified(context, type, keys, own.size());
  const std::span firsts = span_of<std::int64_t>(here.firsts, here.count);
  const Buffer distinct = gathered(context, keys, size, firsts, {0, own.size()});
  const Deal deal = deal_by_hash(context, type, distinct, here.count);
  const Classes met = classified(context, type, deal.forth(distinct, size), deal.received());
  const std::span leaders = span_of<const std::int64_t>(met.firsts, met.count);

  const Buffer marks = context.pool.allocate(deal.received(), 1);
  std::ranges::fill(span_of<bool>(marks, deal.received()), false);
  for (const std::int64_t leader : leaders) span_of<bool>(marks, deal.received())[to_bits(leader)] = true;
  const Buffer leads = deal.back(marks, 1);
  const Cuts numbered = context.group.cuts_for(std::ranges::count(span_of<const bool>(leads, here.count), true));
  require_numberable(numbered.total());
  const Buffer proposed = context.pool.allocate(here.count, sizeof(std::uint32_t));
  for (std::size_t k = 0, kept = 0; k < firsts.size(); ++k) {
    span_of<std::uint32_t>(proposed, here.count)[k] =
        static_cast<std::uint32_t>(to_bits(numbered[context.group.rank()].begin) + kept);
    if (span_of<const bool>(leads, here.count)[k]) firsts[kept++] = own.begin + firsts[k];
  }

  const Buffer arrived = deal.forth(proposed, sizeof(std::uint32_t));
  for (std::uint32_t& number : span_of<std::uint32_t>(met.numbers, deal.received()))
    number = span_of<const std::uint32_t>(arrived, deal.received())[to_bits(leaders[number])];
  const Buffer settled = deal.back(met.numbers, sizeof(std::uint32_t));
  const std::span final_numbers = span_of<const std::uint32_t>(settled, here.count);
  for (std::uint32_t& number : span_of<std::uint32_t>(here.numbers, own.size())) number = final_numbers[number];
  routine.give(0, cuts, here.numbers);
  routine.give(1, numbered, here.firsts);
  routine.give_count(2, numbered.total());
}

} // namespace espalier::detail::ranks
