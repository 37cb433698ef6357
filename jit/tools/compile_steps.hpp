// Adds up the time of each pass of the optimizer, and of each stage of LLVM.
#pragma once

#include <espalier/profile.hpp>

#include <chrono>
#include <map>
#include <mutex>
#include <string_view>

namespace espalier::detail {

class CompileSteps {
public:
  /// While one lives, the steps that this thread times are added to `steps`.
  class Recording {
  public:
    explicit Recording(CompileSteps& steps);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

  private:
    CompileSteps* outer_;
  };

  /// Times its own life. Both names must be string literals.
  class Timed {
  public:
    Timed(const char* stage, const char* name) : stage_(stage), name_(name) {}
    Timed(const Timed&) = delete;
    Timed& operator=(const Timed&) = delete;
    ~Timed();

  private:
    const char *stage_, *name_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  /// The slowest first.
  [[nodiscard]] std::vector<CompileProfile> totals() const;
  void reset();

private:
  struct Total {
    std::size_t count = 0;
    std::chrono::duration<double> time{};
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Total> totals_;
};

template <class Work> auto timed_step(const char* stage, const char* name, const Work& work) {
  const CompileSteps::Timed timed(stage, name);
  return work();
}

} // namespace espalier::detail
