#include "ir/access_map.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::ir {
namespace {

/// Adds `a * b` to `sum`, unless the product is too large to expand.
bool add_product(Polynomial& sum, const Polynomial& a, const Polynomial& b) {
  const std::optional<Polynomial> product = multiply(a, b);
  if (product) sum = add_scaled(std::move(sum), *product, 1);
  return product.has_value();
}

} // namespace

bool AffineIndex::moves_with(std::size_t axis) const {
  return !strides[axis].empty() || ((irregular_axes >> axis) & 1U) != 0;
}

bool AffineIndex::is_contiguous_along(std::size_t axis) const {
  return is_one_of(constant_stride(axis).value_or(0), -2, -1, 1, 2);
}

std::optional<std::size_t> AffineIndex::only_axis() const {
  std::optional<std::size_t> found;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (moves_with(axis) && std::exchange(found, axis)) return std::nullopt;
  }
  return found;
}

AffineIndex affine_index(const Polynomial& value, const Ids& axes, const DependsOnAxis& depends) {
  AffineIndex index{.strides = std::vector<Polynomial>(axes.size())};
  for (const auto& [factors, coefficient] : value) {
    Ids moving;
    Ids fixed;
    std::uint64_t used_axes = 0;
    for (const Id factor : factors) {
      std::uint64_t own = 0;
      for (std::size_t axis = 0; axis < axes.size(); ++axis) own |= to_bits(depends(factor, axis)) << axis;
      (own == 0 ? fixed : moving).push_back(factor);
      used_axes |= own;
    }
    const auto axis = moving.size() == 1 ? std::ranges::find(axes, moving[0]) : axes.end();
    if (moving.empty()) {
      index.offset.emplace(factors, coefficient);
    } else if (axis != axes.end()) {
      index.strides[to_bits(axis - axes.begin())].emplace(fixed, coefficient);
    } else {
      index.rest.emplace(factors, coefficient);
      index.irregular_axes |= used_axes;
    }
  }
  return index;
}

AffineIndex affine_index(const Program& program, Id value, const Ids& space) {
  return affine_index(expand(program, value), space,
                      [&](Id factor, std::size_t axis) { return program.uses(factor, space[axis]); });
}

AccessMap access_map(const Program& program, const Ids& indices, const Ids& space) {
  AccessMap map;
  for (const Id index : indices) map.push_back(affine_index(program, index, space));
  return map;
}

std::optional<AccessMap> compose(const AccessMap& outer, const AccessMap& inner) {
  if (!std::ranges::all_of(outer, &AffineIndex::is_affine) || !std::ranges::all_of(inner, &AffineIndex::is_affine))
    return std::nullopt;
  const std::size_t rank = inner.empty() ? 0 : inner[0].strides.size();
  AccessMap map;
  bool fits = true;
  for (const AffineIndex& index : outer) {
    AffineIndex& composed =
        map.emplace_back(AffineIndex{.strides = std::vector<Polynomial>(rank), .offset = index.offset});
    for (std::size_t middle = 0; middle < inner.size(); ++middle) {
      fits = fits && add_product(composed.offset, index.strides[middle], inner[middle].offset);
      for (std::size_t axis = 0; axis < rank; ++axis)
        fits = fits && add_product(composed.strides[axis], index.strides[middle], inner[middle].strides[axis]);
    }
  }
  return fits ? std::optional(map) : std::nullopt;
}

// If `element = stride * position + offset` and the stride is 1 or -1, then `position = stride * (element - offset)`.
std::optional<AccessMap> invert(const AccessMap& map) {
  AccessMap inverse(map.size());
  for (std::size_t own = 0; own < map.size(); ++own) {
    const AffineIndex& index = map[own];
    const std::optional<std::size_t> axis = index.only_axis();
    if (index.strides.size() != map.size() || !index.is_affine() || !axis) return std::nullopt;
    const std::int64_t stride = index.constant_stride(*axis).value_or(0);
    if (!is_one_of(stride, -1, 1) || !inverse[*axis].strides.empty()) return std::nullopt;
    inverse[*axis] = {.strides = std::vector<Polynomial>(map.size()), .offset = add_scaled({}, index.offset, -stride)};
    inverse[*axis].strides[own] = index.strides[*axis];
  }
  return inverse;
}

// An index that follows a single axis counts as contiguous whatever it does with it, as under a clamp or a small step.
std::optional<std::size_t> contiguous_axis(const AccessMap& map, std::size_t own) {
  const AffineIndex& index = map[own];
  for (std::size_t axis = index.strides.size(); axis-- > 0;) {
    const auto moves = [&](const AffineIndex& each) { return each.moves_with(axis); };
    if (moves(index) && std::ranges::count_if(map, moves) == 1 &&
        (index.only_axis() || index.is_contiguous_along(axis)))
      return axis;
  }
  return std::nullopt;
}

} // namespace espalier::detail::ir
