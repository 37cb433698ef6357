// Measurements as Markdown, in the manual.
#pragma once

#include "measure.hpp"

struct Results {
  double copy_bandwidth = 0;
  int rounds = 0;
  std::vector<Measurement> workloads;
  std::vector<Comparison> startup;
};

std::string markdown(const Results& results);

/// Replaces the figures in `performance.md`, and writes its charts beside it.
void write_figures(const Results& results, const std::string& folder);
