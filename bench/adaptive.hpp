// Times each step of a loop while the engine replaces its generic kernels by specialized ones.
#pragma once

#include <array>
#include <string>
#include <vector>

struct StepTimes {
  /// The three runs: with specialization off, with an empty disk cache, and with the cache that the cold run left.
  static constexpr std::array names{"off", "cold", "warm"};

  std::string title;
  /// The time of every step, for each of `names`. The first step includes compiling, or reading the disk cache.
  std::array<std::vector<double>, names.size()> seconds;
};

std::vector<StepTimes> measure_specialization();
