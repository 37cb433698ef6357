// Activity analysis. A value is *active* if it depends on the argument in a way that has a derivative, and the result
// depends on it in such a way. Only active values get tangents and cotangents.
#pragma once

#include "derivatives/traversal.hpp"

namespace espalier::detail::derivatives {

/// The ways along which derivatives flow.
class Links {
public:
  void add(const Value& from, const Value& to) { all.emplace_back(from, to); }
  /// Makes either value active if the other is.
  void tie(const Value& a, const Value& b) {
    add(a, b);
    add(b, a);
  }

  std::vector<std::pair<Value, Value>> all;
};

/// The nodes between some sources and some results, in post-order.
std::vector<Value> nodes_between(Dependencies& dependencies, const Fields& sources, const Fields& results);

ValueSet active_values(Dependencies& dependencies, const Fields& sources, const Fields& results);

} // namespace espalier::detail::derivatives
