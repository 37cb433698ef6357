// Predicts what the ranks will exchange, as far as a Plan's arguments tell, without running anything.
#pragma once

#include "executor.hpp"
#include "ranks/division.hpp"

namespace espalier::detail::ranks {

struct Exchange {
  enum class Kind : std::uint8_t {
    halo,    ///< A few rows beyond a rank's own.
    rows,    ///< Any other part of an array.
    whole,   ///< All of a small array.
    element, ///< One element that the Plan reads.
    totals,
    prefix,
    counts, ///< The sizes of a filter's parts.
    all_to_all,
  };
  std::size_t step = 0;
  Kind kind = Kind::rows;
  std::optional<Slot> buffer = std::nullopt;
  std::optional<std::int64_t> bytes = std::nullopt; ///< The most that a rank receives. Empty if data decides.

  [[nodiscard]] bool follows_kernel() const {
    return kind == Kind::totals || kind == Kind::prefix || kind == Kind::counts || kind == Kind::all_to_all;
  }
};

/// Throws `Refusal` for a launch that may run, and whose sizes are known to be too large.
std::vector<Exchange> preview(const Plan& plan, const Arguments& arguments, const Sharing& sharing);

} // namespace espalier::detail::ranks
