// Checks rules, and finds out what code each needs.
#pragma once

#include <espalier/tree_rules.hpp>

#include <map>

namespace espalier::tree {

/// Tracing a side of a rule recurses once for each of its nodes.
inline constexpr std::size_t most_pattern_nodes = 256;

struct RuleFacts {
  /// Raises `Error` for a malformed rule.
  RuleFacts(const Rule& checked, std::size_t position);

  const Rule* rule;
  std::string name;
  /// For each name of siblings on the left, whether they reach to the end of their list.
  std::map<std::string, bool> ends_list;
  bool copies = false;   ///< It has a name twice on the right.
  bool may_grow = false; ///< Its right side can have more nodes than its left.
};

/// A fault of a rule, and the part of it that has the fault.
struct RuleFault {
  const Pattern* part = nullptr;
  std::string problem;
};

std::optional<RuleFault> fault_of(const Rule& rule);

/// Calls `visit` for each part in pre-order.
void for_each_part(const Pattern& pattern, const std::function<void(const Pattern&)>& visit);

} // namespace espalier::tree
