#include "optimize/cluster.hpp"

namespace espalier::detail::ir {

bool Cluster::admits(const Operation& operation) const {
  if (operation.code == Code::generate || operation.code == Code::scatter) return true;
  if (!folds && !scans && !filters) return true;
  if (operation.outer_axes != outer_axes || operation.marks.from_right != from_right) return false;
  // With rows, a fold may cut its axis into blocks that a scan cannot follow.
  return outer_axes == 0 || (operation.code == Code::fold ? !scans : !folds);
}

bool Cluster::can_follow(const Operation& fold) const {
  return fold.code == Code::fold && fold.outer_axes != 0 && !folds && !scans && !filters && !scatters;
}

void Cluster::adapt_to(const Operation& operation) {
  folds |= operation.code == Code::fold;
  scans |= operation.code == Code::scan;
  filters |= operation.code == Code::filter;
  scatters |= operation.code == Code::scatter;
  from_right |= operation.marks.from_right;
  outer_axes |= operation.outer_axes;
}

Ids Cluster::outer_indices() const { return Operation{.outer_axes = outer_axes, .indices = indices}.outer_indices(); }

} // namespace espalier::detail::ir
