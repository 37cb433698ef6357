// Restates a function of a group and one of its members as a function of that member's place among all elements.
#pragma once

#include "optimize/groups/grouping.hpp"

namespace espalier::detail::ir {

/// The sizes of all groups, if `extent` is that of one.
std::optional<Id> sizes_of_groups(const Program& program, Id extent);

/// The group whose size is the extent of the index `member`.
Id group_of(const Program& program, Id member);

/// What `read` gives, computed on its own, if its array is a map or has a fold for each member of a group.
std::optional<Id> computed_alone(Builder builder, const Instruction& read);

/// What a function of a member may use, beside that member and its group.
struct Allowed {
  bool position = false;
  bool work = false; ///< Folds, maps and loops of its own.
};

/// `scalars` at `grouping.element()`, unless they need other members of the group. `member` is an index whose extent is
/// the size of a group.
std::optional<Ids> at_elements(Builder builder, Grouping& grouping, Id member, const Ids& scalars, Allowed allowed);

} // namespace espalier::detail::ir
