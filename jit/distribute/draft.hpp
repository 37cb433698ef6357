// A cluster in a form that is easy to change, while it is being rewritten for ranks.
#pragma once

#include "ir/rewrite.hpp"
#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

struct EditableCluster {
  Cluster cluster; ///< Its indices are those of `operations`.
  Id guard = Program::yes;
  std::vector<Operation> operations = {}; ///< One for each member.
  Ids arguments = {};                     ///< The arrays that the runtime itself has to look at.

  /// A new cluster without members, which runs in the same place and under the same guard as this one.
  [[nodiscard]] EditableCluster beside(Ids indices) const;
  /// Adds a member that stores all its fields, and gives the number of the first field's output.
  std::size_t add(Operation operation);
  std::size_t add_map(Id element);
  [[nodiscard]] bool is_segmented() const { return !operations.empty() && operations[0].is_segmented(); }
  /// Everything that its members compute.
  [[nodiscard]] Ids work() const;
};

/// Rewrites a scalar so that it prints nothing. Unless `keeps_failures` is set, it also fails only within its loops.
Rewriter quiet(Builder builder, bool keeps_failures = false);

/// The reads in `roots` that depend on `indices`, and whose arrays do not.
Ids reads_in(const Program& program, const Ids& roots, const Ids& indices);

} // namespace espalier::detail::ir
