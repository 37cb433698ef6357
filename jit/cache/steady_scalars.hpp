// Watches the launches of one kernel, to find the scalars that keep their values while enough time goes by.
#pragma once

#include "ir/kernel.hpp"
#include "kernel_code.hpp"

namespace espalier::detail {

class SteadyScalars {
public:
  struct Finding {
    Pins pins;
    double seconds;
  };

  /// With 0 `seconds`, the first launch is enough.
  explicit SteadyScalars(double seconds) : seconds_(seconds) {}

  /// The value of `ChosenCode::launches` for the next launch. Reading the clock costs as much as a short launch, so
  /// only a sample of those is timed.
  int next_weight(int launches);
  /// Records a timed launch. Gives the scalars that are now worth compiling in, if there are any.
  std::optional<Finding> record(const CodeRequest& request, const ChosenCode& chosen, double seconds);

private:
  /// The recent launches of one schedule: with the same extents, or with any.
  struct Window {
    AnySchedule schedule;
    Bits shape = 0;
    std::vector<std::optional<Bits>> steady; ///< The value of each scalar, unless it has changed.
    double seconds = 0;
    int launches = 0;
    std::uint64_t last_use = 0;
  };

  Window& window_for(const AnySchedule& schedule, Bits shape);
  std::optional<Finding> add(Window& window, const CodeRequest& request, const ChosenCode& chosen,
                             double seconds) const;

  double seconds_;
  std::vector<Window> windows_;
  std::uint64_t clock_ = 0;
  double findings_ = 0; ///< How many findings there were recently. The count decays as the kernel runs.
  int weight_ = 1, untimed_ = 0;
};

} // namespace espalier::detail
