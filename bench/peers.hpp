// Hands a workload's data to other libraries, which run it in a process of their own. See peers/measure.py.
#pragma once

#include "timing.hpp"

#include <map>

inline constexpr std::array peer_names{"Eigen", "TBB", "NumPy", "Numba", "JAX", "Dr.Jit", "Halide"};

/// By name, those that can express the workload. Raises if one of them gives another result than `ours`.
std::map<std::string, Timing> time_peers(const std::string& workload, const Program& ours);
