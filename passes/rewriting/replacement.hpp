// Compiles the right side of a rule into code that builds its cells.
#pragma once

#include "matcher.hpp"

namespace espalier::tree {

/// Whether the rule ever needs more cells than the one that it matches.
bool needs_cells(const RuleFacts& facts);

class Replacement {
public:
  /// Measures the siblings that have to be copied.
  Replacement(Cells& cells, Table<std::int32_t>& next_to_visit, const RuleFacts& facts, const Bindings& bindings);

  /// The number of new cells.
  [[nodiscard]] const Node& size() const { return size_; }

  /// Overwrites `root`, and fills the cells from `free` on. Each comes after its children and its later siblings, and
  /// `next_to_visit` leads through them in order, and from the last to `root`.
  void build(const Node& root, const Node& free);

private:
  Cell content_of(const Pattern& pattern);
  Node build_list(const std::vector<Pattern>& list);
  Node copy_siblings(const std::string& name, const Node& later);
  void add(const Node& cell, const Cell& content, const Node& next);

  Cells& cells_;
  Table<std::int32_t>& next_to_visit_;
  const RuleFacts& facts_;
  const Bindings& bindings_;
  std::map<std::string, Node> lengths_;
  Node size_ = 0, root_, free_, last_;
};

} // namespace espalier::tree
