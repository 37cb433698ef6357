#include "rule_facts.hpp"

#include <set>

namespace espalier::tree {
namespace {

using Form = Pattern::Form;

class RuleChecker {
public:
  std::optional<RuleFault> run(const Rule& rule) {
    check_side(rule.from, &RuleChecker::on_left);
    check_side(rule.to, &RuleChecker::on_right);
    return fault_;
  }

private:
  void require(bool holds, const Pattern& part, const std::string& problem) {
    if (!holds && !fault_) fault_ = RuleFault{.part = &part, .problem = problem};
  }

  void check_side(const Pattern& side, void (RuleChecker::*check)(const Pattern&)) {
    std::size_t nodes = 0;
    require(side.form != Form::siblings, side, "a whole side of a rule is one subtree, and cannot be siblings");
    for_each_part(side, [&](const Pattern& part) {
      require(++nodes <= most_pattern_nodes, side,
              "a side of a rule can have at most " + std::to_string(most_pattern_nodes) + " nodes");
      require(part.label >= integer_label, part, "a label cannot be negative");
      require(part.label != integer_label || part.children.empty(), part, "an integer cannot have children");
      require(part.form == Form::term || !part.name.empty(), part, "only a term can do without a name");
      require(part.form == Form::term || (!part.value && !part.computed), part, "only a term can be given a value");
      (this->*check)(part);
    });
  }

  void on_left(const Pattern& part) {
    require(!part.computed, part, "a value can be computed only on the right");
    if (part.name.empty()) return;
    const auto [known, is_new] = forms_.emplace(part.name, part.form);
    require(is_new || (part.form == Form::subtree && known->second != Form::siblings), part,
            "only the name of a subtree can be repeated on the left, but " + part.name + " is");
  }

  void on_right(const Pattern& part) {
    if (part.form == Form::term) {
      require(part.name.empty(), part, "a term can be named only on the left");
      return;
    }
    const auto known = forms_.find(part.name);
    const std::string hint =
        forms_.contains(part.name + "...") ? "; to use its siblings, write " + part.name + "..." : "";
    require(known != forms_.end(), part, "the left side has no " + part.name + hint);
    require(known == forms_.end() || (known->second == Form::siblings) == (part.form == Form::siblings), part,
            part.name + " stands for siblings on one side, and for one subtree on the other");
  }

  std::map<std::string, Form> forms_;
  std::optional<RuleFault> fault_;
};

} // namespace

void for_each_part(const Pattern& pattern, const std::function<void(const Pattern&)>& visit) {
  for (const Pattern* part : preorder(pattern, &Pattern::children).nodes) visit(*part);
}

std::optional<RuleFault> fault_of(const Rule& rule) { return RuleChecker().run(rule); }

RuleFacts::RuleFacts(const Rule& checked, std::size_t position)
    : rule(&checked), name(checked.name.empty() ? "number " + std::to_string(position + 1) : checked.name) {
  if (const std::optional<RuleFault> fault = fault_of(checked))
    throw Error("rewrite: the rule " + name + " is malformed: " + fault->problem);
  for_each_part(checked.from, [&](const Pattern& part) {
    for (const Pattern& child : part.children) {
      if (child.form == Form::siblings) ends_list[child.name] = &child == &part.children.back();
    }
  });
  std::set<std::string> used;
  const auto is_copied = [](const Pattern& part) { return part.form == Form::subtree || part.form == Form::siblings; };
  for_each_part(checked.to, [&](const Pattern& part) { copies |= is_copied(part) && !used.insert(part.name).second; });
  std::ptrdiff_t growth = 0;
  for_each_part(checked.to, [&](const Pattern& part) { growth += part.form == Form::siblings ? 0 : 1; });
  for_each_part(checked.from, [&](const Pattern& part) { growth -= part.form == Form::siblings ? 0 : 1; });
  may_grow = copies || growth > 0;
}

} // namespace espalier::tree
