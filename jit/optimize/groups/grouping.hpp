// Recognizes the form that `Elaborator::group` gives to groups, and finds out about their members without its sort.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// The sort that `array` is a result of, if that builds groups.
std::optional<Sort> group_sort_of(const Program& program, Id array);
/// Whether `array` has the number of members of each group.
bool is_group_sizes(const Program& program, Id array);

/// A read of the sorted elements.
struct SortedRead {
  Sort sort;
  Id offsets, group, member;

  static std::optional<SortedRead> match(const Program& program, const Instruction& read);
  /// What it gives if that member is the element at `position`.
  Id value(Builder builder, Id position, Id guard) const;
};

/// Elements that each belong to one group.
class Grouping {
public:
  /// `sizes` is the result of the scatter that counts the members.
  Grouping(Builder builder, Id sizes);

  /// The index of the elements, of which the next three are functions.
  [[nodiscard]] Id element() const { return counting_.indices[0]; }
  [[nodiscard]] Id group() const { return counting_.as<Scatter>().target[0]; }
  [[nodiscard]] Id exists() const { return counting_.keep; }
  /// The number of elements before this one in its group. It takes sequential runs.
  Id position_in_group();

  [[nodiscard]] Id size() const { return program_.extent_of(element()); }
  [[nodiscard]] Id count() const { return program_.shape(sizes_)[0]; }
  [[nodiscard]] Id guard() const { return counting_.guard; }
  /// The vector of each element's group.
  [[nodiscard]] Id numbers() const { return program_[program_[group()].unary(Op::cast).value()].as<Read>().array; }
  /// Whether `variable` is the same for all groups.
  [[nodiscard]] bool is_fixed(Id variable) const;
  /// Whether `id` is an index of all groups.
  [[nodiscard]] bool is_index(Id id) const;

  /// Where the given member of a group is among the elements, if passes over them can tell.
  std::optional<Id> find_member(Id group, Id member, Id guard, bool may_run_in_order);

  /// How many elements a run should have if its table has `cells` for each group, and an element is `width` steps.
  Id run_length(Id cells, Id width);
  /// How many runs of at least that length to cut the elements into.
  Id run_count(Id length);

private:
  Id last_where(Id condition);

  Builder builder_;
  Program& program_;
  Id sizes_;
  Operation counting_;
  std::optional<Id> position_;
};

/// The loop that gives `step` each position from `begin` to `end`, and its tables. Its fields are those, in that order.
Loop run_in_order(Builder builder, Id guard, Id begin, Id end, const Ids& tables,
                  const std::function<Ids(Id, const Ids&)>& step);
/// An element of a table at the end of such a loop.
Id read_table(Builder builder, const Loop& run, std::size_t table, const Ids& indices);

} // namespace espalier::detail::ir
