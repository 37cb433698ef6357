// Compiles the left side of a rule, and its guard, into code that tests one cell.
#pragma once

#include "cells.hpp"
#include "rule_facts.hpp"

#include <set>

namespace espalier::tree {

/// What a name stands for: a cell, or the siblings from `cell` up to but not including `stop`.
struct Binding {
  Node cell = no_cell, stop = no_cell;
  bool is_siblings = false;
};

using Bindings = std::map<std::string, Binding>;

/// Shows `bindings` to a guard or a computation.
Match match_of(const Cells& cells, const RuleFacts& facts, const Bindings& bindings);

class Matcher {
public:
  Matcher(Cells& cells, const RuleFacts& facts);

  /// A test without loops, which passes wherever the rule matches. For a direct rule, it passes nowhere else. The guard
  /// runs only if `is_wanted`.
  Truth may_match(const Node& cell, const Truth& is_wanted);
  /// The exact test, for a cell that has passed `may_match`.
  Truth matches(const Node& cell);
  [[nodiscard]] const Bindings& bindings() const { return bindings_; }

private:
  /// Tests the rest of the rule, given whether all so far has matched.
  using Rest = std::function<Truth(const Truth&)>;

  Truth match(const Pattern& pattern, const Node& cell, const Truth& so_far, const Rest& rest);
  Truth match(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest);
  Truth search(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest);
  Truth are_equal(const Node& a, const Node& b, const Truth& so_far);
  Truth are_equal_lists(Node a, Node b, const Truth& so_far);
  [[nodiscard]] Truth passes_guard(const Truth& so_far) const;

  Cells& cells_;
  const RuleFacts& facts_;
  Bindings bindings_;
  std::set<std::string> bound_;
  bool may_loop_ = false;
};

} // namespace espalier::tree
