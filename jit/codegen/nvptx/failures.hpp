// A GPU thread that fails cannot return, because its warp and its thread block wait for it. It notes its earliest
// failure, goes on with a placeholder value, and at its end offers that failure to the launch, which keeps the earliest
// of all.
#pragma once

#include "codegen/frame.hpp"

namespace espalier::detail::codegen::nvptx {

/// The parts of a kernel, in the order in which their failures count. Each works on the results of the one before, so
/// its failures may be mere consequences of earlier ones, and count as later.
enum class FailureOrder : std::uint8_t { elements, totals, after_scans, after_folds };

class EarliestFailure final : public Failures {
public:
  EarliestFailure(Builder& builder, const KernelTraits& traits, Lanes record, Lanes turn);

  /// Whether no earlier launch has failed. All threads of a launch get the same answer.
  [[nodiscard]] Lanes may_start() const;

  /// Says where the code that follows is. `position` is row-major in the whole space, and that of lane 0.
  void at(FailureOrder order, Lanes position);
  void record(const std::vector<Lanes>& words, Lanes lane) override;
  Lanes may_go_on() override;
  void report();

private:
  Builder& builder_;
  int word_count_;
  Pointer record_, words_;
  Lanes turn_;
  Variable current_, earliest_; ///< Priorities, which are higher for what is earlier.
  FailureOrder order_ = FailureOrder::elements;
};

} // namespace espalier::detail::codegen::nvptx
