#include "contraction_shape.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::int64_t fewest_totals = 16, fewest_products = 512;

} // namespace

std::optional<ContractionShape> contraction_shape(const KernelTraits& traits, std::span<const std::int64_t> extents,
                                                  const LaunchRange& range) {
  const std::optional<ContractionTraits> contraction = traits.contraction();
  if (!contraction || std::ranges::count(extents, 0) > 0) return std::nullopt;
  const auto positions = [&](std::uint64_t axes) {
    Range all = (axes & 1U) != 0 ? range.first_axis : Range{0, 1};
    for (std::size_t axis = 1; axis < extents.size(); ++axis)
      all = all.times(((axes >> axis) & 1U) != 0 ? extents[axis] : 1);
    return all;
  };
  const ContractionShape shape{.batch =
                                   positions(traits.outer_axes & ~(contraction->row_axes | contraction->column_axes)),
                               .rows = positions(contraction->row_axes),
                               .columns = positions(contraction->column_axes),
                               .summed = positions(~traits.outer_axes)};
  const std::int64_t totals = shape.rows.size() * shape.columns.size();
  const bool is_thin = std::min(shape.rows.size(), shape.columns.size()) == 1;
  const bool is_large = totals >= fewest_totals && totals * shape.summed.size() >= fewest_products;
  return is_large && (!is_thin || contraction->has_costly_operands) ? std::optional(shape) : std::nullopt;
}

} // namespace espalier::detail
