// The right sides of the rules, as tables. One loop builds any of them, which keeps the compiled code of a rule small.
#pragma once

#include "../unchecked.hpp"
#include "rule_facts.hpp"

namespace espalier::tree {

/// The rule that matches a cell, and what its right side takes from the match.
struct Chosen {
  explicit Chosen(const std::vector<RuleFacts>& rules);

  /// An operand for a name: a cell, or the siblings from `cell` up to but not including `stop`.
  static Index cells_operand(const Node& cell, const Node& stop);

  Local<std::int32_t> rule = -1;
  Scratch<std::int64_t> operands; ///< For each part of the right side that is a name or is computed.
};

/// A part of the chosen rule's right side.
struct Part {
  [[nodiscard]] Truth is(Pattern::Form wanted) const { return form == static_cast<std::int32_t>(wanted); }

  Node form, level; ///< The root is at level 0.
  Truth is_shared;  ///< It is siblings that end their list on both sides, so they can stay where they are.
  Node label;
  Exp<std::int64_t> value;
  Node cell, stop; ///< What its name stands for. They mean nothing for a term.
};

class RightSides {
public:
  explicit RightSides(const std::vector<RuleFacts>& rules);

  /// The parts are numbered from 0 in pre-order.
  [[nodiscard]] Node count(const Chosen& chosen) const;
  [[nodiscard]] Part part(const Chosen& chosen, const Node& number) const;

private:
  Nodes starts_, forms_, levels_, labels_;
  Vector<bool> is_shared_, is_computed_;
  Vector<std::int64_t> values_;
};

} // namespace espalier::tree
