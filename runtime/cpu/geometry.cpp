#include "cpu/geometry.hpp"

#include "contraction_shape.hpp"
#include "threads.hpp"

#include <algorithm>

namespace espalier::detail::cpu {
namespace {

constexpr std::int64_t wanted_tasks = 64;
constexpr std::int64_t shortest_block = 256;
constexpr std::int64_t longest_block = 8192; // A scan's block of 32-bit elements stays in the first-level cache.
constexpr std::int64_t most_blocks = std::int64_t{1} << 20;
constexpr std::int64_t longest_sequential_sum = std::int64_t{1} << 14;
constexpr std::int64_t widest_tile = 4096;
constexpr std::int64_t smallest_transpose = 1024;
// Each shape of a lane span takes a compilation of its own. Only columns that are too large for the second-level cache
// repay it, since `Along` reads all their cache lines once for each column.
constexpr std::int64_t smallest_spanned_columns = std::int64_t{1} << 19;

using AxisExtents = std::span<const std::int64_t>;

std::int64_t power_of_two(std::int64_t at_least) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(at_least)));
}

void count_blocks(Geometry& geometry, std::int64_t positions) {
  geometry.blocks = std::max<std::int64_t>(divide_up(positions, geometry.block), 1);
}

void cut_along(Geometry& geometry, const form::Fused& fused) {
  const std::int64_t length = geometry.length();
  const std::int64_t shortest = fused.folds || fused.scans ? shortest_block : 64;
  const std::int64_t longest = fused.scans ? longest_block : 4 * longest_block;
  geometry.block = std::clamp(power_of_two(geometry.rows() * length / wanted_tasks), shortest, longest);
  geometry.block = std::max(geometry.block, power_of_two(length / most_blocks));
  geometry.tile = std::clamp<std::int64_t>(geometry.block / std::max<std::int64_t>(length, 1), 1, widest_tile);
  count_blocks(geometry, length);
}

void cut_across(Geometry& geometry, const form::Fused& fused) {
  geometry.block = std::max<std::int64_t>(geometry.length(), 1);
  if (!fused.scans) {
    const std::int64_t blocks = divide_up(wanted_tasks / 2, std::max<std::int64_t>(geometry.rows() / widest_tile, 1));
    geometry.block = std::clamp(divide_up(geometry.length(), blocks), shortest_block, longest_sequential_sum);
  }
  count_blocks(geometry, geometry.length());
  const std::int64_t tiles = divide_up(wanted_tasks / 4, geometry.blocks);
  geometry.tile = std::clamp<std::int64_t>(power_of_two(geometry.rows() / tiles), 64, widest_tile);
}

/// Each row is one block. Rows that lie side by side in memory are read faster the more of them a task takes.
void cut_recurrence(Geometry& geometry, const KernelTraits& traits, int requested_threads) {
  constexpr std::int64_t unit = 16;
  geometry.block = std::max<std::int64_t>(geometry.length(), 1);
  const std::int64_t threads = usable_threads(requested_threads);
  const std::int64_t rounds = ends_outer(traits) ? divide_up(geometry.rows(), threads * widest_tile / 4) : 8;
  geometry.tile =
      unit * std::max<std::int64_t>(divide_up(geometry.rows(), unit * threads * std::max<std::int64_t>(rounds, 1)), 1);
}

/// Only where the totals are too few to give many threads a tile each do several tasks share the summed axes.
Contraction cut_contraction(Geometry& geometry, const ContractionShape& shape) {
  constexpr std::int64_t most_shared_totals = std::int64_t{1} << 14;
  constexpr std::int64_t shortest_share = 2048;
  const std::int64_t shares = shape.totals() > most_shared_totals
                                  ? 1
                                  : std::clamp<std::int64_t>(geometry.length() / shortest_share, 1, wanted_tasks / 2);
  geometry.block = divide_up(geometry.length(), shares);
  geometry.tile = widest_tile / 4;
  count_blocks(geometry, geometry.length());
  return {.leaves_partials = geometry.blocks > 1};
}

