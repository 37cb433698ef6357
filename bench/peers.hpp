// Times a workload in the peers, the other libraries that we compare with. peers/measure.py runs them in a child
// process.
#pragma once

#include "timing.hpp"

#include <map>

inline constexpr std::array peer_names{"Eigen", "TBB", "NumPy", "Numba", "JAX", "Dr.Jit", "Halide", "Awkward"};

/// Returns the time of each peer that implements the workload. Throws if a peer's result differs from that of `ours`.
std::map<std::string, Timing> time_peers(const std::string& workload, const Program& ours);
