// What a user waits for before the first result. Each sample is a new process.
#pragma once

#include "measure.hpp"

struct StartupCost {
  Heading heading;
  std::function<Comparison(const Heading&)> measure;
};

/// With `peers`, `python3` must have JAX.
std::vector<StartupCost> startup_costs(bool peers);
