// Runs a program fused and unfused, and compares the costs and the results.
#include "engine/engine_state.hpp"
#include "floating_mode.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

namespace espalier {
namespace detail {
namespace {

// A kernel is specialized only after a few launches with the same values.
constexpr int warm_up_runs = 3;
constexpr std::size_t fewest_timed_runs = 3, most_timed_runs = 15;
constexpr std::chrono::milliseconds enough_timing{500};

bool is_scalar_result(const Column& column) { return column.shape.empty() && column.buffer.bytes() == 0; }

Bits result_element(const Table& results, std::size_t field, std::int64_t position) {
  const Column& column = results.columns()[field];
  return is_scalar_result(column) ? column.bits : results.get(field, position);
}

/// Regrouping a sum changes it by a share of its terms, and not of its own value. So the tolerance is relative to the
/// largest finite element of the whole result, and leaves half of the digits to rounding.
template <class T>
void compare_floating(const Table& fused, const Table& unfused, std::size_t field, FusionComparison& comparison) {
  double magnitude = 0;
  double difference = 0;
  for (std::int64_t k = 0, size = fused.columns()[field].size(); k < size; ++k) {
    const double a = from_bits<T>(result_element(fused, field, k));
    const double b = from_bits<T>(result_element(unfused, field, k));
    if (std::isfinite(a) && std::isfinite(b)) {
      magnitude = std::max({magnitude, std::abs(a), std::abs(b)});
      difference = std::max(difference, std::abs(a - b));
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      difference = std::numeric_limits<double>::infinity();
    }
  }
  comparison.largest_difference = std::max(comparison.largest_difference, difference);
  comparison.agree &= difference <= std::sqrt(double{std::numeric_limits<T>::epsilon()}) * magnitude;
}

void compare_results(const Table& fused, const Table& unfused, FusionComparison& comparison) {
  for (std::size_t field = 0; field < fused.columns().size(); ++field) {
    const Column& column = fused.columns()[field];
    if (column.shape != unfused.columns()[field].shape) {
      comparison.agree = false;
    } else if (column.type == Type::f32) {
      compare_floating<float>(fused, unfused, field, comparison);
    } else if (column.type == Type::f64) {
      compare_floating<double>(fused, unfused, field, comparison);
    } else {
      for (std::int64_t k = 0, size = column.size(); k < size; ++k)
        comparison.agree &= result_element(fused, field, k) == result_element(unfused, field, k);
    }
  }
}

/// A side starts with no caches, so that its figures do not depend on what ran before, and it leaves none behind.
Options options_of_side(Options options, bool fuse) {
  options.fuse = fuse;
  options.disk_cache = false;
  options.specialize_after = 0;
  options.profile = true;
  return options;
}

/// Makes the first run of a new engine, and records all that it costs except the time. Profiling slows each launch, so
/// it is off afterward.
Table run_and_count(EngineState& engine, const Fields& outputs, FusionComparison::Side& side) {
  try {
    Table results = engine.run(outputs);
    for (const KernelProfile& kernel : engine.profiler.totals().kernels) side.bytes_moved += kernel.bytes;
    side.launches = engine.resources.launches;
    side.peak_bytes = engine.resources.pool->peak_bytes();
    engine.options.profile = false;
    return results;
  } catch (const MemoryError& error) {
    if (engine.options.fuse) throw;
    throw MemoryError(fmt::format(
        "compare_fusion: only the fused program fits in memory, so compare on smaller arrays: {}", error.what()));
  }
}

void time_in_turns(EngineState& fused, EngineState& unfused, const Fields& outputs, FusionComparison& comparison) {
  using Clock = std::chrono::steady_clock;
  const auto seconds_of_run = [&](EngineState& engine) {
    const Clock::time_point start = Clock::now();
    engine.run(outputs);
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  std::vector<double> fused_seconds;
  std::vector<double> unfused_seconds;
  const Clock::time_point end = Clock::now() + enough_timing;
  while (fused_seconds.size() < (Clock::now() < end ? most_timed_runs : fewest_timed_runs)) {
    fused_seconds.push_back(seconds_of_run(fused));
    unfused_seconds.push_back(seconds_of_run(unfused));
  }
  std::ranges::sort(fused_seconds);
  std::ranges::sort(unfused_seconds);
  comparison.fused.seconds = fused_seconds[fused_seconds.size() / 2];
  comparison.unfused.seconds = unfused_seconds[unfused_seconds.size() / 2];
}

} // namespace
} // namespace detail

FusionComparison Engine::compare_outputs(const detail::Fields& outputs) const {
  const detail::DefaultFloatingMode mode;
  if (options().ranks) {
    throw DistributionError(
        "compare_fusion: each rank would time and check only its own part; compare on an engine without ranks");
  }
  const Engine fused(detail::options_of_side(options(), true));
  const Engine unfused(detail::options_of_side(options(), false));
  FusionComparison comparison;
  comparison.fused.kernels = fused.explain_outputs(outputs).kernels();
  comparison.unfused.kernels = unfused.explain_outputs(outputs).kernels();
  {
    // The fused program goes first, so that an error in both is reported as `run` would report it.
    const detail::Table results = detail::run_and_count(*fused.state_, outputs, comparison.fused);
    detail::compare_results(results, detail::run_and_count(*unfused.state_, outputs, comparison.unfused), comparison);
  }
  for (const Engine* side : {&fused, &unfused}) {
    for (int run = 0; run < detail::warm_up_runs; ++run) side->state_->run(outputs);
    side->wait_idle();
  }
  detail::time_in_turns(*fused.state_, *unfused.state_, outputs, comparison);
  return comparison;
}

std::string FusionComparison::text() const {
  const detail::DefaultFloatingMode mode;
  const auto row = [](const char* name, const Side& side) {
    return fmt::format("{:7} {:10.3f} {:8} {:9} {:11.3f} {:11.3f}\n", name, 1e3 * side.seconds, side.kernels,
                       side.launches, static_cast<double>(side.bytes_moved) / 1e6,
                       static_cast<double>(side.peak_bytes) / 1e6);
  };
  const std::string by =
      largest_difference > 0 ? fmt::format("; floating-point values differ by at most {:.2g}", largest_difference) : "";
  return fmt::format(
      "{:7} {:>10} {:>8} {:>9} {:>11} {:>11}\n{}{}Fused, the program is {:.2f} times as fast. The results {}{}.\n", "",
      "ms", "kernels", "launches", "MB moved", "peak MB", row("fused", fused), row("unfused", unfused), speedup(),
      agree ? "agree" : "do not agree", by);
}

} // namespace espalier
