// Ranges of rows or of bytes, and the cuts between the ranks' parts.
#pragma once

#include "box.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace espalier::detail::ranks {

using detail::Range;

/// Ranges that are sorted and not empty, and that neither overlap nor touch.
using Ranges = std::vector<Range>;

/// Brings any ranges into that form.
Ranges united(Ranges ranges);
Ranges without(const Ranges& ranges, Range hole);
std::int64_t size_of(const Ranges& ranges);

/// Where each rank's part begins, and then where the last ends.
class Cuts {
public:
  Cuts() = default;
  explicit Cuts(std::vector<std::int64_t> places) : places_(std::move(places)) {}
  /// Cuts `total` as evenly as possible. Lower ranks get the longer parts.
  static Cuts even(std::int64_t total, int ranks);
  static Cuts from_sizes(const std::vector<std::int64_t>& sizes);

  [[nodiscard]] int ranks() const { return static_cast<int>(places_.size()) - 1; }
  [[nodiscard]] std::int64_t total() const { return places_.back(); }
  [[nodiscard]] const std::vector<std::int64_t>& places() const { return places_; }
  Range operator[](int rank) const {
    return {places_[static_cast<std::size_t>(rank)], places_[static_cast<std::size_t>(rank) + 1]};
  }
  [[nodiscard]] int owner_of(std::int64_t place) const {
    return static_cast<int>(std::ranges::upper_bound(places_, place) - places_.begin()) - 1;
  }

  [[nodiscard]] Cuts times(std::int64_t factor) const;
  /// The cuts of what is left after the first `offset` are dropped.
  [[nodiscard]] Cuts from(std::int64_t offset) const;
  /// The cuts between `count` rows of `length`, each of which goes to the rank that has its start.
  [[nodiscard]] Cuts in_rows(std::int64_t count, std::int64_t length) const;
  bool operator==(const Cuts&) const = default;

private:
  std::vector<std::int64_t> places_;
};

} // namespace espalier::detail::ranks
