#include "measure.hpp"

#include "baselines.hpp"
#include "data.hpp"

#include <chrono>
#include <numeric>

namespace {

/// Each round has another order, so that no side always inherits the same cache from the one before it.
std::vector<Timing> interleave(const std::vector<Work>& sides, int rounds) {
  std::vector<std::vector<double>> samples(sides.size());
  std::vector<std::size_t> order(sides.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (const Work& side : sides) side();
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const std::size_t side : order) samples[side].push_back(seconds_for(sides[side]));
  }
  std::vector<Timing> timings(sides.size());
  std::ranges::transform(samples, timings.begin(), timing_of);
  return timings;
}

} // namespace

double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Timing timing_of(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const std::size_t count = seconds.size();
  return {.median = seconds[count / 2], .spread = (seconds[count * 3 / 4] - seconds[count / 4]) / 2};
}

Measurement measure(const Workload& workload, int rounds) {
  const Trial trial = workload.prepare();
  const es::Engine fusing({.disk_cache = false});
  const es::Engine plain({.fuse = false, .disk_cache = false});
  const Program fused = trial.compile(fusing);
  const Program unfused = trial.compile(plain);
  fused.check();
  unfused.check();

  Measurement result;
  result.heading = workload.heading;
  result.cold_compile = fusing.stats().compile_seconds;
  result.warm_compile = seconds_for([&] { trial.compile(fusing); });
  std::vector<Work> sides{fused.run, unfused.run};
  sides.insert(sides.end(), trial.baselines.begin(), trial.baselines.end());
  const std::vector<Timing> timings = interleave(sides, rounds);
  result.ours = timings[0];
  result.unfused = timings[1];
  result.baseline = std::ranges::min(std::span(timings).subspan(trial.baselines.empty() ? 1 : 2), {}, &Timing::median);
  result.bytes_per_second = static_cast<double>(trial.bytes) / result.ours.median;
  result.peak_bytes = fusing.stats().peak_bytes;
  result.unfused_peak_bytes = plain.stats().peak_bytes;
  return result;
}

double copy_bandwidth(std::size_t doubles, int rounds) {
  const Data<double> from(doubles);
  const Data<double> to(doubles);
  const Timing timing = interleave({[&] { timed_baselines().copy(from, to); }}, rounds)[0];
  return static_cast<double>(2 * from.size_bytes()) / timing.median;
}
