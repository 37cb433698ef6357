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

/// Whether a node of this kind takes a pass or an array of its own, however few of its elements are read.
constexpr bool is_costly(Kind kind) {
  switch (kind) {
  case Kind::fold:
  case Kind::scan:
  case Kind::filter:
  case Kind::scatter:
  case Kind::loop:
  case Kind::materialize:
  case Kind::sort:
  case Kind::nearest:
  case Kind::classify: return true;
  default: return false;
  }
}

/// Whether a node's translation depends on the conditions under which it is needed.
bool has_guard(const Node& node);

class Contexts {
public:
  Contexts(const Listing& listing, const Scopes& scopes);

  /// Whether the Plan, rather than a kernel, gives values to the variables of `scope`.
  [[nodiscard]] bool is_host(Scope scope) const { return scope == top_scope || host_[scope]; }
  /// Whether no `cond` can hide a failure of this entry. A map of no elements or a loop of no steps still can.
  [[nodiscard]] bool is_unconditional(std::uint32_t entry) const { return unconditional_[entry]; }
  /// Whether the result needs this entry each time that its own function or step runs.
  [[nodiscard]] bool is_strict(std::uint32_t entry) const { return strict_[entry]; }
  /// Whether the function of `scope` uses a nested array from outside it.
  [[nodiscard]] bool captures_rows(Scope scope) const { return captures_rows_[scope]; }
  /// Known for entries that make or choose arrays, run loops or print, and for all that depend on one.
  [[nodiscard]] const Need& need(std::uint32_t entry) const { return needs_[entry]; }
  /// For an entry that is or depends on a costly one: its need, with the choices of the functions and steps that it was
  /// hoisted out of.
  [[nodiscard]] const Need& reach(std::uint32_t entry) const { return reaches_[entry]; }
  /// Whether the translation of this entry depends on its reach.
  [[nodiscard]] bool waits_for_reach(std::uint32_t entry) const {
    return is_costly(listing_.node(entry).kind) && may_wait(entry);
  }
  /// The entries that must be translated before a choice in the reach of `entry` can be evaluated.
  [[nodiscard]] std::vector<std::uint32_t> prerequisites(const Choice& choice, std::uint32_t entry) const;
  /// The innermost scope around `entry` whose variables the Plan gives values to.
  [[nodiscard]] Scope host_scope(std::uint32_t entry) const;

private:
  void survey(std::uint32_t entry);
  void pass_on_certainty(std::uint32_t entry);
  [[nodiscard]] bool is_hidden_from_plan(Scope scope) const;
  [[nodiscard]] bool may_wait(std::uint32_t entry) const;
  void find_last_guard(std::uint32_t entry);
  [[nodiscard]] bool may_depend_on(std::uint32_t condition, std::uint32_t entry) const;
  void narrow_to_scope(std::uint32_t entry);
  void pass_on(std::uint32_t entry);
  void trace_reach(std::uint32_t entry);

  const Listing& listing_;
  const Scopes& scopes_;
  std::vector<bool> host_, unconditional_, strict_, captures_rows_;
  std::vector<bool> plain_; ///< Unconditional, on a way that enters no scope that is hidden from the Plan.
  /// Whether an entry is or depends on one that has a guard, is costly, is a loop, or is a filter.
  std::vector<bool> works_, costly_, loops_, filters_;
  /// One more than the last entry that an entry is or depends on and whose guard may wait for a condition, or else 0.
  std::vector<std::uint32_t> guarded_until_;
  std::vector<Need> needs_, reaches_;
};

} // namespace espalier::detail
