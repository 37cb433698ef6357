#include "derivatives/reverse.hpp"

#include "derivatives/rules.hpp"

#include <algorithm>
#include <ranges>

namespace espalier::detail::derivatives {
namespace {

/// Whether a node can fail although its operands and its function do not.
bool fails_by_itself(Facts& facts, const Node& node) {
  const Fields& operands = node.operands;
  const auto differs_from_first = [&](const Value& other) {
    const auto is_exact = [&](const Value& a, const Value& b) { return facts.match(a, b) == Match::exact; };
    return !std::ranges::equal(facts.shape(other), facts.shape(operands[0]), is_exact);
  };
  switch (node.kind) {
  case Kind::apply:
    return is_one_of(node.op, Op::divide, Op::modulo) && is_integer(operands[0].type()) &&
           facts.number(operands[1]).value_or(0) == 0;
  case Kind::check: return facts.number(operands[0]) != 1;
  case Kind::read:
  case Kind::row: return node.bounds == Bounds::checked;
  case Kind::generate:
    return node.bounds == Bounds::checked &&
           !std::ranges::all_of(operands, [&](const Value& extent) { return facts.is_nonnegative(extent); });
  case Kind::zip_with: return std::ranges::any_of(operands, differs_from_first);
  case Kind::fold: return operands.size() == node.outputs.size();
  default:
    return is_array_operation(node.kind) &&
           !is_one_of(node.kind, Kind::scan, Kind::materialize, Kind::nest, Kind::concat, Kind::offsets, Kind::rule);
  }
}

/// The operands that a node always needs.
Fields strict_operands(const Node& node) {
  if (node.kind == Kind::cond) return node.operands.slice(0, 1);
  return node.kind == Kind::check ? node.operands.slice(0, 2) : node.operands;
}

} // namespace

bool passes_terms_on(const Node& node) {
  return is_one_of(node.kind, Kind::check, Kind::materialize, Kind::nest, Kind::stack, Kind::row);
}

ReversePass::ReversePass(Context& shared, ReversePass* outer, Fields variables, const Fields& results,
                         const Fields& certain)
    : context(shared), outer_(outer), variables_(std::move(variables)), results_(results),
      nodes_(nodes_between(context.dependencies, variables_, results)) {
  std::unordered_set<const Node*> inner_variables;
  for (const Value& each : nodes_) {
    for (const Value& variable : each.node().variables) inner_variables.insert(&variable.node());
  }
  const auto is_inner = [&](const Node* variable) { return inner_variables.contains(variable); };
  for (const Value& each : nodes_) {
    if (std::ranges::any_of(context.dependencies.of(each), is_inner)) continue;
    members_.insert(&each.node());
    if (each.is_array() && each.node().kind != Kind::rule) context.facts.note(each);
  }
  for (std::vector<Value> waiting(certain.begin(), certain.end()); !waiting.empty();) {
    const Value next = waiting.back();
    waiting.pop_back();
    if (is_certain(next)) continue;
    certain_.insert(&next.node());
    for (const Value& operand : strict_operands(next.node())) waiting.push_back(operand);
  }
}

void ReversePass::add(Value primal, Term term) {
  const auto is_source = [&](const Value& source) { return is_same(source, primal); };
  while (context.is_active(primal) && passes_terms_on(primal.node()) &&
         std::ranges::none_of(context.sources, is_source)) {
    const Node& node = primal.node();
    if (node.kind == Kind::row) term.target = node.operands.from(1) + term.target;
    if (!is_one_of(node.kind, Kind::check, Kind::materialize)) term.whole.reset();
    primal = node.stand_in.empty() ? node.operands[node.kind == Kind::check ? 1 : 0] : node.stand_in[0];
  }
  if (!context.is_active(primal)) return;
  term.guard = guard_ + term.guard;
  if (!terms_.contains(primal)) arrivals_.push_back(primal);
  terms_[primal].push_back(std::move(term));
}

Terms ReversePass::take(const Value& variable) {
  const auto found = terms_.find(variable);
  return found == terms_.end() ? Terms{} : std::exchange(found->second, {});
}

std::vector<Addressed> ReversePass::leftovers() const {
  std::vector<Addressed> all;
  for (const Value& primal : arrivals_) {
    for (const Term& term : terms_.at(primal)) all.push_back({.primal = primal, .term = term});
  }
  return all;
}

void ReversePass::run() {
  for (const Value& each : nodes_ | std::views::reverse) {
    if (members_.contains(&each.node())) apply_rule(each.node());
  }
}

// A rule computes with its node's operands, so it must run only where the primal program computes that node.
void ReversePass::apply_rule(const Node& node) {
  std::vector<Terms> terms;
  for (const Value& output : outputs_of(node)) terms.push_back(take(output));
  std::vector<Term*> all;
  for (Terms& of_output : terms) {
    for (Term& term : of_output) all.push_back(&term);
  }
  if (all.empty()) return;
  context.work_on(node);
  if (can_fail(node.kind == Kind::cond && node.outputs[0].rank >= 0 ? node.operands[0] : output_of(node, 0))) {
    for (Term* term : all) term->guard = term->guard + reach_of(context, *term);
  }
  guard_ = factor_guards(all);
  rule_of(node).reverse(*this, node, terms);
  guard_ = {};
}

bool ReversePass::is_certain(const Value& value) const {
  return certain_.contains(&value.node()) || (outer_ != nullptr && outer_->is_certain(value));
}

std::optional<bool> ReversePass::known_failure(const Value& value) const {
  if (certain_.contains(&value.node())) return false;
  if (const auto found = can_fail_.find(output_of(value.node(), 0)); found != can_fail_.end()) return found->second;
  const std::optional<bool> outside = outer_ == nullptr ? std::nullopt : outer_->known_failure(value);
  return outside == false ? outside : std::nullopt;
}

bool ReversePass::can_fail(const Value& value) {
  for (const Value& each : post_order({value}, [&](const Value& any) { return !known_failure(any); })) {
    const Node& node = each.node();
    const auto fails = [&](const Value& part) { return *known_failure(part); };
    can_fail_.emplace(output_of(node, 0),
                      fails_by_itself(context.facts, node) || std::ranges::any_of(node.operands + node.body, fails));
  }
  return *known_failure(value);
}

ValueMap<Guard> ReversePass::demands() const {
  std::unordered_map<const Node*, std::vector<Guard>> uses;
  for (const Value& result : results_) uses[&result.node()].emplace_back();
  ValueMap<Guard> guards;
  for (const Value& variable : variables_) guards.emplace(variable, Guard{});
  for (const Value& each : nodes_ | std::views::reverse) {
    const Node& node = each.node();
    if (!uses.contains(&node)) continue;
    const bool is_member = members_.contains(&node);
    const Guard guard = certain_.contains(&node) ? Guard{} : any_of(uses.at(&node));
    for (std::size_t k = 0; const Value& part : node.operands + node.body) {
      const bool is_side = is_member && node.kind == Kind::cond && k > 0;
      uses[&part.node()].push_back(is_side ? guard + Guard{{.test = node.operands[0], .holds = k == 1}} : guard);
      ++k;
    }
    for (const Value& output : is_member ? outputs_of(node) : Fields{}) guards.emplace(output, guard);
  }
  return guards;
}

} // namespace espalier::detail::derivatives
