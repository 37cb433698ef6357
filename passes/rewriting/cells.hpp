// A forest as linked cells, which is its form while it is rewritten. Each cell points to its first child and its next
// sibling. A cell in which no rule matches never changes again, so any number of parents can share its children, and a
// rule moves or copies a subtree of any size by writing one cell.
#pragma once

#include "statements.hpp"

namespace espalier::tree {

/// Links that lead nowhere point to this cell, which matches nothing and has no nodes. So no read needs a test.
inline constexpr std::int32_t no_cell = 0, no_label = INT32_MIN;
/// The entries at the end of `Cells::then` that a comparison of two subtrees uses as its stack.
inline constexpr std::int32_t comparison_stack = 64;

/// What one cell holds.
struct Cell {
  Node label;
  Exp<std::int64_t> value;
  Node source, first;
};

struct Cells {
  using Columns = std::tuple<Nodes, Vector<std::int64_t>, Nodes, Nodes, Nodes, Nodes, Nodes>;

  /// Applies `function` to each of some columns.
  template <class All, class Function> static Cells from_each(const All& columns, const Function& function) {
    return std::apply([&](const auto&... each) { return Cells{function(each)...}; }, columns);
  }
  [[nodiscard]] Columns columns() const { return {labels, values, sources, firsts, nexts, totals, thens}; }
  State state() { return {labels, values, sources, firsts, nexts, totals, thens}; }

  [[nodiscard]] Node label(const Node& cell) const { return detail::trusted_element(labels, cell); }
  [[nodiscard]] Exp<std::int64_t> value(const Node& cell) const { return detail::trusted_element(values, cell); }
  [[nodiscard]] Node source(const Node& cell) const { return detail::trusted_element(sources, cell); }
  [[nodiscard]] Node first(const Node& cell) const { return detail::trusted_element(firsts, cell); }
  [[nodiscard]] Node next(const Node& cell) const { return detail::trusted_element(nexts, cell); }
  [[nodiscard]] Node total(const Node& cell) const { return detail::trusted_element(totals, cell); }
  [[nodiscard]] Node then(const Node& cell) const { return detail::trusted_element(thens, cell); }
  [[nodiscard]] Cell at(const Node& cell) const { return {label(cell), value(cell), source(cell), first(cell)}; }
  /// The number after that of the last cell that rules may fill.
  [[nodiscard]] Node end() const { return cast<std::int32_t>(labels.size()) - comparison_stack; }

  template <class T> static void write(Vector<T>& column, const Node& cell, const Exp<T>& content) {
    column = detail::trusted_update(column, cell, content);
  }
  void write(const Node& cell, const Cell& content) {
    write(labels, cell, content.label);
    write(values, cell, content.value);
    write(sources, cell, content.source);
    write(firsts, cell, content.first);
  }

  Nodes labels;
  Vector<std::int64_t> values;
  Nodes sources, firsts, nexts;
  Nodes totals; ///< The number of nodes in the subtrees of a cell and of its later siblings.
  Nodes thens;  ///< The cell to visit after this one. It is `no_cell` once the cell has been visited.
};

} // namespace espalier::tree
