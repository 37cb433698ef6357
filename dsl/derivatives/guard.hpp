// The conditions under which a value is used.
#pragma once

#include "derivatives/traversal.hpp"

namespace espalier::detail::derivatives {

struct Condition {
  bool operator==(const Condition& other) const { return is_same(test, other.test) && holds == other.holds; }

  Value test;
  bool holds = true;
};

/// A conjunction. A test may fail where an earlier condition does not hold, so they are evaluated in order.
using Guard = std::vector<Condition>;

Guard operator+(Guard first, const Guard& second);
Fields tests_in(const Guard& guard);
Scalar truth_of(const Guard& guard);
/// The scalar where the guard holds, and otherwise zero.
Scalar where(const Guard& guard, const Value& scalar);

/// The number of conditions with which all of the guards begin.
std::size_t common_length(const std::vector<Guard>& guards);
/// The disjunction of at least one guard.
Guard any_of(std::vector<Guard> guards);
/// Whether each guard is one condition, of which one is the opposite of the other.
bool are_opposite(const Guard& a, const Guard& b);

} // namespace espalier::detail::derivatives
