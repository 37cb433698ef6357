// The pictures of docs/performance.md, as SVG.
#pragma once

#include "adaptive.hpp"
#include "measure.hpp"

/// A bar per workload, as long as our time over the baseline's.
std::string ratio_chart(const std::vector<Measurement>& rows);
/// A panel per loop, with a line for each state of the cache.
std::string arrival_chart(const std::vector<Arrival>& arrivals);
