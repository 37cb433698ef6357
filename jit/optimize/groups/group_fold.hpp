// A fold of each group, as one pass over the elements that updates a table.
#pragma once

#include "optimize/groups/grouping.hpp"

namespace espalier::detail::ir {

struct GroupFoldOptions {
  bool may_run_in_order = false;
  /// Whether something else needs the groups. Then only a fold of their scalar members is worth a pass of its own.
  bool are_built = false;
};

/// The results of `fold`, whose index `member` runs over a group, or none if it needs that group to be built.
Ids fold_by_table(Builder builder, Grouping& grouping, Id fold, Id member, GroupFoldOptions options);

} // namespace espalier::detail::ir
