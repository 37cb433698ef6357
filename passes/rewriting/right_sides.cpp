#include "right_sides.hpp"

namespace espalier::tree {
namespace {

std::int32_t most_parts(const std::vector<RuleFacts>& rules) {
  std::size_t most = 0;
  for (const RuleFacts& facts : rules) most = std::max(most, preorder(facts.rule->to, &Pattern::children).nodes.size());
  return static_cast<std::int32_t>(most);
}

} // namespace

Chosen::Chosen(const std::vector<RuleFacts>& rules) : operands(most_parts(rules), 0) {}

Index Chosen::cells_operand(const Node& cell, const Node& stop) {
  return (cast<std::int64_t>(stop) << 32) | cast<std::int64_t>(cast<std::uint32_t>(cell));
}

RightSides::RightSides(const std::vector<RuleFacts>& rules) {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> forms;
  std::vector<std::int32_t> levels;
  std::vector<std::int32_t> labels;
  std::vector<bool> is_shared;
  std::vector<bool> is_computed;
  std::vector<std::int64_t> values;
  for (const RuleFacts& facts : rules) {
    const auto [depths, parts] = preorder(facts.rule->to, &Pattern::children);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const Pattern& part = *parts[k];
      const bool ends_list = k + 1 == parts.size() || depths[k + 1] < depths[k];
      forms.push_back(static_cast<std::int32_t>(part.form));
      levels.push_back(depths[k]);
      labels.push_back(part.label);
      is_shared.push_back(part.form == Pattern::Form::siblings && ends_list && facts.ends_list.at(part.name));
      is_computed.push_back(bool{part.computed});
      values.push_back(part.value.value_or(0));
    }
    starts.push_back(static_cast<std::int32_t>(forms.size()));
  }
  starts_ = use(starts);
  forms_ = use(forms);
  levels_ = use(levels);
  labels_ = use(labels);
  is_shared_ = use(is_shared);
  is_computed_ = use(is_computed);
  values_ = use(values);
}

Node RightSides::count(const Chosen& chosen) const { return at(starts_, chosen.rule + 1) - at(starts_, chosen.rule); }

Part RightSides::part(const Chosen& chosen, const Node& number) const {
  const Node k = at(starts_, chosen.rule) + number;
  const Index operand = chosen.operands.inside(number);
  return {.form = at(forms_, k),
          .level = at(levels_, k),
          .is_shared = at(is_shared_, k),
          .label = at(labels_, k),
          .value = cond(at(is_computed_, k), operand, at(values_, k)),
          .cell = cast<std::int32_t>(operand),
          .stop = cast<std::int32_t>(operand >> 32)};
}

} // namespace espalier::tree
