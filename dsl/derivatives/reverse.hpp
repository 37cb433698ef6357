// Reverse mode visits the nodes of one function from its results backward. A node that holds a function of its own
// starts another such pass, and then takes over the terms for whatever that function captured.
#pragma once

#include "derivatives/cotangents.hpp"

namespace espalier::detail::derivatives {

class ReversePass {
public:
  /// The function has these variables and results. Every call of it computes at least the `certain` values.
  ReversePass(Context& shared, ReversePass* outer, Fields variables, const Fields& results, const Fields& certain);

  /// Does nothing unless `primal` is active. In a rule, the term also gets the guard of the rule's node.
  void add(Value primal, Term term);
  void add_whole(const Value& primal, const Derivative& cotangent) {
    add(primal, whole_term(context, primal, cotangent));
  }
  void run();

  /// After `run`, removes the terms of a variable.
  Terms take(const Value& variable);
  /// After `run`, the terms of all other values, in a repeatable order.
  [[nodiscard]] std::vector<Addressed> leftovers() const;

  /// Whether each call of its function computes a value of the primal program.
  [[nodiscard]] bool is_certain(const Value& value) const;
  /// In a rule, whether its terms count only under some condition.
  [[nodiscard]] bool is_guarded() const { return !guard_.empty(); }
  /// Whether computing a value might raise an error that the primal program does not raise, or never end.
  bool can_fail(const Value& value);
  /// The guard under which the function needs each of its values. A value that only an inner function uses counts as
  /// needed wherever that function is.
  [[nodiscard]] ValueMap<Guard> demands() const;

  Context& context;

private:
  void apply_rule(const Node& node);
  [[nodiscard]] std::optional<bool> known_failure(const Value& value) const;

  ReversePass* outer_;
  Fields variables_, results_;
  std::vector<Value> nodes_; ///< All that use the variables, those of inner functions too, in post-order.
  std::unordered_set<const Node*> members_; ///< Those that belong to no inner function.
  std::unordered_set<const Node*> certain_;
  ValueMap<bool> can_fail_;
  ValueMap<Terms> terms_;
  std::vector<Value> arrivals_;
  Guard guard_;
};

/// Whether a node only gives another name to the elements of its operand, which then gets its terms.
bool passes_terms_on(const Node& node);

} // namespace espalier::detail::derivatives
