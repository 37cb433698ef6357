// Decides which part of a launch each rank runs, and what data it needs for that. All ranks work this out in the same
// way, without a message.
#pragma once

#include "kernel_space.hpp"
#include "plan.hpp"
#include "ranks/parts.hpp"
#include "ranks/reach.hpp"

#include <functional>

namespace espalier::detail::ranks {

/// The largest fraction of an array that one rank may be sent. More than that, as for one huge row, counts as
/// collecting the array on one rank, which is refused.
constexpr double largest_share = 0.75;

/// Thrown for a launch that would need more than a small array on one rank.
struct Refusal {
  std::size_t kernel = 0;
  std::optional<std::uint32_t> origin; ///< The entry of the listing that made the read which needs too much.
  std::int64_t elements = 0;
  bool is_whole = false; ///< The kernel cannot be divided at all.
};

/// Whether some rank has so much more than an even share that it is worth a pass to spread it.
bool is_crowded(const Cuts& parts, const Sharing& sharing);

/// The values of a launch's scalars, and the layouts of its arrays.
struct Circumstances {
  std::vector<std::int64_t> extents, measures;
  std::vector<std::int64_t> counts; ///< The size of each output that is `counted`, and 0 for the others.
  std::vector<Layout> layouts;
  std::int64_t steps = 1; ///< The steps that this launch of a tiled loop takes.
  /// Gives where the elements of a segmented fold are cut, given the cuts between its rows. If it is null, the elements
  /// are assumed to be cut evenly.
  std::function<Cuts(const Cuts& rows)> find_elements = nullptr;
  /// Gives cuts between its rows that leave each rank about the same sum of rows and elements.
  std::function<Cuts()> balance_rows = nullptr;
};

class Division {
public:
  /// Throws `Refusal`.
  Division(const step::Launch& launch, const KernelTraits& traits, Circumstances given, const Sharing& sharing);

  /// Whether each rank runs the whole launch.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// Whether rows are cut, so that a fold or a scan continues from one rank to the next.
  [[nodiscard]] bool cuts_rows() const { return !is_whole_ && !begins_outer(traits_); }
  [[nodiscard]] std::int64_t extent() const { return given_.measures[0]; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] LaunchRange range_of(int rank) const;

  [[nodiscard]] const Layout& layout(std::size_t array) const { return given_.layouts[array]; }
  [[nodiscard]] std::int64_t length_of(std::size_t array) const;
  [[nodiscard]] std::int64_t bytes_of(std::size_t array) const;
  /// Where an array is cut, in elements. Each rank has the rows whose start it holds.
  [[nodiscard]] Cuts elements_of(std::size_t array) const;
  /// The bytes of each array that running `range` can read. Arrays that are whole have none.
  [[nodiscard]] std::vector<Ranges> needs(const LaunchRange& range) const;

  /// Where an output is cut, in elements. Empty if each rank has all of it.
  [[nodiscard]] std::optional<Cuts> cuts_of(std::size_t output) const;
  [[nodiscard]] std::int64_t count_of(std::size_t output) const;
  /// The array that an output starts as.
  [[nodiscard]] std::size_t source_of(std::size_t output) const;

private:
  [[nodiscard]] std::int64_t row_length(std::size_t array) const;
  [[nodiscard]] Ranges with_margins(Range rows) const;
  [[nodiscard]] Ranges bytes_for(const RowNeed& need, const Reach& reach) const;
  [[nodiscard]] std::optional<Refusal> refusal_of_whole() const;
  [[nodiscard]] bool can_divide() const;
  void divide();
  void divide_elements();
  void refuse_wide_reads(int rank) const;

  const step::Launch& launch_;
  const Split& split_;
  const KernelTraits& traits_;
  Circumstances given_;
  Sharing sharing_;
  Space space_;
  bool is_whole_ = true;
  Cuts rows_, elements_;
};

/// `scalar` gives the value of a slot, and `layout` that of a buffer.
Circumstances circumstances_of(const step::Launch& launch, const KernelTraits& traits,
                               const std::function<std::int64_t(Slot)>& scalar,
                               const std::function<Layout(Slot)>& layout);

} // namespace espalier::detail::ranks
