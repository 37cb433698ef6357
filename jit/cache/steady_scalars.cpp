#include "cache/steady_scalars.hpp"

#include "cache/digest.hpp"

#include <algorithm>
#include <cmath>

namespace espalier::detail {
namespace {

constexpr int fewest_launches = 3;
constexpr std::size_t most_windows = 12;
constexpr std::uint64_t stale_age = 256;
constexpr double short_launch = 20e-6;
constexpr int short_launches_per_sample = 61; // A prime, so that shapes which alternate are all sampled.
constexpr double waits_to_forget_a_finding = 100;
constexpr Bits any_shape = 0;

} // namespace

int SteadyScalars::next_weight(int launches) {
  untimed_ += launches;
  if (untimed_ < weight_) return 0;
  return std::exchange(untimed_, 0);
}

std::optional<SteadyScalars::Finding> SteadyScalars::record(const CodeRequest& request, const ChosenCode& chosen,
                                                            double seconds) {
  weight_ = seconds < short_launch && seconds_ > 0 ? short_launches_per_sample : 1;
  if (seconds_ > 0)
    findings_ = std::max(findings_ - (seconds * chosen.launches / waits_to_forget_a_finding / seconds_), 0.0);
  const Bits shape = digest_of({reinterpret_cast<const Bits*>(request.extents.data()), request.extents.size()})[0];
  std::optional<Finding> finding = add(window_for(request.schedule, shape), request, chosen, seconds);
  std::optional<Finding> wider = add(window_for(request.schedule, any_shape), request, chosen, seconds);
  if (finding || wider) ++findings_;
  return finding ? std::move(finding) : std::move(wider);
}

SteadyScalars::Window& SteadyScalars::window_for(const AnySchedule& schedule, Bits shape) {
  auto found = std::ranges::find_if(
      windows_, [&](const Window& window) { return window.shape == shape && window.schedule == schedule; });
  if (found == windows_.end()) {
    const auto worth = [&](const Window& window) { return clock_ - window.last_use > stale_age ? -1 : window.seconds; };
    found = windows_.size() < most_windows ? windows_.emplace(windows_.end())
                                           : std::ranges::min_element(windows_, {}, worth);
    std::tie(found->schedule, found->shape, found->seconds, found->launches) = std::tuple(schedule, shape, 0.0, 0);
  }
  found->last_use = ++clock_;
  return *found;
}

std::optional<SteadyScalars::Finding> SteadyScalars::add(Window& window, const CodeRequest& request,
                                                         const ChosenCode& chosen, double seconds) const {
  if (window.launches++ == 0) window.steady.assign(request.scalars.begin(), request.scalars.end());
  std::size_t steady = 0;
  for (std::size_t k = 0; k < window.steady.size(); ++k) {
    if (window.steady[k] != request.scalars[k]) window.steady[k].reset();
    steady += window.steady[k] ? 1 : 0;
  }
  window.seconds += seconds * chosen.launches;
  // Every second finding doubles the wait, so that values which change now and then do not keep the compiler busy.
  const double wait = seconds_ * std::exp2(std::floor(findings_ / 2));
  if (seconds_ > 0 && (window.launches < fewest_launches || window.seconds < wait)) return std::nullopt;
  Finding finding{.pins = {}, .seconds = std::exchange(window.seconds, 0)};
  window.launches = 0;
  if (steady <= chosen.constants) return std::nullopt;
  for (std::size_t k = 0; k < window.steady.size(); ++k) {
    if (window.steady[k]) finding.pins.push_back({.scalar = k, .value = *window.steady[k]});
  }
  return finding;
}

} // namespace espalier::detail
