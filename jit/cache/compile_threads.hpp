// The threads that compile in the background, which all engines of a process share, and what makes `fork` and `exit`
// safe beside a compilation.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

namespace espalier::detail {

/// The seconds spent in the code that a job would replace. They keep growing while the job waits.
using Heat = std::atomic<double>;

struct CompileJob {
  const void* owner = nullptr;
  std::weak_ptr<const Heat> heat; ///< The job is dropped if this expires first.
  std::function<void()> work;     ///< Must not throw.
};

/// Queues a job. The job with the most heat runs first. Threads start while jobs are waiting, up to one for each core,
/// and end when none is left.
void compile_in_background(CompileJob job);
/// A forked child has its parent's jobs, but no thread for them until it submits, waits, or calls this.
void resume_jobs();
/// Returns when `owner` has no job left.
void wait_for_jobs(const void* owner);
/// The same, but drops those that have not begun.
void cancel_jobs(const void* owner);

/// While one lives, a `fork` on another thread waits, because its child would inherit locks that nobody releases.
/// Make it before taking any lock that is held while compiling.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

} // namespace espalier::detail
