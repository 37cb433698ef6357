// Times competing programs in alternation, so that a change in the machine's speed affects all of them equally.
#pragma once

#include "workload.hpp"

#include <optional>

/// In seconds.
struct Timing {
  double median = 0;
  double spread = 0; ///< Half the interquartile range.
};

Timing timing_of(std::vector<double> seconds);
double seconds_for(const Work& work);
/// Calls each of `sides` once per round. The order is shuffled every round, so that no program always finds the
/// processor's caches as one particular rival left them.
std::vector<Timing> interleave(const std::vector<Work>& sides, int rounds);

struct Comparison {
  Heading heading;
  Timing ours;
  std::optional<Timing> baseline;

  [[nodiscard]] double ratio() const { return ours.median / baseline->median; }
};

/// The header of a Markdown table of comparisons, and one row of that table.
std::string comparison_header();
std::string comparison_cells(const Comparison& row);
std::string milliseconds(Timing timing);
std::string ratio_text(double ratio);
/// The last three cells of a row: the ratio, with a note if it misses its target, and the two targets.
std::string ratio_cells(std::optional<double> ratio, Targets targets);
