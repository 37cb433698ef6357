// Times work, interleaved, so that a change in the machine's speed reaches all sides alike.
#pragma once

#include "workload.hpp"

#include <optional>

/// In seconds.
struct Timing {
  double median = 0;
  double spread = 0; ///< Half the distance between the quartiles.
};

Timing timing_of(std::vector<double> seconds);
double seconds_for(const Work& work);
/// Each round has another order, so that no side always inherits the same cache from the one before it.
std::vector<Timing> interleave(const std::vector<Work>& sides, int rounds);

struct Comparison {
  Heading heading;
  Timing ours;
  std::optional<Timing> baseline;

  [[nodiscard]] double ratio() const { return ours.median / baseline->median; }
};

/// A Markdown table's first two lines, and one of its rows.
std::string comparison_header();
std::string comparison_cells(const Comparison& row);
std::string milliseconds(Timing timing);
