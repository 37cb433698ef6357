#include "threads.hpp"

#include "cpu_quota.hpp"
#include "floating_mode.hpp"
#include "team.hpp"

#include <omp.h>
#include <pthread.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>
#include <vector>

namespace espalier::detail {
namespace {

// GCC's OpenMP hangs in the child of a process that has used it, so a child stays on its calling thread.
std::atomic<bool> in_forked_child = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });

/// Weighs the work that helpers have done for one caller against the time that it has waited for them.
class HelpBalance {
public:
  [[nodiscard]] bool allows_team() {
    is_in_debt_ = is_in_debt_ && TeamClock::now() < alone_until_;
    return !is_in_debt_;
  }

  /// Called by a helper. It reports in batches, because a shared counter would slow the end of each small region.
  void add_help(TeamClock::duration time) {
    constinit static thread_local TeamClock::duration unreported{};
    unreported += time;
    if (unreported >= smallest_report) reported_ += std::exchange(unreported, {}).count();
  }

  /// Called by the caller after a region. If it has waited for longer than it was helped, it works alone for a while.
  void add_wait(TeamClock::duration time) {
    const TeamClock::duration help(reported_ != 0 ? reported_.exchange(0) : 0);
    credit_ = std::min(credit_ + help - time, most_credit);
    if (credit_.count() >= 0) return;
    is_in_debt_ = true;
    alone_until_ = TeamClock::now() + std::min((fresh_credit - credit_) * time_alone_per_loss, longest_alone);
    credit_ = fresh_credit;
  }

private:
  // The credit lasts a few time slices, so that one late thread on a quiet machine changes nothing.
  static constexpr TeamClock::duration most_credit = std::chrono::milliseconds(20);
  static constexpr TeamClock::duration smallest_report = std::chrono::microseconds(200);
  // After a time alone, this credit lasts until the helpers have woken up and reported.
  static constexpr TeamClock::duration fresh_credit = 2 * smallest_report;
  // A caller works alone for 16 times as long as it has lost, so useless teams cost at most a sixteenth of its time.
  // The upper limit makes sure that a machine which is free again is soon used again.
  static constexpr int time_alone_per_loss = 16;
  static constexpr TeamClock::duration longest_alone = std::chrono::milliseconds(200);

  std::atomic<TeamClock::rep> reported_ = 0;
  TeamClock::duration credit_ = most_credit;
  TeamClock::time_point alone_until_;
  bool is_in_debt_ = false;
};

struct CallingThread {
  /// The team that this thread leads. It is null within a job, since a team has one job at a time.
  Team* team = nullptr;
  int team_size = 0;
  std::uint64_t shared_jobs = 0;
  HelpBalance balance;
};

constinit thread_local CallingThread calling_thread;

int quota_in_processors() {
  static const int quota = processors_in_quota().value_or(INT_MAX);
  return quota;
}

/// Threads beyond the quota would use it up early in each period, and then all would be stopped until the next.
int default_thread_count() {
  static const bool is_chosen_by_user = std::getenv("OMP_NUM_THREADS") != nullptr;
  return is_chosen_by_user ? omp_get_max_threads() : std::min(omp_get_max_threads(), quota_in_processors());
}

/// An idle helper spins about as long as a thread of GCC's OpenMP does. Like such a thread, it does not spin at all if
/// there are more threads than cores.
TeamClock::duration patience_of_team(int threads) {
  static const bool is_passive = [] {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    return policy != nullptr && strcasecmp(policy, "passive") == 0;
  }();
  static const std::size_t processors = processor_count();
  return std::chrono::milliseconds(is_passive || std::cmp_greater(threads, processors) ? 0 : 4);
}

/// `help` takes a thread's number, and gives the time that it has worked. `lead` gives the time that it has waited.
template <class Lead, class Help> void in_openmp_region(int threads, const Lead& lead, const Help& help) {
  HelpBalance& balance = calling_thread.balance;
  TeamClock::duration led{};
  const auto take_part = [&, help](int thread) {
    const DefaultFloatingMode mode;
    if (thread != 0) {
      balance.add_help(help(thread));
      return;
    }
    const TeamClock::time_point begin = TeamClock::now();
    const TeamClock::duration waited = lead();
    led = TeamClock::now() - begin - waited;
  };
  const TeamClock::time_point start = TeamClock::now();
  {
    // A thread that OpenMP starts here inherits the floating-point mode, and will later serve the caller's own regions
    // too. So it must get the caller's mode.
    const CallersFloatingMode inherited;
#pragma omp parallel num_threads(threads) default(none) shared(take_part)
    take_part(omp_get_thread_num());
  }
  balance.add_wait(TeamClock::now() - start - led);
}

