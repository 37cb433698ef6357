// Draws the charts of docs/performance.md as SVG.
#pragma once

#include "adaptive.hpp"
#include "measure.hpp"

/// Each workload gets a bar for our time divided by the baseline's, and another for the fastest peer if it has one.
std::string headline_chart(const std::vector<Measurement>& rows);
/// Each loop gets a panel, with a line for each of `StepTimes::names`.
std::string specialization_chart(const std::vector<StepTimes>& loops);
