#include "derivatives/activity.hpp"

#include "derivatives/rules.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

ValueSet reached_from(const Fields& starts, const ValueMap<std::vector<Value>>& neighbors) {
  ValueSet reached;
  for (std::vector<Value> waiting(starts.begin(), starts.end()); !waiting.empty();) {
    const Value next = waiting.back();
    waiting.pop_back();
    if (!reached.insert(next).second || !neighbors.contains(next)) continue;
    waiting.insert(waiting.end(), neighbors.at(next).begin(), neighbors.at(next).end());
  }
  return reached;
}

Fields floating_ones(const Fields& values) {
  Fields floating;
  for (const Value& value : values) {
    if (is_floating(value.type())) floating.add(value);
  }
  return floating;
}

} // namespace

std::vector<Value> nodes_between(Dependencies& dependencies, const Fields& sources, const Fields& results) {
  std::unordered_set<const Node*> varying;
  for (const Value& source : sources) varying.insert(&source.node());
  const auto enters = [&](const Value& value) {
    const auto is_source = [&](const Value& source) { return is_same(source, value); };
    const auto varies = [&](const Node* variable) { return varying.contains(variable); };
    if (std::ranges::any_of(sources, is_source) || std::ranges::none_of(dependencies.of(value), varies)) return false;
    for (const Value& variable : value.node().variables) varying.insert(&variable.node());
    return true;
  };
  return post_order(results, enters);
}

ValueSet active_values(Dependencies& dependencies, const Fields& sources, const Fields& results) {
  Links links;
  for (const Value& each : nodes_between(dependencies, sources, results)) rule_of(each.node()).link(each.node(), links);
  ValueMap<std::vector<Value>> users;
  ValueMap<std::vector<Value>> used;
  for (const auto& [from, to] : links.all) {
    users[from].push_back(to);
    used[to].push_back(from);
  }
  ValueSet active = reached_from(floating_ones(sources), users);
  const ValueSet useful = reached_from(floating_ones(results), used);
  std::erase_if(active, [&](const Value& value) { return !useful.contains(value); });
  return active;
}

} // namespace espalier::detail::derivatives
