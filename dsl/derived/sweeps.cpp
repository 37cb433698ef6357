// A sweep is defined as a loop that updates one point in each step. The loop's state also carries the skews of its
// wavefronts, which tell a back end which points it may update in parallel.
#include "derived/stencils.hpp"

#include <algorithm>

namespace espalier::detail::derived {
namespace {

using Mask = std::function<Scalar(const Fields&)>;

bool wraps(const Grid& grid, std::size_t axis, std::int64_t offset) {
  const Side& side = side_toward(grid, axis, offset);
  return offset != 0 && !side.value && side.rule == boundary::wrap;
}

/// The scalars that define the wavefronts: the skew of each axis but the last, and then the lead. See `SweepWords`.
Fields wavefront_scalars(const Neighborhood& around) {
  const Fields shape = graph::shape(around.grid.fields[0]);
  const auto span = [&](const Displacement& read, std::size_t axis) {
    const Scalar longest = (Scalar(shape[axis]) - 1).max(0);
    return wraps(around.grid, axis, read[axis]) ? longest : longest.min(std::abs(read[axis]));
  };
  std::vector<Scalar> skews(shape.size(), index_constant(0));
  skews.back() = index_constant(1);
  Scalar lead = index_constant(0);
  for (std::size_t axis = shape.size() - 1; axis-- > 0;) {
    for (const Displacement& read : around.reads) {
      if (read[axis] == 0) continue;
      Scalar skew = index_constant(1);
      for (std::size_t later = axis + 1; later < shape.size(); ++later)
        skew = skew + (skews[later] * span(read, later));
      skews[axis] = skews[axis].max(skew);
      if (axis == 0) lead = lead.max(span(read, 1));
    }
  }
  skews.back() = lead;
  Fields words;
  for (const Scalar& word : skews) words.add(word);
  return words;
}

/// The indices of the next point in row-major order.
Fields advanced(Fields at, const Fields& shape) {
  Scalar carry = truth_constant(true);
  for (std::size_t axis = at.size(); axis-- > 0;) {
    const Scalar moved = Scalar(at[axis]) + carry.as(Type::i64);
    carry = moved.equals(shape[axis]);
    at[axis] = axis == 0 ? moved : select(carry, index_constant(0), moved);
  }
  return at;
}

Fields masked_stencil(const std::vector<Grid>& grids, const Mask& mask, const PointFunction& function, Site site) {
  const auto chosen = [&](const Neighborhoods& around) {
    const Fields& at = around[0]->at;
    return graph::cond(mask(at), function(around), graph::read(grids[0].fields, at, Bounds::trusted), site);
  };
  return stencil(grids, chosen, site);
}

Fields sweep_in_order(std::vector<Grid> grids, const Fields& shape, const Mask& mask, const PointFunction& function,
                      Site site) {
  if (shape.empty()) return masked_stencil(grids, mask, function, site);
  auto loop = graph::node(Kind::loop, grids[0].fields, site);
  loop->sweeps = true;
  const auto new_variables = [&](const Fields& first) {
    Fields made;
    for (const Value& field : first) {
      made.add(graph::variable(graph::signature_of(field)));
      loop->outputs.push_back(graph::signature_of(field));
    }
    loop->variables.append(made);
    return made;
  };
  // The first point's indices are computed from `shape`, so that they fail if the grids' shapes differ.
  const Fields origin = with_each(shape, [](const Scalar& extent) { return extent.min(0); });
  const Fields grid = grids[0].fields = new_variables(grids[0].fields);
  const Fields at = new_variables(origin);
  Neighborhoods around = neighborhoods(grids, at, site);
  const Fields values = value_at_point(function, around);
  around[0]->grid.fields = loop->operands;
  const Fields form = wavefront_scalars(*around[0]);
  loop->operands.append(origin + form);

  const Fields extents = graph::shape(grid[0]);
  Scalar goes_on = Scalar(at[0]) < extents[0];
  for (const Value& extent : extents.from(1)) goes_on = goes_on & (Scalar(extent) > 0);
  auto update = graph::node(Kind::scatter, grid, site);
  update->sweeps = true;
  update->body = Fields{mask(at)} + at + values;
  for (const Value& field : grid) update->outputs.push_back(graph::signature_of(field));
  loop->body = Fields{goes_on} + graph::finish(std::move(update)) + advanced(at, extents) + new_variables(form);
  return graph::finish(std::move(loop)).slice(0, grid.size());
}

/// Whether a read is of the point itself, or of one that has the other color.
bool keeps_colors_apart(const Grid& grid, const Displacement& read) {
  std::int64_t distance = 0;
  for (std::size_t axis = 0; axis < read.size(); ++axis) {
    if (wraps(grid, axis, read[axis])) return false;
    distance += std::abs(read[axis]);
  }
  return distance <= 1;
}

} // namespace

Fields sweep(const std::vector<Grid>& grids, const Fields& mask, const PointFunction& function, Site site) {
  Fields shape = common_shape(grids, site);
  if (!mask.empty()) {
    graph::require_rank(mask[0].rank(), static_cast<int>(shape.size()), site);
    shape = graph::same_shape(shape, graph::shape(mask[0]), site);
  }
  const auto is_chosen = [&](const Fields& at) {
    return mask.empty() ? truth_constant(true) : Scalar(graph::read(mask, at, Bounds::trusted)[0]);
  };
  return sweep_in_order(grids, shape, is_chosen, function, site);
}

// If no point reads another of its own color, the order of the updates cannot matter, and a stencil is far faster than
// a sweep.
Fields sweep(const std::vector<Grid>& grids, Checkerboard color, const PointFunction& function, Site site) {
  const auto has_color = [&](const Fields& at) {
    Scalar sum = index_constant(0).as(Type::i32);
    for (const Value& index : at) sum = sum + Scalar(index).as(Type::i32);
    return (sum & 1).equals(color == Checkerboard::black);
  };
  bool is_unordered = true;
  const auto watched = [&](const Neighborhoods& around) {
    Fields values = function(around);
    is_unordered = std::ranges::all_of(around[0]->reads,
                                       [&](const Displacement& read) { return keeps_colors_apart(grids[0], read); });
    return values;
  };
  const Fields at_once = masked_stencil(grids, has_color, watched, site);
  return is_unordered ? at_once : sweep_in_order(grids, common_shape(grids, site), has_color, function, site);
}

} // namespace espalier::detail::derived