Across across_for(const KernelTraits& traits, AxisExtents extents, std::int64_t length) {
  const bool may_narrow = ends_outer(traits) && !traits.math;
  return {.is_short = ends_outer(traits) && length <= Across::longest_unparked,
          .is_narrow = may_narrow && extents.back() <= Across::narrow_lanes};
}

void cut_transpose_tiles(Geometry& geometry, const TransposedLoads& loads, AxisExtents extents) {
  const std::int64_t lines = extents[to_bits(loads.axis)];
  const std::int64_t positions = geometry.length();
  const std::int64_t tiles = positions / lines / extents.back() * divide_up(lines, transpose_tile::lines) *
                             divide_up(extents.back(), transpose_tile::columns);
  geometry.box.inner = {0, tiles};
  geometry.area = divide_up(positions, tiles);
  geometry.block = std::max(divide_up(longest_block, geometry.area), tiles / most_blocks);
  count_blocks(geometry, tiles);
}

void cut_merge_path(Geometry& geometry) {
  const std::int64_t steps = geometry.rows() + geometry.length();
  geometry.block = std::clamp(power_of_two(steps / wanted_tasks), shortest_block, 4 * longest_block);
  geometry.block = std::max(geometry.block, power_of_two(geometry.length() / most_blocks));
  geometry.tile = std::max<std::int64_t>(geometry.rows(), 1);
  count_blocks(geometry, steps);
}

/// Both sides of a tile must hold a group of vectors.
bool suits_transpose(const form::Fused& fused, AxisExtents extents, std::int64_t positions) {
  return fused.transposed && fused.transposed->may_overlap && positions >= smallest_transpose &&
         std::min(extents[to_bits(fused.transposed->axis)], extents.back()) >= fused.transposed->lanes;
}

bool may_span_columns(const KernelTraits& traits) {
  return traits.folds() && !traits.folds().ordered && !traits.scans() && ends_outer(traits);
}

/// Takes the outer axes that follow the last inner one, if all their rows fit in one vector. `Across` would then leave
/// lanes idle, and `Along` would use only a part of each cache line that it reads.
std::optional<ColumnFolds> column_folds_for(const KernelTraits& traits, AxisExtents extents, std::int64_t length) {
  if (!may_span_columns(traits)) return std::nullopt;
  ColumnFolds span;
  for (std::size_t spanned = 0; spanned < extents.size(); ++spanned) {
    const std::size_t axis = extents.size() - 1 - spanned;
    if (!is_outer_axis(traits, axis))
      return length >= divide_up(smallest_spanned_columns, span.columns()) ? std::optional(span) : std::nullopt;
    if (spanned == span.extents.size() || extents[axis] == 0 ||
        extents[axis] > ColumnFolds::fewest_lanes / span.columns())
      break;
    span.extents.at(spanned) = static_cast<std::uint8_t>(extents[axis]);
  }
  return std::nullopt;
}

void cut_fused(Geometry& geometry, const KernelTraits& traits, AxisExtents extents, int requested_threads) {
  const auto& fused = traits.as<form::Fused>();
  Skeleton& skeleton = geometry.schedule.skeleton;
  const bool has_short_rows = traits.outer_axes != 0 && geometry.length() < short_row;
  const bool has_many_columns = ends_outer(traits) && extents.back() > ColumnFolds::fewest_lanes;
  if (fused.recurs) {
    skeleton = across_for(traits, extents, geometry.length());
    cut_recurrence(geometry, traits, requested_threads);
  } else if (suits_transpose(fused, extents, geometry.rows() * geometry.length())) {
    skeleton = Transpose{};
    cut_transpose_tiles(geometry, *fused.transposed, extents);
  } else if (const std::optional<ColumnFolds> span = column_folds_for(traits, extents, geometry.length())) {
    skeleton = *span;
    cut_along(geometry, fused);
    geometry.tile = span->columns();
  } else if (has_short_rows || has_many_columns) {
    skeleton = across_for(traits, extents, geometry.length());
    cut_across(geometry, fused);
  } else {
    skeleton = Along{};
    cut_along(geometry, fused);
  }
}

