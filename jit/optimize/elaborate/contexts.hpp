// Works out the conditions under which the result needs each entry of a listing.
//
// The sides of a `cond` are built before it, and other nodes may share them, so a side is not a region of the graph.
// This analysis recovers what lazy evaluation would give: which arrays can be skipped, which loops must not start, and
// which failures are certain to matter.
#pragma once

#include "scopes.hpp"

#include <compare>
#include <set>

namespace espalier::detail {

/// The condition that a `cond` chooses one of its sides.
struct Choice {
  std::uint32_t entry = 0, output = 0; ///< These refer to the condition of the `cond`.
  bool side = true;
  Scope scope = top_scope; ///< The scope of the `cond`.
  bool skips = false;      ///< Whether nothing reads the side that is not chosen, so that its arrays need not exist.
  /// If set, the choice is not about a `cond`. It says that the function or the step of `entry` runs at least once.
  bool enters = false;
  auto operator<=>(const Choice&) const = default;
};

/// A condition in disjunctive normal form: it holds if all choices of some alternative do. It is conservative, so it
/// always holds where the entry is needed, and may hold elsewhere too.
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
  case Kind::dictionary_encode: return true;
  default: return false;
  }
}

/// Whether a node's translation depends on the conditions under which it is needed.
bool has_guard(const Node& node);

class Contexts {
public:
  /// The `lone` loops are outside all functions, but are treated as if each were inside a function of one element.
  Contexts(const Listing& listing, const Scopes& scopes, const std::set<std::uint32_t>& lone);

  /// Whether the Plan, rather than a kernel, gives values to the variables of `scope`.
  [[nodiscard]] bool is_host(Scope scope) const { return scope == top_scope || host_[scope]; }
  /// Whether no `cond` can hide a failure of this entry. A map of no elements or a loop of no steps may still hide it.
  [[nodiscard]] bool is_unconditional(std::uint32_t entry) const { return unconditional_[entry]; }
  /// Whether the result needs this entry each time that its own function or step runs.
  [[nodiscard]] bool is_strict(std::uint32_t entry) const { return strict_[entry]; }
  /// Whether the function of `scope` uses a nested array from outside it.
  [[nodiscard]] bool captures_rows(Scope scope) const { return captures_rows_[scope]; }
  /// When the result needs an entry. It is known for the entries that make or choose arrays, run loops or print, and
  /// for all that depend on those.
  [[nodiscard]] const Need& need(std::uint32_t entry) const { return needs_[entry]; }
  /// The reach of an entry is its need, extended by the choices inside the functions and steps that it was hoisted out
  /// of. It is known for each entry that is costly or depends on a costly one.
  [[nodiscard]] const Need& reach(std::uint32_t entry) const { return reaches_[entry]; }
  /// Whether the translation of this entry depends on its reach.
  [[nodiscard]] bool waits_for_reach(std::uint32_t entry) const {
    return is_costly(listing_.node(entry).kind) && may_wait(entry);
  }
  /// The entries that must be translated before a choice in the reach of `entry` can be evaluated.
  [[nodiscard]] std::vector<std::uint32_t> prerequisites(const Choice& choice, std::uint32_t entry) const;
  /// The innermost scope around `entry` for which `is_host` holds.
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
  /// Whether an entry is unconditional through a path that enters no scope for which `is_hidden_from_plan` holds.
  std::vector<bool> plain_;
  /// These four say whether an entry is or depends on a guarded entry, a costly entry, a loop and a filter.
  std::vector<bool> works_, costly_, loops_, filters_;
  /// For each entry, 1 plus the highest number of an entry that it depends on, itself included, whose guard may depend
  /// on a condition, or else 0. It keeps guards from forming a cycle.
  std::vector<std::uint32_t> guarded_until_;
  std::vector<Need> needs_, reaches_;
};

} // namespace espalier::detail
