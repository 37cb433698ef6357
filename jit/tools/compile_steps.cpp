#include "tools/compile_steps.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail {
namespace {

thread_local CompileSteps* recorded_steps = nullptr;

} // namespace

CompileSteps::Recording::Recording(CompileSteps& steps) : outer_(std::exchange(recorded_steps, &steps)) {}
CompileSteps::Recording::~Recording() { recorded_steps = outer_; }

CompileSteps::Timed::~Timed() {
  if (recorded_steps == nullptr) return;
  try {
    const std::scoped_lock lock(recorded_steps->mutex_);
    Total& total = recorded_steps->totals_[{stage_, name_}];
    ++total.count;
    total.time += std::chrono::steady_clock::now() - start_;
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the profile only lacks this step.
  }
}

std::vector<CompileProfile> CompileSteps::totals() const {
  const std::scoped_lock lock(mutex_);
  std::vector<CompileProfile> steps;
  for (const auto& [names, total] : totals_) {
    steps.push_back({.stage = std::string(names.first),
                     .name = std::string(names.second),
                     .count = total.count,
                     .seconds = total.time.count()});
  }
  std::ranges::sort(steps, std::greater{}, &CompileProfile::seconds);
  return steps;
}

void CompileSteps::reset() {
  const std::scoped_lock lock(mutex_);
  totals_.clear();
}

} // namespace espalier::detail
