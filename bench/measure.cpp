#include "measure.hpp"

#include "baselines.hpp"
#include "data.hpp"

std::optional<std::string> Measurement::fastest_peer() const {
  if (peers.empty()) return std::nullopt;
  return std::ranges::min_element(peers, {}, [](const auto& peer) { return peer.second.median; })->first;
}

void settle(const Work& work, const es::Engine& engine) {
  for (int pass = 0; pass < 2; ++pass) {
    double seconds = 0;
    for (int calls = 0; calls < 3 || seconds < 0.1; ++calls) seconds += seconds_for(work);
    engine.wait_idle();
  }
}

Measurement measure(const Workload& workload, int rounds, bool peers) {
  const Trial trial = workload.prepare();
  const es::Engine fusing({.specialize = workload.specialize, .disk_cache = false});
  const es::Engine plain({.fuse = false, .specialize = workload.specialize, .disk_cache = false});
  const Program fused = trial.compile(fusing);
  const Program unfused = trial.compile(plain);
  fused.check();
  unfused.check();

  Measurement result;
  result.heading = workload.heading;
  result.cold_compile = fusing.stats().compile_seconds;
  result.warm_compile = seconds_for([&] { trial.compile(fusing); });
  if (rounds > 1) {
    settle(fused.run, fusing);
    settle(unfused.run, plain);
    fused.check();
  }
  std::vector<Work> sides{fused.run, unfused.run};
  sides.insert(sides.end(), trial.baselines.begin(), trial.baselines.end());
  const std::vector<Timing> timings = interleave(sides, rounds);
  result.ours = timings[0];
  result.unfused = timings[1];
  result.baseline = std::ranges::min(std::span(timings).subspan(trial.baselines.empty() ? 1 : 2), {}, &Timing::median);
  result.bytes_per_second = static_cast<double>(trial.bytes) / result.ours.median;
  result.peak_bytes = fusing.stats().peak_bytes;
  result.unfused_peak_bytes = plain.stats().peak_bytes;
  if (peers && !workload.for_peers.empty()) result.peers = time_peers(workload.for_peers, fused);
  return result;
}

double copy_bandwidth(std::size_t doubles, int rounds) {
  const Data<double> from(doubles);
  const Data<double> to(doubles);
  const Timing timing = interleave({[&] { timed_baselines().copy(from, to); }}, rounds)[0];
  return static_cast<double>(2 * from.size_bytes()) / timing.median;
}
