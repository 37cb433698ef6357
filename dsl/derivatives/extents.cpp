// Finds the extents of an array from the node that made it.
#include "derivatives/facts.hpp"
#include "derivatives/relax.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {

Fields Facts::shape(const Value& array) {
  Fields extents;
  for (int axis = 0; axis < array.outer_rank(); ++axis) extents.add(extent(array, axis));
  return extents;
}

Value Facts::extent(const Value& array, int axis) {
  constexpr int deepest_search = 200;
  if (const auto& known = extents_[array]; known.contains(axis)) return known.at(axis);
  const Value found = ++depth_ > deepest_search ? graph::extent(array, axis) : find_extent(array, axis);
  --depth_;
  return extents_[array].emplace(axis, found).first->second;
}

Value Facts::find_extent(const Value& array, int axis) {
  const Node& node = array.node();
  const Fields& operands = node.operands;
  if (models_.contains(array)) return extent(models_.at(array), axis);
  switch (node.kind) {
  case Kind::generate: {
    const Scalar given = operands[static_cast<std::size_t>(axis)];
    return node.bounds == Bounds::trusted || is_nonnegative(given) ? given : given.max(0);
  }
  case Kind::zip_with:
    if (operands.size() == 1) return extent(operands[0], axis);
    break;
  case Kind::check: return extent(operands[1], axis);
  case Kind::materialize:
  case Kind::nest: return extent(operands[0], axis);
  case Kind::scan:
  case Kind::scatter: return extent(operands[array.output()], axis);
  case Kind::fold: return extent(operands[0], axis < node.axis ? axis : axis + 1);
  case Kind::cond: {
    const Value if_true = extent(operands[1], axis);
    const Value if_false = extent(operands[2], axis);
    return is_same(if_true, if_false) ? if_true : graph::cond(operands[0], {if_true}, {if_false}, node.site)[0];
  }
  case Kind::loop:
    if (keeps_shape(node, array.output())) return extent(operands[array.output()], axis);
    break;
  case Kind::row:
    if (const std::optional<Value> uniform = extent_of_rows(operands[0], axis)) return *uniform;
    break;
  default: break;
  }
  return graph::extent(array, axis);
}

std::optional<Value> Facts::extent_of_rows(Value nested, int axis) {
  while (is_one_of(nested.node().kind, Kind::check, Kind::materialize))
    nested = nested.node().operands[nested.node().kind == Kind::check ? 1 : 0];
  const Node& node = nested.node();
  if (node.kind == Kind::nest && nested.outer_rank() + axis < node.operands[0].outer_rank())
    return extent(node.operands[0], nested.outer_rank() + axis);
  if (!is_one_of(node.kind, Kind::generate, Kind::zip_with)) return std::nullopt;
  const Fields at = variables_like(shape(nested));
  const Fields arguments = node.kind == Kind::generate ? at : graph::read(node.operands, at, Bounds::trusted);
  const Value of_one =
      Relaxer(dependencies_, *this, node.variables, arguments)(extent(node.body[nested.output()], axis));
  return dependencies_.uses(of_one, at) ? std::nullopt : std::optional(of_one);
}

// This is a proof by induction. It assumes that all fields keep their shapes, and withdraws that for each field whose
// next value then has another, until none is left to withdraw.
bool Facts::keeps_shape(const Node& loop, std::size_t field) {
  if (const auto& known = keeps_shape_[output_of(loop, 0)]; field < known.size()) return known[field];
  std::vector<bool> keeps(loop.variables.size(), true);
  for (bool is_settled = false; !is_settled;) {
    const Fields state = variables_like(loop.variables);
    for (std::size_t k = 0; k < state.size(); ++k) {
      if (keeps[k]) assume_shape(state[k], loop.operands[k]);
    }
    Relaxer relaxed(dependencies_, *this, loop.variables, state);
    is_settled = true;
    for (std::size_t k = 0; k < state.size(); ++k) {
      for (int axis = 0; keeps[k] && axis < state[k].rank(); ++axis) {
        keeps[k] = match(relaxed(extent(loop.body[k + 1], axis)), extent(loop.operands[k], axis)) != Match::unknown;
        is_settled = is_settled && keeps[k];
      }
    }
  }
  keeps_shape_[output_of(loop, 0)] = keeps;
  return keeps[field];
}

} // namespace espalier::detail::derivatives
