// The rows whose baselines run in processes of their own.
#pragma once

#include "measure.hpp"

struct SeparateRow {
  Heading heading;
  std::function<Comparison(const Heading&)> measure;
};

// With `peers`, `python3` must have JAX and Halide.

/// What a user waits for before the first result. Each sample is a new process.
std::vector<SeparateRow> startup_costs(bool peers);
SeparateRow blur_against_halide(bool peers);
