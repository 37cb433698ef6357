// Collects the failures of one launch on the CPU. Only that of the earliest task is kept, so the error does not depend
// on the timing of the threads.
#pragma once

#include "../backend.hpp"

#include <exception>
#include <limits>

namespace espalier::detail {

class FailureLog {
public:
  void record(std::int64_t task, std::span<const Bits> words) {
    const std::scoped_lock lock(mutex_);
    if (task >= task_) return;
    failure_.words.assign(words.begin(), words.end());
    exception_ = nullptr;
    task_ = task;
  }

  /// Records an exception of the runtime, which cannot unwind through a kernel.
  void record(std::int64_t task, std::exception_ptr exception) {
    const std::scoped_lock lock(mutex_);
    if (task >= task_) return;
    exception_ = std::move(exception);
    task_ = task;
  }

  /// Whether a task below `end` has failed.
  [[nodiscard]] bool has_failed_before(std::int64_t end) const { return task_.load(std::memory_order_relaxed) < end; }

  void throw_if_failed(std::int64_t tasks_per_stage = no_task) {
    if (!has_failed_before(no_task)) return;
    if (exception_) std::rethrow_exception(exception_);
    failure_.stages_begun = task_ / tasks_per_stage;
    throw std::move(failure_);
  }

private:
  static constexpr std::int64_t no_task = std::numeric_limits<std::int64_t>::max();

  alignas(64) std::atomic<std::int64_t> task_ = no_task;
  std::mutex mutex_;
  Failure failure_;
  std::exception_ptr exception_;
};

/// What `frame::worker` points to.
struct RunningTask {
  FailureLog* log = nullptr;
  std::int64_t task = 0;
  std::vector<Buffer> chunks = {}; ///< See `espalier_next_chunk`.

  [[nodiscard]] bool must_stop() const { return log->has_failed_before(task + 1); }
};

} // namespace espalier::detail
