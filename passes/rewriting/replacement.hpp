// Builds the right side of a rule from linked cells.
#pragma once

#include "cells.hpp"
#include "right_sides.hpp"

namespace espalier::tree {

class Replacer {
public:
  Replacer(Cells& cells, Scratch<std::int32_t>& next_to_visit, const RightSides& sides, const Chosen& chosen);

  /// The number of new cells that the chosen rule needs.
  [[nodiscard]] Node size() const;

  /// Overwrites `root`, and fills `size` cells from `free` on. Each comes after its children and its later siblings,
  /// and `next_to_visit` leads through them in order, and from the last to `root`.
  void build(const Node& root, const Node& free, const Node& size);

private:
  [[nodiscard]] Node length_of(const Part& siblings) const;

  Cells& cells_;
  Scratch<std::int32_t>& next_to_visit_;
  const RightSides& sides_;
  const Chosen& chosen_;
  Scratch<std::int32_t> lists_; ///< By level: the first cell of the siblings that have been built so far.
};

} // namespace espalier::tree
