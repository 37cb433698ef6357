// What can be told about integers, and above all about extents, before a program runs.
#pragma once

#include "derivatives/traversal.hpp"

#include <array>
#include <map>

namespace espalier::detail::derivatives {

/// How surely two extents are equal.
enum class Match : std::uint8_t {
  unknown,
  if_valid, ///< The program fails unless they are. It may go on for a while, so a read must not rely on this.
  exact,
};

class Facts {
public:
  explicit Facts(Dependencies& dependencies) : dependencies_(dependencies) {}

  /// An extent of an array, taken from what made the array where possible, so that it depends on as little as it can.
  Value extent(const Value& array, int axis);
  Fields shape(const Value& array);
  /// Looks at an array now. Doing so for each array of a long chain in turn keeps every search short.
  void note(const Value& array) {
    for (const Value& each : shape(array)) known_of(each);
  }
  /// From now on, the extents of a new array are those of `model`.
  void assume_shape(const Value& array, const Value& model) { models_.emplace(array, model); }
  /// Whether a field of a loop's state has the same shape in every step.
  bool keeps_shape(const Node& loop, std::size_t field);

  /// The value of an integer or a `bool`. It may steer the form of a derivative, but must not become a constant in it,
  /// or each new value would need a new compilation.
  std::optional<std::int64_t> number(const Value& scalar) { return known_of(scalar).number; }
  /// The value that an extent has unless the program fails.
  std::optional<std::int64_t> number_if_valid(const Value& extent);
  /// Two scalars with the same identity are equal.
  int identity(const Value& scalar) { return known_of(scalar).identity; }
  bool is_nonnegative(const Value& scalar) { return known_of(scalar).is_nonnegative; }
  Match match(const Value& a, const Value& b);
  /// One extent for two that are equal unless the program fails. It exceeds neither.
  Value agreed(const Value& a, const Value& b);

private:
  struct Known {
    int identity = -1; ///< While it is being deduced, -1 stands for a new one.
    std::optional<std::int64_t> number = {};
    bool is_nonnegative = false;
    std::vector<int> equals = {}; ///< The identities that match this one `if_valid`.
  };

  Value find_extent(const Value& array, int axis);
  /// An extent that all rows are known to share.
  std::optional<Value> extent_of_rows(Value nested, int axis);
  const Known& known_of(const Value& scalar);
  Known deduce(const Value& scalar);
  Known of_extent(const Value& array, int axis);
  Known of_operation(const Node& node);
  Known of_check(const Node& node);
  Known of_choice(const Node& node);
  Known of_number(std::int64_t number);
  Known of_equal_ones(const Fields& extents);
  int interned(std::vector<std::int64_t> key);

  Dependencies& dependencies_;
  ValueMap<Value> models_;
  ValueMap<std::map<int, Value>> extents_;
  ValueMap<Known> known_;
  ValueMap<std::vector<bool>> keeps_shape_;
  std::map<std::vector<std::int64_t>, int> identities_;
  std::map<int, std::int64_t> numbers_; ///< By identity.
  int depth_ = 0;
};

} // namespace espalier::detail::derivatives
