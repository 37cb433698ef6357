// A forest as linked cells, which is the form in which rules see it. Each cell points to its first child and its next
// sibling.
#pragma once

#include "../unchecked.hpp"

namespace espalier::tree {

/// Links that lead nowhere point to this cell, which matches nothing and has no nodes. So no read needs a test.
inline constexpr std::int32_t no_cell = 0, no_label = INT32_MIN;

/// What one cell holds.
struct Cell {
  Node label;
  Exp<std::int64_t> value;
  Node source, first;
};

/// Subtrees in which no rule matches, each in pre-order. The node at position `p` is the cell `~p`, which is negative.
struct Finished {
  [[nodiscard]] Node first(const Node& position) const;
  [[nodiscard]] Node next(const Node& position) const;
  [[nodiscard]] Node size(const Node& position) const;

  Nodes depths, labels;
  Vector<std::int64_t> values;
  Nodes sources, totals;
};

class Cells {
public:
  /// Each column has an element for each cell, and one more.
  Cells(const Nodes& all_labels, const Vector<std::int64_t>& all_values, const Nodes& all_sources,
        const Nodes& all_firsts, const Nodes& all_nexts, const Nodes& all_totals,
        std::optional<Finished> finished = {});

  [[nodiscard]] Node label(const Node& cell) const;
  [[nodiscard]] Exp<std::int64_t> value(const Node& cell) const;
  [[nodiscard]] Node source(const Node& cell) const;
  [[nodiscard]] Node first(const Node& cell) const;
  [[nodiscard]] Node next(const Node& cell) const;
  /// The number of nodes in the subtrees of a cell and of its later siblings.
  [[nodiscard]] Node total(const Node& cell) const;
  [[nodiscard]] Node size(const Node& cell) const { return total(first(cell)) + 1; }
  [[nodiscard]] Cell at(const Node& cell) const { return {label(cell), value(cell), source(cell), first(cell)}; }

  void write(const Node& cell, const Cell& content);
  void grow_if(const Truth& condition, const Index& more);

  /// Whether two lists with equal totals are equal. It is false unless `is_wanted`.
  Truth are_equal_lists(const Node& first_list, const Node& second_list, const Truth& is_wanted);

  Scratch<std::int32_t> labels;
  Scratch<std::int64_t> values;
  Scratch<std::int32_t> sources, firsts, nexts, totals;

private:
  template <class T> Exp<T> read(const Scratch<T>& table, Vector<T> Finished::* column, const Node& cell) const;

  std::optional<Finished> finished_;
  Scratch<std::tuple<std::int32_t, std::int32_t>> pairs_; ///< The stack of a comparison.
};

} // namespace espalier::tree
