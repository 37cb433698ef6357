#include "timing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

std::vector<Timing> interleave(const std::vector<Work>& sides, int rounds) {
  std::vector<std::vector<double>> samples(sides.size());
  std::vector<std::size_t> order(sides.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (const Work& side : sides) side();
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const std::size_t side : order) samples[side].push_back(seconds_for(sides[side]));
  }
  std::vector<Timing> timings(sides.size());
  std::ranges::transform(samples, timings.begin(), timing_of);
  return timings;
}

double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Timing timing_of(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const std::size_t count = seconds.size();
  return {.median = seconds[count / 2], .spread = (seconds[count * 3 / 4] - seconds[count / 4]) / 2};
}

std::string milliseconds(Timing timing) {
  const int digits = timing.median < 1e-5 ? 6 : timing.median < 1e-3 ? 3 : timing.median < 0.1 ? 2 : 0;
  return fmt::format("{:.{}f} ± {:.{}f}", timing.median * 1e3, digits, timing.spread * 1e3, digits);
}

std::string ratio_text(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 0.05 ? 3 : 2); }

std::string comparison_cells(const Comparison& row) {
  const Heading& heading = row.heading;
  const auto target = [](double ratio) { return ratio > 0 ? fmt::format("{}", ratio) : ""; };
  const std::string theirs = !row.baseline
                                 ? "not run | "
                                 : fmt::format("{} | **{}**{}", milliseconds(*row.baseline), ratio_text(row.ratio()),
                                               heading.must > 0 && row.ratio() > heading.must ? " (missed)" : "");
  return fmt::format("| {} | {} | {} | {} | {} | {} |\n", heading.name, heading.baseline, milliseconds(row.ours),
                     theirs, target(heading.must), target(heading.aim));
}

std::string comparison_header() {
  return "| Workload | Baseline | Ours, ms | Baseline, ms | Ratio | Must | Aim |\n|---|---|--:|--:|--:|--:|--:|\n";
}
