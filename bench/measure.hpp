// Measures one workload on the CPU.
#pragma once

#include "peers.hpp"

struct Measurement : Comparison {
  Timing unfused;
  double cold_compile = 0, warm_compile = 0;
  double bytes_per_second = 0; ///< 0 unless memory bounds the speed.
  std::size_t peak_bytes = 0, unfused_peak_bytes = 0;
  std::map<std::string, Timing> peers;
};

/// Repeats `work` until its specialized code is in place.
void settle(const Work& work, const es::Engine& engine);

/// Checks the fused and the unfused result, and then times `rounds` calls of each side.
Measurement measure(const Workload& workload, int rounds, bool peers);

/// Bytes read and written per second by a plain parallel loop.
double copy_bandwidth(std::size_t doubles, int rounds);
