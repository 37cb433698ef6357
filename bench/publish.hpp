// Formats measurements as Markdown, and writes them into the manual.
#pragma once

#include "measure.hpp"

/// The geometric mean of a suite's ratios, or the worst of them.
struct Summary {
  std::string name;
  double ratio = 0;
  Targets targets;
};

/// Returns the mean and the worst. `rows` has a measurement for each workload of the suite, in order.
std::vector<Summary> summarize(const Suite& suite, std::span<const Measurement> rows);

struct Results {
  double copy_bandwidth = 0; ///< In bytes per second.
  int rounds = 0;
  std::vector<Measurement> workloads;
  std::vector<Comparison> separate; ///< The rows that run in processes of their own. See startup.hpp.
  std::vector<Summary> summaries;
};

/// The full tables, for printing on the terminal.
std::string markdown(const Results& results);

/// Replaces the generated sections of `performance.md` and `benchmarks.md` in `folder`, and redraws their charts.
void write_figures(const Results& results, const std::string& folder);
