// Turns a fold of each group into one pass over the elements that updates a table.
#pragma once

#include "optimize/groups/grouping.hpp"

namespace espalier::detail::ir {

struct GroupFoldOptions {
  bool may_run_in_order = false;
  /// Whether something else needs the groups to be built. If so, only a fold of scalar members is worth its own pass.
  bool are_built = false;
};

/// Gives the results of `fold`, whose index `member` runs over a group. Gives none if the group has to be built for it.
Ids fold_by_table(Builder builder, Grouping& grouping, Id fold, Id member, GroupFoldOptions options);

} // namespace espalier::detail::ir
