// Calls a small kernel again and again, without a launch. A launch chooses a schedule, finds code, allocates memory for
// partial results and hands out tasks, which takes ten times as long as a kernel on a few dozen elements. In a loop,
// all of that holds from one step to the next, so only the kernel's arguments are written anew.
#pragma once

#include "cpu/failure_log.hpp"
#include "cpu/geometry.hpp"
#include "kernel_code.hpp"

namespace espalier::detail::cpu {

class DirectCall {
public:
  DirectCall(const step::Launch& launch, const PlanKernel& kernel, Pool& pool);

  /// A Plan may have several launches of one kernel.
  [[nodiscard]] bool serves(const step::Launch& launch) const { return &launch == &launch_; }
  /// Takes the extents and the scalars of the next call. Gives false if that call needs a launch, as for threads.
  bool prepare(std::span<const Bits> scalars);
  [[nodiscard]] Space space() const { return {.rows = geometry_.rows(), .length = geometry_.length()}; }
  /// Where the frame has the address of each input, and then those of the outputs with their flags.
  [[nodiscard]] Bits* addresses() { return &frame_[frame::first_argument + launch_.scalars.size()]; }
  /// Gives the same bits as a launch. Throws `Failure`.
  void run();

private:
  void cut_anew();
  void run_blocks();

  const step::Launch& launch_;
  const PlanKernel& kernel_;
  Pool& pool_;
  bool has_plain_form_;
  bool is_small_ = false, does_nothing_ = false;
  Pooled<std::int64_t> extents_;
  Geometry geometry_;
  Pooled<Bits> frame_;
  Buffer partials_;
  ChosenCode code_;
  int unreported_ = 0; ///< The calls since `code_` was chosen.
  FailureLog failures_;
  RunningTask task_{.log = &failures_};
};

} // namespace espalier::detail::cpu
