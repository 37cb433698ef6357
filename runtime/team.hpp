// How the threads of one OpenMP region pass jobs to each other and wait, without a barrier.
#pragma once

#include "threads.hpp"

#include <atomic>
#include <chrono>

namespace espalier::detail {

using TeamClock = std::chrono::steady_clock;

/// Paces one wait for another thread.
class Spinner {
public:
  /// Spins at first, and later yields the core, which the awaited thread may need.
  void pause();
  [[nodiscard]] TeamClock::duration waited() const { return waited_; }

private:
  unsigned pauses_ = 0;
  TeamClock::time_point start_;
  TeamClock::duration waited_{};
};

/// Waits for a thread that has claimed a piece of the same job.
template <class Condition> void wait_until(const Condition& holds) {
  for (Spinner spinner; !holds();) spinner.pause();
}

/// Runs pieces of a job on a thread other than the caller, until none is left. Gives the time that this took.
TeamClock::duration help_with(const Job& job, int thread);

/// A leader posts one job after another, and helpers join those that are still open when they look.
class Team {
public:
  /// An idle helper spins for `patience`, and then sleeps until the next job.
  explicit Team(TeamClock::duration patience) : patience_(patience) {}

  /// Called by the leader, which works on the job too, and then waits for the helpers that have joined it.
  void run(int threads, const Job& job);
  void dismiss();
  /// The time that the leader has waited for helpers.
  [[nodiscard]] TeamClock::duration waited() const { return waited_; }

  /// Called by each helper. Returns when the team is dismissed, and gives the time that the helper has worked.
  TeamClock::duration serve(int thread);

private:
  static constexpr std::uint32_t open = 1, one_helper = 2;

  void post();
  std::uint32_t await_post(std::uint32_t seen) const;

  alignas(64) std::atomic<std::uint32_t> posts_ = 0;
  std::atomic<std::uint32_t> door_ = 0; ///< Whether the job is `open`, plus `one_helper` for each that is inside.
  std::atomic<bool> is_dismissed_ = false;
  // The leader writes these two while the door is closed, and a helper reads them only if it has found the door open.
  const Job* job_ = nullptr;
  int threads_ = 0;
  TeamClock::duration patience_;
  alignas(64) TeamClock::duration waited_{};
};

} // namespace espalier::detail
