// Restates a function of a group and one of its members as a function of that member's position among all elements.
#pragma once

#include "optimize/groups/grouping.hpp"

namespace espalier::detail::ir {

/// If `extent` is the size of one group, gives the array of the sizes of all groups.
std::optional<Id> sizes_of_groups(const Program& program, Id extent);

/// The group whose size is the extent of the index `member`.
Id group_of(const Program& program, Id member);

/// Computes the one element that `read` takes without its array, if that array is a map, or a fold for each member of a
/// group.
std::optional<Id> computed_alone(Builder builder, const Instruction& read);

/// What a function of a member may use, besides that member and its group.
struct Allowed {
  /// Whether it may use the member's position within its group.
  bool position = false;
  bool work = false; ///< Whether it may have folds, maps and loops of its own.
};

/// Restates `scalars` as functions of `grouping.element()`, unless they need other members of the group. `member` is an
/// index whose extent is the size of a group.
std::optional<Ids> at_elements(Builder builder, Grouping& grouping, Id member, const Ids& scalars, Allowed allowed);

} // namespace espalier::detail::ir
