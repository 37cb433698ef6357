// How long each step of a loop takes while specialized code arrives.
#pragma once

#include <array>
#include <string>
#include <vector>

struct Arrival {
  static constexpr std::array names{"off", "cold", "warm"};

  std::string title;
  /// For each of `names`. The first step includes all that comes before it.
  std::array<std::vector<double>, names.size()> seconds;
};

std::vector<Arrival> measure_arrivals();
