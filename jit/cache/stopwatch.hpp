// Adds up the time that any number of threads spend compiling.
#pragma once

#include <atomic>
#include <chrono>

namespace espalier::detail {

class Stopwatch {
public:
  /// Gives what `work` gives.
  template <class Work> auto time(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  [[nodiscard]] double seconds() const { return seconds_; }

private:
  std::atomic<double> seconds_ = 0;
};

} // namespace espalier::detail
