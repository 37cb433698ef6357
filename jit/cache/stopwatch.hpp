// Adds up the time during which any thread is compiling.
#pragma once

#include <chrono>
#include <mutex>

namespace espalier::detail {

class Stopwatch {
public:
  /// Times `work`, and gives its result.
  template <class Work> auto time(const Work& work) {
    const Running running(*this);
    return work();
  }

  [[nodiscard]] double seconds() const {
    const std::scoped_lock lock(mutex_);
    return total_.count();
  }

private:
  struct Running {
    explicit Running(Stopwatch& owner) : watch(owner) { watch.change_threads(1); }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { watch.change_threads(-1); }

    Stopwatch& watch;
  };

  void change_threads(int by) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (threads_ > 0) total_ += now - last_change_;
    last_change_ = now;
    threads_ += by;
  }

  mutable std::mutex mutex_;
  int threads_ = 0;
  std::chrono::steady_clock::time_point last_change_;
  std::chrono::duration<double> total_{};
};

} // namespace espalier::detail
