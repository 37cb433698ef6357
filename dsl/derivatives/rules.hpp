// The rules of differentiation. In their comments, `dx` is the tangent of `x`, and `x'` is its cotangent.
#pragma once

#include "derivatives/activity.hpp"
#include "derivatives/forward.hpp"
#include "derivatives/reverse.hpp"

namespace espalier::detail::derivatives {

/// The rules for one kind of node. The last two see only active nodes, in the forms that `prepared` leaves.
struct Rule {
  void (*link)(const Node& node, Links& links);
  void (*forward)(ForwardPass& pass, const Node& node);
  /// `terms` has those of each output.
  void (*reverse)(ReversePass& pass, const Node& node, const std::vector<Terms>& terms);
};

const Rule& rule_of(const Node& node);

// scalar_rules.cpp
extern const Rule apply_rule;
// access_rules.cpp
extern const Rule cond_rule, check_rule, read_rule, reshape_rule, concat_rule, filter_rule, split_rule, group_rule;
// given_rules.cpp
extern const Rule given_rule;
// map_rules.cpp
extern const Rule generate_rule, zip_with_rule;
// fold_rules.cpp
extern const Rule fold_rule;
// scatter_rules.cpp
extern const Rule scatter_rule;
// loop_rules.cpp
extern const Rule loop_rule;

/// Gives the `rule` of a complex function its formulas.
void write_complex_rule(Node& rule, const std::vector<bool>& is_operand_active);
/// Whether a node gives a result of `with_derivative`.
bool is_behind_user_rule(const Node& node);

/// Links the fields of an operator, which are the last variables and results of its node, to that node's outputs.
void link_operator(const Node& node, Links& links);
/// Gives that operator the tangents of the fields at some positions.
void widen_operator(ForwardPass& pass, const Node& node, const std::vector<std::size_t>& positions);
/// What the operator does to field `k`, if that is one primitive on that field alone.
std::optional<Op> primitive_operator(const Node& node, std::size_t k);

} // namespace espalier::detail::derivatives
