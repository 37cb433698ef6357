#include "derived/levels.hpp"

#include "derived/scalar.hpp"

namespace espalier::detail::derived {
namespace {

Fields extents_of_rows(const Value& nested, Site site) {
  if (graph::signature_of(nested).inner().outer_rank() == 1) return {};
  const auto shape = [](const Fields& row) { return graph::shape(row[0]); };
  const Fields extents = graph::zip_with({nested}, nested.outer_rank(), shape, site);
  return graph::reshape(extents, {size(nested)}, site);
}

/// The row at `position`. A row with several axes is stored flat in `rows`, and gets its shape back from `extents`.
Fields reshaped_row(const Fields& rows, const Fields& extents, const Value& position) {
  Fields row = graph::read(rows, {position}, Bounds::lenient);
  if (extents.empty()) return row;
  const Fields shape =
      with_each(graph::read(extents, {position}, Bounds::lenient), [](const Scalar& extent) { return extent.max(0); });
  return graph::generate(
      shape, [&](const Fields& at) { return graph::read(row, {row_major_position(at, shape)}, Bounds::lenient); }, {});
}

Nesting nesting_within(const Value& array) {
  return (array.nesting() | (Nesting{1} << array.rank())) >> array.outer_rank();
}

} // namespace

Level level_of(const Value& nested, Site site) {
  return {.offsets = graph::offsets(nested, site), .extents = extents_of_rows(nested, site)};
}

Fields with_level(const Fields& vector, const Fields& shape, const Level& level, Site site) {
  Fields rows = graph::split(vector, level.offsets, Bounds::trusted, site);
  if (shape.size() == 1 && level.extents.empty()) return rows;
  return graph::generate(
      shape, [&](const Fields& at) { return reshaped_row(rows, level.extents, row_major_position(at, shape)); }, site);
}

Fields parts_of(const Fields& nested, bool abbreviated) {
  Fields parts = graph::shape(nested[0]);
  Fields inner = nested;
  for (; inner[0].is_nested(); inner = graph::concat(inner, Bounds::trusted, {})) {
    parts.add(graph::offsets(inner[0], abbreviated ? Bounds::lenient : Bounds::checked, {}));
    parts.append(extents_of_rows(inner[0], {}));
  }
  return parts + inner;
}

Fields from_parts(const Fields& parts, std::span<const int> ranks) {
  auto next = static_cast<std::size_t>(ranks[0]);
  std::vector<Level> levels;
  for (const int rank : ranks.subspan(1)) {
    levels.push_back({.offsets = parts[next], .extents = parts.slice(next + 1, rank > 1 ? to_bits(rank) : 0)});
    next += 1 + levels.back().extents.size();
  }
  Fields nested = parts.from(next);
  for (std::size_t k = levels.size(); k-- > 0;) {
    const Fields shape = k == 0 && ranks[0] != 1 ? parts.slice(0, to_bits(ranks[0]))
                                                 : Fields{Scalar(graph::extent(levels[k].offsets, 0)) - 1};
    nested = with_level(nested, shape, levels[k], {});
  }
  return nested;
}

std::vector<int> level_ranks(int outer_rank, Nesting nesting) {
  std::vector<int> ranks{outer_rank};
  for (; nesting > 1; nesting >>= ranks.back()) ranks.push_back(std::countr_zero(nesting & ~Nesting{1}));
  return ranks;
}

std::vector<int> level_ranks(const Value& nested) { return level_ranks(nested.outer_rank(), nesting_within(nested)); }

Value element_nesting(const Value& array) { return graph::constant(Type::u64, nesting_within(array)); }

Fields result_parts(const Fields& nested) {
  return Fields{index_constant(nested[0].outer_rank())} + parts_of(nested, /*abbreviated=*/true);
}

} // namespace espalier::detail::derived
