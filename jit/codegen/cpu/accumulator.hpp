// Folds the vectors of one block, whose lanes are neighbors in the array.
#pragma once

#include "codegen/monoid.hpp"
#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

class Accumulator {
public:
  /// `first` is the position at which the block begins, if its positions follow in order from there.
  Accumulator(Emitter& emitter, const Monoid& monoid, std::optional<Lanes> first = std::nullopt);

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
  Total with_extreme(const Stride& stride);
  void realign(Lanes by);

  Emitter& emitter_;
  Builder& builder_;
  const Monoid& monoid_;
  /// For a commutative operator, the vectors of accumulators. Otherwise one scalar.
  std::vector<std::vector<Variable>> vectors_;
  bool rounds_ = false;
  /// If set, the fold looks for an extreme, and counts positions from here. Then they fit the width of the values.
  std::optional<Lanes> first_;
};

/// An accumulator for each fold. They refer to `folds`, which must outlive them.
std::vector<Accumulator> accumulators_for(Emitter& emitter, const std::vector<Monoid>& folds,
                                          std::optional<Lanes> first = std::nullopt);

} // namespace espalier::detail::codegen
