#include "ranks/division.hpp"

namespace espalier::detail::ranks {
namespace {

using Size = step::Output::Size;

// A position that runs a kernel loop counts as this many, when a launch is tested for being small.
constexpr double positions_per_loop = 64;
// The extra rows that a rank may read: its part may begin and end within a row, and a boundary may add one at each end.
constexpr double edge_rows = 4;

std::int64_t longest_of(const Cuts& parts) {
  std::int64_t longest = 0;
  for (int rank = 0; rank < parts.ranks(); ++rank) longest = std::max(longest, parts[rank].size());
  return longest;
}

} // namespace

bool is_crowded(const Cuts& parts, const Sharing& sharing) {
  const std::int64_t share = parts.total() / sharing.ranks;
  return longest_of(parts) > share + (share / 4) + sharing.small_size;
}

Circumstances circumstances_of(const step::Launch& launch, const KernelTraits& traits,
                               const std::function<std::int64_t(Slot)>& scalar,
                               const std::function<Layout(Slot)>& layout) {
  Circumstances given;
  std::ranges::transform(launch.extents, std::back_inserter(given.extents), scalar);
  std::ranges::transform(launch.split.value().measures, std::back_inserter(given.measures), scalar);
  std::ranges::transform(launch.inputs, std::back_inserter(given.layouts), layout);
  for (const step::Output& output : launch.outputs) {
    given.counts.push_back(output.size == Size::counted ? scalar(output.count) : 0);
    if (output.size == Size::source) given.layouts.push_back(layout(output.source));
  }
  if (is_tiled_loop(traits)) given.steps = scalar(launch.scalars[0]);
  return given;
}

Division::Division(const step::Launch& launch, const KernelTraits& traits, Circumstances given, const Sharing& sharing)
    : launch_(launch), split_(launch.split.value()), traits_(traits), given_(std::move(given)), sharing_(sharing),
      space_(space_of(traits, given_.extents)) {
  const auto rows = static_cast<double>(space_.rows);
  const auto length = static_cast<double>(space_.length);
  const bool is_paired = split_.roles.work == Roles::Work::paired;
  const double positions = (traits.is<form::SegmentedFold>() ? rows + length : rows * length) *
                           (traits.loops && !is_paired ? positions_per_loop : 1);
  const bool is_small =
      split_.roles.work != Roles::Work::divided && positions < static_cast<double>(sharing.smallest_split);
  if (!can_divide() || (is_small && is_paired)) {
    if (const std::optional<Refusal> refusal = refusal_of_whole()) throw Refusal(*refusal);
  } else if (!is_small || refusal_of_whole()) {
    divide();
  }
}

// A tile's margin must not meet itself around the grid.
bool Division::can_divide() const {
  const auto* pipeline = traits_.find<form::TiledPipeline>();
  const bool is_too_short =
      pipeline != nullptr && pipeline->tiles.is_cyclic(0) && pipeline->tiles.widest(0).width() >= extent();
  return split_.roles.work != Roles::Work::whole && !is_too_short;
}

std::optional<Refusal> Division::refusal_of_whole() const {
  std::int64_t most = 0;
  const std::vector<Ranges> all = needs(range_of(0));
  for (std::size_t array = 0; array < all.size(); ++array)
    most = std::max(most, size_of(all[array]) / split_.arrays[array].element_bytes);
  for (std::size_t output = 0; output < launch_.outputs.size(); ++output) most = std::max(most, count_of(output));
  if (most <= sharing_.small_size) return std::nullopt;
  return Refusal{.kernel = launch_.kernel, .origin = std::nullopt, .elements = most, .is_whole = true};
}

void Division::divide() {
  is_whole_ = false;
  rows_ = Cuts::even(extent(), sharing_.ranks);
  const auto model = std::ranges::find_if(split_.models, [&](std::size_t array) { return layout(array).has_value(); });
  if (model != split_.models.end())
    rows_ = rows_of(layout(*model), extent(), row_length(*model) * split_.arrays[*model].element_bytes, sharing_.ranks);
  if (traits_.is<form::SegmentedFold>()) divide_elements();
  if (std::ranges::none_of(given_.layouts, &Layout::has_value)) return;
  for (int rank = 0; rank < sharing_.ranks; ++rank) refuse_wide_reads(rank);
}

void Division::divide_elements() {
  elements_ = given_.find_elements ? given_.find_elements(rows_) : Cuts::even(space_.length, sharing_.ranks);
  if (!given_.balance_rows || !is_crowded(elements_, sharing_)) return;
  rows_ = given_.balance_rows();
  elements_ = given_.find_elements(rows_);
}

// A rank may receive `small_size` elements beyond those that it has, or beyond those that its share of the work
// explains.
void Division::refuse_wide_reads(int rank) const {
  const LaunchRange own = range_of(rank);
  const std::vector<Reach> reach = reach_of(split_.terms, given_.measures, with_margins(own.first_axis), own.elements);
  const double share =
      std::min(static_cast<double>(own.first_axis.size()) / static_cast<double>(std::max<std::int64_t>(extent(), 1)),
               largest_share);
  const double own_rows_and_elements =
      static_cast<double>(size_of(with_margins(own.first_axis))) +
      std::min(static_cast<double>(own.elements.size()), largest_share * static_cast<double>(space_.length));
  for (const RowNeed& need : split_.needs) {
    const Layout& held = layout(need.array);
    if (!held) continue;
    const Ranges bytes = bytes_for(need, reach[need.rows]);
    const int size = split_.arrays[need.array].element_bytes;
    const double rows = need.follows && reach[need.rows]
                            ? std::max(own_rows_and_elements,
                                       share * static_cast<double>(given_.measures[split_.arrays[need.array].rows])) +
                                  edge_rows
                            : 0;
    const std::int64_t elements = size_of(bytes) / size;
    const double beyond_share = static_cast<double>(elements) - (rows * static_cast<double>(row_length(need.array)));
    if (beyond_share > static_cast<double>(sharing_.small_size) &&
        size_of(without(bytes, (*held)[rank])) / size > sharing_.small_size)
      throw Refusal{.kernel = launch_.kernel, .origin = need.origin, .elements = elements, .is_whole = false};
  }
}

LaunchRange Division::range_of(int rank) const {
  if (is_whole_) return {.first_axis = {0, extent()}, .elements = {0, space_.length}};
  return {.first_axis = rows_[rank], .elements = traits_.is<form::SegmentedFold>() ? elements_[rank] : Range{}};
}

std::int64_t Division::row_length(std::size_t array) const { return given_.measures[split_.arrays[array].row_length]; }
std::int64_t Division::length_of(std::size_t array) const {
  return given_.measures[split_.arrays[array].rows] * row_length(array);
}
std::int64_t Division::bytes_of(std::size_t array) const {
  return length_of(array) * split_.arrays[array].element_bytes;
}

Cuts Division::elements_of(std::size_t array) const {
  const SplitArray& sizes = split_.arrays[array];
  return rows_of(layout(array), given_.measures[sizes.rows], row_length(array) * sizes.element_bytes, sharing_.ranks)
      .times(row_length(array));
}

Ranges Division::with_margins(Range rows) const {
  if (!traits_.is<form::TiledPipeline>() || rows.empty()) return united({rows});
  const TileTraits& tiles = traits_.as<form::TiledPipeline>().tiles;
  const std::int64_t steps_not_taken = tiles.depth - given_.steps;
  const Range grown{rows.begin - tiles.widest(0).before + (steps_not_taken * tiles.growth[0].before),
                    rows.end + tiles.widest(0).after - (steps_not_taken * tiles.growth[0].after)};
  return tiles.is_cyclic(0) ? wrapped(grown, extent()) : united({grown.within({0, extent()})});
}

Ranges Division::bytes_for(const RowNeed& need, const Reach& reach) const {
  const SplitArray& array = split_.arrays[need.array];
  const Range all{0, given_.measures[array.rows]};
  const std::int64_t row_bytes = row_length(need.array) * array.element_bytes;
  Ranges bytes;
  for (const Range reached : reach.value_or(Ranges{all})) {
    const Range rows = reached.within(all);
    if (rows.empty()) continue;
    const Range range{rows.begin * row_bytes,
                      (rows.end * row_bytes) - (std::int64_t{need.unused_tail} * array.element_bytes)};
    bytes.push_back(range.within({0, layout(need.array).value().total()}));
  }
  return united(std::move(bytes));
}

std::vector<Ranges> Division::needs(const LaunchRange& range) const {
  std::vector<Ranges> all(split_.arrays.size());
  if (std::ranges::none_of(given_.layouts, &Layout::has_value)) return all;
  const std::vector<Reach> reach =
      reach_of(split_.terms, given_.measures, with_margins(range.first_axis), range.elements);
  for (const RowNeed& need : split_.needs) {
    if (layout(need.array)) std::ranges::copy(bytes_for(need, reach[need.rows]), std::back_inserter(all[need.array]));
  }
  for (Ranges& ranges : all) ranges = united(std::move(ranges));
  return all;
}

std::size_t Division::source_of(std::size_t output) const {
  const auto earlier = std::span(launch_.outputs).first(output);
  return launch_.inputs.size() + to_bits(std::ranges::count(earlier, Size::source, &step::Output::size));
}

std::int64_t Division::count_of(std::size_t output) const {
  const Size size = launch_.outputs[output].size;
  if (size == Size::found) return 0;
  if (size == Size::counted) return given_.counts[output];
  if (size == Size::source) return length_of(source_of(output));
  return size == Size::rows ? space_.rows : space_.rows * space_.length;
}

std::optional<Cuts> Division::cuts_of(std::size_t output) const {
  const Size size = launch_.outputs[output].size;
  if (is_whole_ || (size == Size::rows && cuts_rows())) return std::nullopt;
  if (size != Size::source) return rows_.times(extent() == 0 ? 0 : count_of(output) / extent());
  if (split_.roles.scatters == Roles::Scatters::received) return elements_of(source_of(0));
  return Cuts::even(sharing_.ranks, sharing_.ranks).times(count_of(output));
}

} // namespace espalier::detail::ranks
