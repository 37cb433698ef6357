// Under which conditions the result needs each entry of a listing.
//
// `cond` gets its sides ready-made, and they may be shared, so a side is not a region. This analysis recovers what
// laziness would give: which arrays can be skipped, which loops must not start, and which failures are certain to
// matter.
#pragma once

#include "scopes.hpp"

#include <compare>

namespace espalier::detail {

/// That a `cond` chooses one side.
struct Choice {
  std::uint32_t entry = 0, output = 0; ///< The condition.
  bool side = true;
  Scope scope = top_scope; ///< Of the `cond`.
  bool skips = false;      ///< Nothing reads the other side, so its arrays need not exist.
  bool enters = false;     ///< In place of a condition: that the function or the step of `entry` runs at all.
  auto operator<=>(const Choice&) const = default;
};

/// Holds if all choices of some alternative do. It may hold where the entry is not needed, but never the reverse.
using Need = std::vector<std::vector<Choice>>;

class Contexts {
public:
  Contexts(const Listing& listing, const Scopes& scopes);

  /// Whether the Plan, rather than a kernel, gives values to the variables of `scope`.
  [[nodiscard]] bool is_host(Scope scope) const { return scope == top_scope || host_[scope]; }
  /// Whether no `cond` can hide a failure of this entry, so that it may raise at once.
  [[nodiscard]] bool is_unconditional(std::uint32_t entry) const { return unconditional_[entry]; }
  /// Known for entries that make arrays, run loops or print, and for all that depend on one.
  [[nodiscard]] const Need& need(std::uint32_t entry) const { return needs_[entry]; }
  /// For an entry that depends on a loop: its need, with the choices of the functions that it was hoisted out of.
  [[nodiscard]] const Need& reach(std::uint32_t entry) const { return reaches_[entry]; }

private:
  [[nodiscard]] bool is_hoisted(std::uint32_t entry, const Scopes& scopes) const;
  [[nodiscard]] std::vector<bool> after_skipped_loops(const Listing& listing, const Scopes& scopes) const;
  void narrow_to_scope(std::uint32_t entry, const Scopes& scopes);
  void pass_on(std::uint32_t entry, const Listing& listing, const Scopes& scopes);
  void trace_reach(std::uint32_t entry, const Listing& listing);

  std::vector<bool> host_, unconditional_, works_, loops_;
  std::vector<Need> needs_, reaches_;
};

} // namespace espalier::detail