/// Adds each result of `column_folds_for` that begins with the first `spanned` extents of `span`.
void add_column_folds(std::vector<Schedule>& all, const KernelTraits& traits,
                      std::span<const std::optional<std::int64_t>> extents, ColumnFolds span, std::size_t spanned) {
  if (spanned == extents.size()) return;
  const std::size_t axis = extents.size() - 1 - spanned;
  if (!is_outer_axis(traits, axis)) {
    all.push_back({.skeleton = span});
    return;
  }
  const int most = spanned == span.extents.size() ? 0 : ColumnFolds::fewest_lanes / span.columns();
  for (int extent = 1; extent <= most; ++extent) {
    span.extents.at(spanned) = static_cast<std::uint8_t>(extent);
    if (extents[axis].value_or(extent) == extent) add_column_folds(all, traits, extents, span, spanned + 1);
  }
}

/// Empty for a fused kernel, which has several skeletons.
std::optional<Skeleton> only_skeleton(const KernelTraits& traits) {
  if (traits.is<form::SegmentedFold>()) return SegmentedFold{};
  if (traits.is<form::KernelLoop>()) return KernelLoop{};
  if (traits.is<form::TiledPipeline>()) return TiledPipeline{};
  if (traits.is<form::Wavefront>()) return Wavefront{};
  return std::nullopt;
}

} // namespace

Geometry geometry_of(const KernelTraits& traits, AxisExtents extents, const LaunchRange& range, bool is_partial,
                     int requested_threads) {
  Geometry geometry{.schedule = {.skeleton = only_skeleton(traits).value_or(Along{}), .is_partial = is_partial},
                    .box = box_of(traits, extents, range)};
  if (traits.is<form::SegmentedFold>()) {
    cut_merge_path(geometry);
  } else if (traits.is<form::KernelLoop>()) {
    geometry.tile = std::clamp<std::int64_t>(geometry.rows() / (4 * wanted_tasks), 1, widest_tile);
  } else if (const std::optional<ContractionShape> shape = contraction_shape(traits, extents, range);
             shape && (!is_partial || begins_outer(traits))) {
    geometry.schedule.skeleton = cut_contraction(geometry, *shape);
  } else if (traits.is<form::Fused>()) {
    std::vector<std::int64_t> covered;
    if (!extents.empty() && range.first_axis.size() != extents[0]) {
      covered.assign(extents.begin(), extents.end());
      covered[0] = range.first_axis.size();
    }
    cut_fused(geometry, traits, covered.empty() ? extents : covered, requested_threads);
  }
  return geometry;
}

Schedule schedule_of(const KernelTraits& traits, AxisExtents extents, bool is_partial) {
  return geometry_of(traits, extents, whole_range(traits, extents), is_partial).schedule;
}

std::vector<Schedule> possible_schedules(const KernelTraits& traits,
                                         std::span<const std::optional<std::int64_t>> extents) {
  if (const std::optional<Skeleton> only = only_skeleton(traits)) return {{.skeleton = *only}};
  const auto& fused = traits.as<form::Fused>();
  std::vector<Schedule> all;
  if (fused.contraction)
    all = {{.skeleton = Contraction{.leaves_partials = false}}, {.skeleton = Contraction{.leaves_partials = true}}};
  if (fused.recurs || traits.outer_axes != 0) {
    for (const std::int64_t last : {std::int64_t{1}, short_row}) {
      for (const std::int64_t length : {std::int64_t{1}, short_row}) {
        const Schedule across{
            .skeleton = across_for(traits, std::array{extents.empty() ? last : extents.back().value_or(last)}, length)};
        if (std::ranges::count(all, across) == 0) all.push_back(across);
      }
    }
  }
  if (fused.recurs) return all;
  if (fused.transposed && fused.transposed->may_overlap) all.push_back({.skeleton = Transpose{}});
  if (may_span_columns(traits)) add_column_folds(all, traits, extents, {}, 0);
  all.push_back({.skeleton = Along{}});
  return all;
}

std::optional<Schedule> likely_schedule(const KernelTraits& traits, bool is_partial) {
  if (traits.is<form::Fused>() && traits.outer_axes != 0) return std::nullopt;
  return Schedule{.skeleton = only_skeleton(traits).value_or(Along{}), .is_partial = is_partial};
}

} // namespace espalier::detail::cpu
