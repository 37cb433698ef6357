// Recognizes the form that `Elaborator::group` gives to groups, and answers questions about their members without
// running its sort.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// If `array` is a result of a sort that builds groups, gives that sort.
std::optional<Sort> group_sort_of(const Program& program, Id array);
/// Whether `array` holds the number of members of each group.
bool is_group_sizes(const Program& program, Id array);

/// A read of one member of one group from the sorted elements.
struct SortedRead {
  Sort sort;
  Id offsets, group, member;

  static std::optional<SortedRead> match(const Program& program, const Instruction& read);
  /// The value that the read gives, if that member is the element at `position` before the sort.
  Id value(Builder builder, Id position, Id guard) const;
};

/// An assignment of elements to groups.
class Grouping {
public:
  /// `sizes` is the result of the scatter that counts the members.
  Grouping(Builder builder, Id sizes);

  /// The index that runs over the elements. The next three are functions of it.
  [[nodiscard]] Id element() const { return counting_.indices[0]; }
  [[nodiscard]] Id group() const { return counting_.as<Scatter>().target[0]; }
  [[nodiscard]] Id exists() const { return counting_.keep; }
  /// The number of earlier elements in the same group. Computing it takes long sequential runs.
  Id position_in_group();

  [[nodiscard]] Id size() const { return program_.extent_of(element()); }
  [[nodiscard]] Id count() const { return program_.shape(sizes_)[0]; }
  [[nodiscard]] Id guard() const { return counting_.guard; }
  /// The vector that holds the number of each element's group.
  [[nodiscard]] Id numbers() const { return program_[program_[group()].unary(Op::cast).value()].as<Read>().array; }
  /// Whether `variable` is the same for all groups.
  [[nodiscard]] bool is_fixed(Id variable) const;
  /// Whether `id` is an index that runs over all groups.
  [[nodiscard]] bool is_index(Id id) const;

  /// The position of a group's member among all elements, if passes over the elements can find it.
  std::optional<Id> find_member(Id group, Id member, Id guard, bool may_run_in_order);

  /// The length that a run should have, if its table has `cells` cells for each group and an element takes `width`
  /// steps.
  Id run_length(Id cells, Id width);
  /// The number of runs of at least that length to split the elements into.
  Id run_count(Id length);

private:
  Id last_where(Id condition);

  Builder builder_;
  Program& program_;
  Id sizes_;
  Operation counting_;
  std::optional<Id> position_;
};

/// Builds a loop that calls `step` with each position from `begin` up to `end`, and with the current tables. Its state
/// is the position, followed by the tables.
Loop run_in_order(Builder builder, Id guard, Id begin, Id end, const Ids& tables,
                  const std::function<Ids(Id, const Ids&)>& step);
/// An element of a table at the end of such a loop.
Id read_table(Builder builder, const Loop& run, std::size_t table, const Ids& indices);

} // namespace espalier::detail::ir
