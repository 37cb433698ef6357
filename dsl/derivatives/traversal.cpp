#include "derivatives/traversal.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

Fields children_of(const Node& node) { return node.operands + node.variables + node.body + node.stand_in; }

} // namespace

Fields outputs_of(const Node& node) {
  Fields outputs;
  for (std::size_t k = 0; k < node.outputs.size(); ++k) outputs.add(output_of(node, k));
  return outputs;
}

std::unique_ptr<Node> node_like(const Node& model, Fields operands) {
  auto made = std::make_unique<Node>();
  static_cast<NodeAttributes&>(*made) = model;
  made->from_operator = false;
  made->operands = std::move(operands);
  return made;
}

Fields variables_like(const Fields& values) {
  return with_each(values, [](const Value& value) { return graph::variable(graph::signature_of(value)); });
}

Fields fields_at(const Fields& values, const std::vector<std::size_t>& positions) {
  Fields chosen;
  for (const std::size_t k : positions) chosen.add(values[k]);
  return chosen;
}

std::vector<Value> post_order(const Fields& roots, const std::function<bool(const Value&)>& enters) {
  struct Visit {
    Fields children;
    std::size_t next = 0;
  };
  std::vector<Value> order;
  std::unordered_set<const Node*> seen;
  std::vector<Visit> stack{{.children = roots}};
  while (stack.size() > 1 || stack[0].next < roots.size()) {
    Visit& visit = stack.back();
    if (visit.next == visit.children.size()) {
      stack.pop_back();
      order.push_back(stack.back().children[stack.back().next - 1]);
      continue;
    }
    const Value child = visit.children[visit.next++];
    if (enters(child) && seen.insert(&child.node()).second) stack.push_back({.children = children_of(child.node())});
  }
  return order;
}

void Dependencies::declare(const Value& source) {
  Variables variables = of(source.node().operands[0]);
  variables.insert(std::ranges::upper_bound(variables, &source.node()), &source.node());
  free_[source] = std::move(variables);
}

const Dependencies::Variables& Dependencies::of(const Value& value) {
  const auto first_output = [](const Value& any) { return output_of(any.node(), 0); };
  if (const auto known = free_.find(first_output(value)); known != free_.end()) return known->second;
  for (const Value& each : post_order({value}, [&](const Value& any) { return !free_.contains(first_output(any)); })) {
    const Node& node = each.node();
    Variables all;
    if (node.kind == Kind::variable) all.push_back(&node);
    for (const Value& child : node.operands + node.body + node.stand_in) {
      const Variables& more = free_.at(first_output(child));
      all.insert(all.end(), more.begin(), more.end());
    }
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    for (const Value& bound : node.variables) std::erase(all, &bound.node());
    free_.emplace(first_output(each), std::move(all));
  }
  return free_.at(first_output(value));
}

bool Dependencies::uses(const Value& value, const Fields& variables) {
  const Variables& used = of(value);
  return std::ranges::any_of(variables,
                             [&](const Value& each) { return std::ranges::binary_search(used, &each.node()); });
}

bool Dependencies::any_uses(const Fields& values, const Fields& variables) {
  return std::ranges::any_of(values, [&](const Value& value) { return uses(value, variables); });
}

Copier::Copier(Dependencies& dependencies, const Fields& variables, const Fields& values)
    : dependencies_(dependencies) {
  for (std::size_t k = 0; k < variables.size(); ++k) {
    changing_.insert(&variables[k].node());
    replacements_.emplace(variables[k], values[k]);
  }
}

bool Copier::enters(const Value& value) {
  const auto changes = [&](const Node* variable) { return changing_.contains(variable); };
  if (replacements_.contains(value) || std::ranges::none_of(dependencies_.of(value), changes)) return false;
  if (const std::optional<Value> replacement = before ? before(value) : std::nullopt) {
    replacements_.emplace(value, *replacement);
    return false;
  }
  for (const Value& variable : value.node().variables) {
    if (changing_.insert(&variable.node()).second) replacements_.emplace(variable, variables_like({variable})[0]);
  }
  return true;
}

Fields Copier::replaced(const Fields& values) const {
  return with_each(values, [&](const Value& value) {
    const auto found = replacements_.find(value);
    return found == replacements_.end() ? value : found->second;
  });
}

Fields Copier::operator()(const Fields& values) {
  for (const Value& each : post_order(values, [this](const Value& value) { return enters(value); })) {
    const Node& original = each.node();
    auto made = node_like(original, replaced(original.operands));
    made->variables = replaced(original.variables);
    made->body = replaced(original.body);
    made->stand_in = replaced(original.stand_in);
    Fields copy = graph::finish(std::move(made));
    if (after) copy = after(original, copy);
    for (std::size_t k = 0; k < copy.size(); ++k) replacements_.emplace(output_of(original, k), copy[k]);
  }
  return replaced(values);
}

} // namespace espalier::detail::derivatives
