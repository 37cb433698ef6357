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

std::string ratio_cells(std::optional<double> ratio, Targets targets) {
  const auto target = [](double limit) { return limit > 0 ? fmt::format("{}", limit) : ""; };
  const char* note = targets.must > 0 && ratio > targets.must ? " (missed)" : "";
  return fmt::format("{} | {} | {}", ratio ? fmt::format("**{}**{}", ratio_text(*ratio), note) : "",
                     target(targets.must), target(targets.aim));
}

std::string comparison_cells(const Comparison& row) {
  const Heading& heading = row.heading;
  return fmt::format(
      "| {} | {} | {} | {} | {} |\n", heading.name, heading.baseline, milliseconds(row.ours),
      row.baseline ? milliseconds(*row.baseline) : "not run",
      ratio_cells(row.baseline ? std::optional(row.ratio()) : std::nullopt, {heading.must, heading.aim}));
}

std::string comparison_header() {
  return "| Workload | Baseline | Ours, ms | Baseline, ms | Ratio | Must | Aim |\n|---|---|--:|--:|--:|--:|--:|\n";
}
