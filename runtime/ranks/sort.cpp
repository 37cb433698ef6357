// A sample sort across ranks. Each rank sorts its own records, partitions them by splitters that are sampled from all
// ranks, and merges the sorted runs that it receives.
#include "cpu/library_kernels.hpp"
#include "ranks/all_to_all.hpp"
#include "ranks/runs.hpp"
#include "sort_keys.hpp"

#include <ranges>

namespace espalier::detail::ranks {
namespace {

// Parts then differ from their mean by about a sixteenth, up to 128 ranks.
constexpr std::int64_t samples_per_rank = 16;
constexpr std::int64_t most_samples = 2048;

Records sorted(const Context& context, SortCall call, const Records& records) {
  Records result = Records::blank(context.pool, call.traits, records.count);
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

/// How many of this rank's sorted records go to each rank.
std::vector<std::int64_t> shares_of(Group& group, Type type, const Records& own, const Cuts& cuts) {
  const auto sample_at = [&](std::int64_t k) {
    const Bits key = load_bits(type, own.keys.data(), k);
    const Bits word = detail::size_of(type) == 4 ? KeyOrder<std::uint32_t>(type).word(static_cast<std::uint32_t>(key))
                                                 : KeyOrder<Bits>(type).word(key);
    return Sample{.key = word, .position = cuts[group.rank()].begin + k};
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

} // namespace

void sample_sort(const AllToAll& job) {
  const Context& context = job.context;
  const SortCall call = SortCall::of(job.call);
  const form::Sort traits = call.traits;
  const Cuts cuts = job.division.elements_of(0);
  const Range own = cuts[context.group.rank()];
  Records records{.keys = job.part(0, cuts), .payload = {}, .count = own.size()};
  if (traits.payload_bytes != 0 && !traits.positions) records.payload = job.part(1, cuts);
  records = sorted(context, call, records);
  for (std::int64_t& position : span_of<std::int64_t>(records.payload, traits.positions ? own.size() : 0))
    position += own.begin;

  const Shuffle shuffle(context, shares_of(context.group, traits.type, records, cuts));
  records.count = shuffle.received();
  records.keys = shuffle.forth(records.keys, detail::size_of(traits.type));
  if (traits.payload_bytes != 0) records.payload = shuffle.forth(records.payload, traits.payload_bytes);
  records = merged(context, traits, std::move(records), shuffle.senders());
  const Cuts arrived = context.group.cuts_for(records.count);
  job.give(0, arrived, records.keys);
  if (traits.payload_bytes != 0) job.give(1, arrived, records.payload);
}

} // namespace espalier::detail::ranks
