// What all parts of one differentiation share.
#pragma once

#include "derivatives/facts.hpp"

namespace espalier::detail::derivatives {

/// An array that a loop updates in place, and that the loop's reverse takes back to what it was.
struct UndoneLoop {
  Value initial;
  Value restored; ///< Equals `initial`, but is made from the loop's result.
};

struct Context {
  explicit Context(Site call) : site(call) {}

  [[nodiscard]] bool is_active(const Value& value) const { return active.contains(value); }
  bool uses(const Value& value, const Fields& variables) { return dependencies.uses(value, variables); }
  Copier substitution(const Fields& variables, const Fields& values) { return {dependencies, variables, values}; }
  /// From now on, new nodes appear in plans and profiles at the line of this one.
  void work_on(const Node& node) {
    if (node.site.location.line() != 0) site.location = node.site.location;
  }

  Dependencies dependencies;
  Facts facts{dependencies};
  Fields sources; ///< The fields of the argument.
  ValueSet active;
  ValueMap<UndoneLoop> undone_loops; ///< By the loop's result.
  Site site;
};

} // namespace espalier::detail::derivatives
