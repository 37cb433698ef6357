// Forward mode visits all nodes once, operands first. A node that holds a function computes tangents beside its values,
// as more fields.
#pragma once

#include "derivatives/terms.hpp"

namespace espalier::detail::derivatives {

class ForwardPass {
public:
  explicit ForwardPass(Context& shared) : context(shared) {}

  void run(const Fields& results);

  void set(const Value& primal, Derivative tangent) { tangents_.insert_or_assign(primal, std::move(tangent)); }
  /// It is zero for a value that is not active.
  Derivative of(const Value& primal);
  /// The positions of the active ones among some values.
  [[nodiscard]] std::vector<std::size_t> active_among(const Fields& values) const;
  /// The tangents of the values at some positions.
  Fields of(const Fields& values, const std::vector<std::size_t>& positions);
  /// Gives a node an output at `place`, which is the tangent of its output `k`.
  void add_output(const Node& node, std::size_t k, bool has_holes, std::optional<std::size_t> place = {});

  Context& context;

private:
  ValueMap<Derivative> tangents_;
};

/// Puts `more` before position `place`.
void insert(Fields& values, std::size_t place, const Fields& more);

} // namespace espalier::detail::derivatives
