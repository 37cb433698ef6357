#include "measure.hpp"

#include "baselines.hpp"
#include "data.hpp"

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
