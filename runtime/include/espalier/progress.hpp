// How a long run reports on itself, and is canceled.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace espalier {

/// The progress of the outermost loop that is running.
struct Progress {
  std::int64_t steps = 0;
  std::optional<std::int64_t> limit; ///< The most steps that it will take, if that is known.
};

/// Returns false to cancel the run, which then raises `CanceledError`.
using ProgressCallback = std::function<bool(const Progress&)>;

namespace detail {
void report_progress(const ProgressCallback& callback, const Progress& progress);
} // namespace detail

} // namespace espalier
