#include "cache/compile_threads.hpp"

#include "floating_mode.hpp"
#include "threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace espalier::detail {
namespace {

thread_local int guards_here = 0;

/// Blocks all signals while it lives. A new thread inherits that mask, and so never handles one of the program's
/// signals.
class SignalsBlocked {
public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

class CompileThreads {
public:
  static CompileThreads& instance() {
    static auto* const threads = new CompileThreads;
    return *threads;
  }

  void submit(CompileJob job) {
    const std::scoped_lock lock(mutex_);
    if (is_exiting_) return;
    // The exit handler is registered as late as possible, so that it runs before those of a GPU's driver. `atexit` does
    // nothing in this library: see calls/wrapped_calls.cpp.
    if (!std::exchange(watches_exit_, true)) on_exit([](int, void*) { instance().before_exit(); }, nullptr);
    waiting_.push_back(std::move(job));
    grow();
  }

  void resume() {
    const std::scoped_lock lock(mutex_);
    grow();
  }

  void wait(const void* owner, bool cancels) {
    std::unique_lock lock(mutex_);
    if (!cancels) grow();
    if (cancels || working_ == 0) std::erase_if(waiting_, [&](const CompileJob& job) { return job.owner == owner; });
    changed_.wait(lock, [&] {
      return std::ranges::count(running_, owner) + std::ranges::count(waiting_, owner, &CompileJob::owner) == 0;
    });
    join_ended();
  }

  // A waiting fork has priority, because overlapping compilations could otherwise delay it forever. The wait has a
  // limit, because the fork may be waiting for a guard whose thread waits for this one.
  void add_guard() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(1), [&] { return forks_ == 0; });
    ++guarded_threads_;
  }

  void remove_guard() {
    const std::scoped_lock lock(mutex_);
    --guarded_threads_;
    changed_.notify_all();
  }

private:
  CompileThreads() {
    pthread_atfork([] { instance().before_fork(); }, [] { instance().in_parent(); }, [] { instance().in_child(); });
  }

  void grow() {
    join_ended();
    const std::size_t cores = processor_count();
    const cpu_set_t places = processors_of_all_places();
    const SignalsBlocked blocked;
    for (pthread_t thread{}; working_ < std::min(cores, waiting_.size() + running_.size()); ++working_) {
      const auto start = [](void*) -> void* { return instance().work(), nullptr; };
      if (pthread_create(&thread, nullptr, start, nullptr) != 0) return; // The generic code serves meanwhile.
      pthread_setname_np(thread, "espalier-jit");
      if (CPU_COUNT(&places) > 0) pthread_setaffinity_np(thread, sizeof places, &places);
    }
  }

  void join_ended() {
    for (; !ended_.empty(); ended_.pop_back()) pthread_join(ended_.back(), nullptr);
  }

  CompileJob take_hottest() {
    const auto heat_of = [](const CompileJob& job) {
      const std::shared_ptr<const Heat> heat = job.heat.lock();
      return heat ? heat->load() : 0;
    };
    const auto hottest = std::ranges::max_element(waiting_, {}, heat_of);
    CompileJob job = std::move(*hottest);
    waiting_.erase(hottest);
    return job;
  }

  void work() {
    const DefaultFloatingMode mode;
    guards_here = 1;
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return forks_ == 0; });
      if (waiting_.empty()) break;
      CompileJob job = take_hottest();
      running_.push_back(job.owner);
      lock.unlock();
      if (!job.heat.expired()) job.work();
      job.work = nullptr;
      lock.lock();
      running_.erase(std::ranges::find(running_, job.owner));
      changed_.notify_all();
    }
    --working_;
    ended_.push_back(pthread_self());
    changed_.notify_all();
  }

  // The mutex stays locked through the fork.
  void before_fork() {
    std::unique_lock lock(mutex_);
    ++forks_;
    changed_.wait(lock, [&] { return running_.empty() && guarded_threads_ == std::min(guards_here, 1); });
    lock.release();
  }

  void in_parent() {
    --forks_;
    changed_.notify_all();
    mutex_.unlock();
  }

  void in_child() {
    std::construct_at(&changed_); // The old one counts waiting threads that the child does not have.
    forks_ = working_ = 0;
    ended_.clear();
    mutex_.unlock();
  }

  void before_exit() {
    std::unique_lock lock(mutex_);
    is_exiting_ = true;
    waiting_.clear();
    changed_.notify_all();
    changed_.wait(lock, [&] { return working_ == 0; });
    join_ended();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<CompileJob> waiting_;
  std::vector<const void*> running_; ///< The owner of each job.
  std::vector<pthread_t> ended_;
  std::size_t working_ = 0, forks_ = 0;
  int guarded_threads_ = 0;
  bool watches_exit_ = false, is_exiting_ = false;
};

// It is created when the library loads, so that no fork can happen during its construction.
[[maybe_unused]] const CompileThreads& threads_of_this_process = CompileThreads::instance();

} // namespace

void compile_in_background(CompileJob job) { CompileThreads::instance().submit(std::move(job)); }
void resume_jobs() { CompileThreads::instance().resume(); }
void wait_for_jobs(const void* owner) { CompileThreads::instance().wait(owner, /*cancels=*/false); }
void cancel_jobs(const void* owner) { CompileThreads::instance().wait(owner, /*cancels=*/true); }

ForkGuard::ForkGuard() {
  if (guards_here++ == 0) CompileThreads::instance().add_guard();
}

ForkGuard::~ForkGuard() {
  if (--guards_here == 0) CompileThreads::instance().remove_guard();
}

} // namespace espalier::detail
