// Clusters while they are being rewritten for ranks.
#pragma once

#include "ir/rewrite.hpp"
#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

struct Draft {
  Cluster cluster; ///< Its indices are those of `operations`.
  Id guard = Program::yes;
  std::vector<Operation> operations = {}; ///< One for each member.
  Ids arguments = {};                     ///< Arrays that the runtime looks at.

  /// Without members. It runs where and when this one does.
  [[nodiscard]] Draft beside(Ids indices) const;
  /// Stores all its fields, and gives the output of the first.
  std::size_t add(Operation operation);
  std::size_t add_map(Id element);
  [[nodiscard]] bool is_segmented() const { return !operations.empty() && operations[0].is_segmented(); }
  /// All that its members compute.
  [[nodiscard]] Ids work() const;
};

/// Rewrites a scalar so that it prints nothing, and unless `keeps_failures`, fails only within its loops.
Rewriter quiet(Builder builder, bool keeps_failures = false);

/// The reads in `roots` that depend on `indices`, of arrays that do not.
Ids reads_in(const Program& program, const Ids& roots, const Ids& indices);

} // namespace espalier::detail::ir
