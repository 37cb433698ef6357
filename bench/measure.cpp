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
  const std::optional<Program> unfused = workload.runs_unfused ? std::optional(trial.compile(plain)) : std::nullopt;
  fused.check();
  if (unfused) unfused->check();

  Measurement result;
  result.heading = workload.heading;
  result.cold_compile = fusing.stats().compile_seconds;
  result.warm_compile = seconds_for([&] { trial.compile(fusing); });
  if (rounds > 1) {
    settle(fused.run, fusing);
    if (unfused) settle(unfused->run, plain);
    fused.check();
  }
  const bool is_against_peer = std::ranges::count(peer_names, workload.heading.baseline) > 0;
  const std::size_t baselines = is_against_peer ? 0 : trial.baselines.size();
  std::vector<Work> sides{fused.run};
  if (unfused) sides.push_back(unfused->run);
  std::copy_n(trial.baselines.begin(), baselines, std::back_inserter(sides));
  const std::vector<Timing> timings = interleave(sides, rounds);
  result.ours = timings[0];
  if (unfused) result.unfused = timings[1];
  result.baseline =
      baselines > 0 ? std::ranges::min(std::span(timings).last(baselines), {}, &Timing::median) : result.unfused;
  result.bytes_per_second = static_cast<double>(trial.bytes) / result.ours.median;
  result.peak_bytes = fusing.stats().peak_bytes;
  result.unfused_peak_bytes = plain.stats().peak_bytes;
  if (peers && !workload.for_peers.empty()) result.peers = time_peers(workload.for_peers, fused);
  if (is_against_peer)
    result.baseline = peers ? std::optional(result.peers.at(workload.heading.baseline)) : std::nullopt;
  return result;
}

void check_results(const Workload& workload) {
  const Trial trial = workload.prepare();
  for (const bool fuse : {true, false}) {
    if (fuse || workload.runs_unfused)
      trial.compile(es::Engine({.fuse = fuse, .specialize = workload.specialize, .disk_cache = false})).check();
  }
}

std::string plan_and_profile(const Workload& workload) {
  const Trial trial = workload.prepare();
  const es::Engine engine({.specialize = workload.specialize, .disk_cache = false, .profile = true});
  const Program program = trial.compile(engine);
  const std::string plan = program.explain().text();
  program.run();
  engine.wait_idle();
  engine.reset_profile();
  program.run();
  return plan + engine.profile().text();
}

double copy_bandwidth(std::size_t doubles, int rounds) {
  const Data<double> from(doubles);
  const Data<double> to(doubles);
  const Timing timing = interleave({[&] { timed_baselines().copy(from, to); }}, rounds)[0];
  return static_cast<double>(2 * from.size_bytes()) / timing.median;
}
