#include "team.hpp"

#include <thread>
#include <utility>

namespace espalier::detail {
namespace {

// Yielding to another process loses a whole time slice, so a wait first spins for longer than an ordinary one lasts.
constexpr std::chrono::microseconds longest_plain_spin{50};
constexpr unsigned pauses_per_look_at_clock = 32;

constinit thread_local bool has_offered_core = false;

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

} // namespace

void Spinner::pause() {
  if (waited_ < longest_plain_spin) {
    relax_processor();
    if (++pauses_ % pauses_per_look_at_clock != 0) return;
    if (pauses_ == pauses_per_look_at_clock) start_ = TeamClock::now();
  } else {
    has_offered_core = true;
    std::this_thread::yield();
  }
  waited_ = TeamClock::now() - start_;
}

// If two threads share a core and their pieces wait for each other, they would switch for every piece. So a helper that
// has had to yield yields again while it holds no piece, which lets the other thread go on alone.
TeamClock::duration help_with(const Job& job, int thread) {
  const TeamClock::time_point start = TeamClock::now();
  for (has_offered_core = false; job(thread);) {
    if (std::exchange(has_offered_core, false)) std::this_thread::yield();
  }
  return TeamClock::now() - start;
}

void Team::run(int threads, const Job& job) {
  job_ = &job;
  threads_ = threads;
  door_ += open;
  post();
  while (job(0)) {}
  door_ -= open;
  Spinner spinner;
  while (door_ != 0) spinner.pause();
  waited_ += spinner.waited();
}

void Team::dismiss() {
  is_dismissed_ = true;
  post();
}

void Team::post() {
  ++posts_;
  posts_.notify_all();
}

std::uint32_t Team::await_post(std::uint32_t seen) const {
  for (Spinner spinner; posts_ == seen && spinner.waited() < patience_;) spinner.pause();
  posts_.wait(seen);
  return posts_;
}

TeamClock::duration Team::serve(int thread) {
  TeamClock::duration worked{};
  for (std::uint32_t seen = await_post(0); !is_dismissed_; seen = await_post(seen)) {
    if ((door_ & open) == 0) continue;
    if ((door_.fetch_add(one_helper) & open) != 0 && thread < threads_) worked += help_with(*job_, thread);
    door_ -= one_helper;
  }
  return worked;
}

} // namespace espalier::detail
