// The rows whose baselines run in processes of their own.
#pragma once

#include "measure.hpp"

struct SeparateRow {
  Heading heading;
  std::function<Comparison(const Heading&)> measure;
};

// With `peers`, `python3` must have JAX, Halide and Numba.

/// What a user waits for besides the kernels: a build, a first result, and a call.
std::vector<SeparateRow> startup_costs(bool peers);
SeparateRow blur_against_halide(bool peers);
/// Empty in a build without MPI.
std::vector<SeparateRow> ranks_against_threads();
