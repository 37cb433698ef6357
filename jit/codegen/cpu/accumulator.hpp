// Folds the vectors of one block, whose lanes are neighbors in the array.
#pragma once

#include "codegen/monoid.hpp"
#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

class Accumulator {
public:
  Accumulator(Emitter& emitter, const Monoid& monoid);

  [[nodiscard]] const Monoid& monoid() const { return monoid_; }
  [[nodiscard]] int vector_count() const { return static_cast<int>(vectors_.size()); }
  /// Takes in the elements at the current position.
  void add(const Stride& stride);
  /// Each lane's own total. The operator is commutative.
  Total lane_totals();
  /// The block's total, as scalars.
  Total total();

private:
  void add_fault();
  void realign(Lanes by);

  Emitter& emitter_;
  Builder& builder_;
  const Monoid& monoid_;
  /// For a commutative operator, the vectors of accumulators. Otherwise one scalar.
  std::vector<std::vector<Variable>> vectors_;
  bool rounds_ = false;
};

/// An accumulator for each fold. They refer to `folds`, which must outlive them.
std::vector<Accumulator> accumulators_for(Emitter& emitter, const std::vector<Monoid>& folds);

} // namespace espalier::detail::codegen
