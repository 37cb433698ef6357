// The parts of a contraction's kernel that all targets share. jit/ir/contraction.hpp defines the terms.
#pragma once

#include "codegen/monoid.hpp"

namespace espalier::detail::codegen {

class ContractionStep {
public:
  explicit ContractionStep(Emitter& emitter);

  [[nodiscard]] const ir::Contraction& parts() const { return parts_; }
  [[nodiscard]] const Monoid& monoid() const { return monoid_; }
  [[nodiscard]] std::vector<Type> types_of(const ir::Ids& values) const;
  /// Whether a side is best read along the summed axes, and not along its own. `by_default` decides a tie.
  [[nodiscard]] bool lies_along_summed(const ir::ContractionSide& side, bool by_default) const;

  /// Emits the values that are the same for a whole matrix of the batch, whose indices must be bound.
  void hoist();
  /// The operands of one side, at its bound indices and those of the summed axes. Where they have the symptom of a
  /// failure, this also makes the checks, at the positions `others` of the other side.
  std::vector<Lanes> operands(const ir::ContractionSide& side, LaneRange others);

  /// Whether totals start as the operator's identity. Otherwise they must start as their first product.
  [[nodiscard]] bool has_identity() const;
  // A `Total` here has only the fields of the fold, and never a flag.
  [[nodiscard]] Total identity() const;
  /// The element that these operands make, combined with `earlier` if that is not empty.
  Total product(const std::vector<Lanes>& row, const std::vector<Lanes>& column, const Total& earlier);
  /// Whether this is a min-plus or max-plus product of floating numbers. On x86, most of the work of an exact minimum
  /// is for NaNs and for -0, and a sum is neither unless an operand `is_unusual`.
  [[nodiscard]] bool is_tropical() const;
  Lanes is_unusual(Lanes operand);
  /// The `product` of a tropical contraction, given that no operand is unusual.
  Total usual_product(Lanes row, Lanes column, Lanes earlier);
  Total combine(const Total& left, const Total& right);
  /// Turns the total at the bound outer indices into what the `Monoid` takes.
  Total lift(const Total& total);

private:
  Lanes add_to(Lanes sum, std::size_t field, ir::Id term);

  Emitter& emitter_;
  Builder& builder_;
  const ir::Program& program_;
  ir::Contraction parts_;
  Monoid monoid_;
  bool masks_steps_; ///< The fold's mask depends on the summed axes.
};

} // namespace espalier::detail::codegen
