// Measures one workload on the CPU.
#pragma once

#include "peers.hpp"

struct Measurement : Comparison {
  std::optional<Timing> unfused;
  double cold_compile = 0, warm_compile = 0; ///< In seconds.
  double bytes_per_second = 0;               ///< 0 unless the workload is limited by memory bandwidth.
  std::size_t peak_bytes = 0, unfused_peak_bytes = 0;
  std::map<std::string, Timing> peers;

  [[nodiscard]] double ratio_to(const std::string& peer) const { return ours.median / peers.at(peer).median; }
  [[nodiscard]] std::optional<std::string> fastest_peer() const;
};

/// Repeats `work` until the engine has specialized its kernels.
void settle(const Work& work, const es::Engine& engine);

/// Checks the results of the fused and unfused programs, and then times `rounds` calls of them and of the baselines.
Measurement measure(const Workload& workload, int rounds, bool peers);

/// Checks the results of the fused and unfused programs, and times nothing.
void check_results(const Workload& workload);

/// The plan of the fused program, and the profile of its second call.
std::string plan_and_profile(const Workload& workload);

/// The bytes per second that a plain parallel copy reads and writes.
double copy_bandwidth(std::size_t doubles, int rounds);