/// Beyond this many threads, several start on one share.
constexpr int most_shares = 64;

/// `claim` gives a thread its next task, or at least `count` if none is left.
template <class Claim>
void do_claimed_tasks(int threads, std::int64_t count, const Claim& claim,
                      const FunctionView<int, std::int64_t>& work) {
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  share_job(static_cast<int>(std::min<std::int64_t>(threads, count)), [&](int thread) {
    const std::int64_t task = claim(thread);
    if (task >= count) return false;
    try {
      work(thread, task);
      return true;
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
      return false;
    }
  });
  if (failure) std::rethrow_exception(failure);
}

} // namespace

int usable_threads(int requested) {
  if (calling_thread.team != nullptr) return calling_thread.team_size;
  if (in_forked_child || omp_in_parallel() != 0) return 1;
  return requested > 0 ? requested : default_thread_count();
}

std::size_t processor_count() { return static_cast<std::size_t>(std::min(omp_get_num_procs(), quota_in_processors())); }

cpu_set_t processors_of_all_places() {
  cpu_set_t allowed{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(static_cast<std::size_t>(processor), &allowed);
  }
  return allowed;
}

void share_job(int threads, const Job& job) {
  const auto finish_job = [&] {
    while (job(0)) {}
    return TeamClock::duration{};
  };
  if (threads <= 1) {
    finish_job();
    return;
  }
  CallingThread& caller = calling_thread;
  ++caller.shared_jobs;
  if (Team* const team = std::exchange(caller.team, nullptr)) {
    team->run(threads, job);
    caller.team = team;
    return;
  }
  while (!caller.balance.allows_team()) {
    if (!job(0)) return;
  }
  in_openmp_region(threads, finish_job, [&](int thread) { return help_with(job, thread); });
}

void for_each_task(int threads, std::int64_t count, FunctionView<int, std::int64_t> work) {
  std::atomic<std::int64_t> next = 0;
  do_claimed_tasks(threads, count, [&](int) { return next++; }, work);
}

void for_each_task_by_shares(int threads, std::int64_t count, FunctionView<int, std::int64_t> work) {
  struct alignas(64) Share {
    std::atomic<std::int64_t> taken = 0;
  };
  std::array<Share, most_shares> shares;
  const std::int64_t used = std::clamp<std::int64_t>(count, 1, std::min(threads, most_shares));
  const auto claim = [&](int thread) {
    for (std::int64_t k = 0; k < used; ++k) {
      const std::int64_t share = (thread + k) % used;
      const std::int64_t task = (count * share / used) + shares.at(static_cast<std::size_t>(share)).taken++;
      if (task < count * (share + 1) / used) return task;
    }
    return count;
  };
  do_claimed_tasks(threads, count, claim, work);
}

void with_team(int threads, FunctionView<> series) {
  CallingThread& caller = calling_thread;
  if (threads <= 1 || caller.team != nullptr || !would_gather_team()) {
    series();
    return;
  }
  Team team(patience_of_team(threads));
  std::exception_ptr failure;
  const auto lead = [&] {
    caller.team = &team;
    caller.team_size = threads;
    try {
      series();
    } catch (...) {
      failure = std::current_exception();
    }
    caller.team = nullptr;
    team.dismiss();
    return team.waited();
  };
  in_openmp_region(threads, lead, [&](int thread) { return team.serve(thread); });
  if (failure) std::rethrow_exception(failure);
}

bool would_gather_team() { return calling_thread.balance.allows_team(); }
std::uint64_t shared_job_count() { return calling_thread.shared_jobs; }

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, int requested_threads) {
  constexpr std::size_t piece = std::size_t{1} << 20;
  std::atomic<std::size_t> next = 0;
  share_job(bytes > piece ? usable_threads(requested_threads) : 1, [&](int) {
    const std::size_t at = next.fetch_add(piece);
    if (at < bytes) std::memcpy(to + at, from + at, std::min(piece, bytes - at));
    return at + piece < bytes;
  });
}

} // namespace espalier::detail
