// A stencil is a `generate` that reads at the point's index plus a constant, with the boundary rule bringing that index
// back into the grid. The optimizer finds the halo and the interior in any code of this form, however it was written.
#include "derived/stencils.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace espalier::detail::derived {
namespace {

constexpr std::int64_t largest_offset = INT32_MAX;

Scalar brought_inside(const Scalar& moved, const Scalar& extent, boundary::Rule rule, std::int64_t offset) {
  if (rule == boundary::clamp || rule == boundary::keep) return offset < 0 ? moved.max(0) : moved.min(extent - 1);
  return moved.apply(rule == boundary::wrap ? Op::wrap : Op::mirror, extent);
}

void require_offsets(const Displacement& offsets, std::size_t rank, Site site) {
  if (offsets.size() != rank) {
    throw ShapeError(
        describe(site, fmt::format("the offsets [{}] do not fit a grid of rank {}", fmt::join(offsets, ", "), rank)));
  }
  for (const std::int64_t offset : offsets) {
    if (offset < -largest_offset || offset > largest_offset)
      throw ShapeError(describe(site, fmt::format("the offset {} is beyond the limit of {}", offset, largest_offset)));
  }
}

bool keeps(const Side& side) { return !side.value && side.rule == boundary::keep; }

/// Whether no read of this grid crosses a side that keeps its points.
Scalar stays_inside(const Neighborhood& around) {
  Scalar inside = truth_constant(true);
  for (std::size_t axis = 0; axis < around.at.size(); ++axis) {
    std::int64_t before = 0;
    std::int64_t after = 0;
    for (const Displacement& read : around.reads) {
      if (!keeps(side_toward(around.grid, axis, read[axis]))) continue;
      before = std::max(before, -read[axis]);
      after = std::max(after, read[axis]);
    }
    const Scalar index = around.at[axis];
    if (before > 0) inside = inside & index_constant(before).apply(Op::less_equal, index);
    if (after > 0)
      inside = inside & (index < Scalar(graph::extent(around.grid.fields[0], static_cast<int>(axis))) - after);
  }
  return inside;
}

/// The old value of a point whose new one is `values`: that of the first grid, or those of all grids.
Fields old_value(const Fields& values, const Neighborhoods& around) {
  Fields old;
  for (const auto& each : around) {
    if (old.empty() || values.size() > around[0]->grid.fields.size())
      old.append(graph::read(each->grid.fields, each->at, Bounds::trusted, each->site));
  }
  const auto are_alike = [](const Value& a, const Value& b) { return a.type() == b.type() && a.rank() == b.rank(); };
  if (std::ranges::equal(values, old, are_alike)) return old;
  throw Error(describe(around[0]->site, "with boundary::keep, the function must give the element type of the first "
                                        "grid, or a tuple with that of each grid; write es::cast<T>(x), or choose "
                                        "another boundary"));
}

} // namespace

void require_sides(const Sides& sides, int rank, Site site) {
  if (std::ssize(sides) == std::ptrdiff_t{2} * rank) return;
  throw ShapeError(describe(site, fmt::format("a grid of rank {} needs a boundary for each axis, but has them for {}",
                                              rank, sides.size() / 2)));
}

Fields common_shape(const std::vector<Grid>& grids, Site site) {
  Fields shape = graph::shape(grids[0].fields[0]);
  for (const Grid& other : grids | std::views::drop(1))
    shape = graph::same_shape(shape, graph::shape(other.fields[0]), site);
  return shape;
}

Neighborhoods neighborhoods(const std::vector<Grid>& grids, const Fields& at, Site site) {
  Neighborhoods around;
  for (const Grid& grid : grids)
    around.push_back(std::make_shared<Neighborhood>(Neighborhood{.grid = grid, .at = at, .site = site}));
  return around;
}

const Side& side_toward(const Grid& grid, std::size_t axis, std::int64_t offset) {
  return grid.sides[(2 * axis) + (offset > 0 ? 1 : 0)];
}

Fields neighbor(Neighborhood& around, const Displacement& offsets) {
  require_offsets(offsets, around.at.size(), around.site);
  around.reads.push_back(offsets);
  Fields at = around.at;
  std::vector<std::pair<Scalar, const Side*>> tests;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (offsets[axis] == 0) continue;
    const Side& side = side_toward(around.grid, axis, offsets[axis]);
    const Scalar extent = graph::extent(around.grid.fields[0], static_cast<int>(axis));
    const Scalar moved = Scalar(at[axis]) + offsets[axis];
    at[axis] = side.value ? moved : brought_inside(moved, extent, side.rule, offsets[axis]);
    if (side.value) tests.emplace_back(moved.apply(Op::inside, extent), &side);
  }
  Fields element = graph::read(around.grid.fields, at, tests.empty() ? Bounds::trusted : Bounds::lenient, around.site);
  for (const auto& [is_inside, side] : tests | std::views::reverse) {
    element = side->is_constant ? select_fields(is_inside, element, side->value(at))
                                : graph::cond(is_inside, element, side->value(at), around.site);
  }
  return element;
}

Fields value_at_point(const PointFunction& function, const Neighborhoods& around) {
  Fields values = function(around);
  if (std::ranges::none_of(around, [](const auto& each) { return std::ranges::any_of(each->grid.sides, keeps); }))
    return values;
  Scalar inside = truth_constant(true);
  for (const auto& each : around) inside = inside & stays_inside(*each);
  return graph::cond(inside, values, old_value(values, around), around[0]->site);
}

Fields stencil(const std::vector<Grid>& grids, const PointFunction& function, Site site) {
  return graph::generate(
      common_shape(grids, site),
      [&](const Fields& at) { return value_at_point(function, neighborhoods(grids, at, site)); }, site);
}

} // namespace espalier::detail::derived
