// Reads rules from S-expressions.
#include "rule_expressions.hpp"
#include "rule_facts.hpp"

namespace espalier::tree {
namespace {

class RuleReader {
public:
  RuleReader(const RuleText& text, Symbols& symbols, ListsAre lists)
      : text_(text), symbols_(symbols), lists_(lists), expressions_(text, symbols, names_) {}

  Rule read(std::int32_t node) {
    const std::vector<std::int32_t> parts = text_.children(node);
    const bool has_guard = parts.size() == 5 && text_.datum(parts[3]).text == ":if";
    if (text_.head(node) != "=>" || (parts.size() != 3 && !has_guard) || text_.datum(parts.back()).is_tail)
      text_.fail(node, "a rule must have the form (=> pattern replacement) or (=> pattern replacement :if test)");
    // This also bounds the depth of the recursion.
    if (std::cmp_greater(text_.end[node] - node, 4 * most_pattern_nodes)) text_.fail(node, "this rule is too long");
    Rule rule{.from = pattern(parts[1]), .to = {}, .name = "at " + text_.source.place(text_.datum(node).offset)};
    is_left_ = false;
    rule.to = pattern(parts[2]);
    if (const std::optional<RuleFault> fault = fault_of(rule)) text_.fail(node_of(rule, *fault->part), fault->problem);
    require_integers(rule.from);
    if (has_guard) tests_.push_back(expressions_.test(parts[4]));
    if (tests_.empty()) return rule;
    rule.guard = [tests = tests_](const Match& match) {
      Truth all = true;
      for (const TestExpression& test : tests) all = all & test(match);
      return all;
    };
    return rule;
  }

private:
  /// Says in the pattern which names a computed leaf needs to be integers, where the sieve can see it.
  void require_integers(Pattern& part) {
    if (expressions_.integers.erase(part.name) > 0 && part.form == Pattern::Form::subtree)
      part = term(integer_label).named(part.name);
    for (Pattern& child : part.children) require_integers(child);
  }

  [[nodiscard]] std::int32_t node_of(const Rule& rule, const Pattern& wanted) const {
    std::size_t count = 0;
    std::size_t found = 0;
    for (const Pattern* side : {&rule.from, &rule.to})
      for_each_part(*side, [&](const Pattern& part) { found = &part == &wanted ? count++ : (++count, found); });
    return nodes_[found];
  }

  Pattern pattern(std::int32_t node) {
    nodes_.push_back(node);
    const Datum& datum = text_.datum(node);
    if (text_.head(node) == "?=") return computed_leaf(node);
    if (is_container(datum.kind)) return list(node);
    if (datum.kind == Kind::symbol && datum.text.starts_with('?')) return variable(node);
    const std::optional<std::int64_t> value = integer_of(datum);
    return value ? number(*value) : term(symbols_.intern(datum.text));
  }

  Pattern variable(std::int32_t node) {
    std::string name(text_.datum(node).text);
    const bool is_siblings = name.ends_with("...");
    if (name == "?" || name == "?..." || name == "?=") text_.fail(node, "a name must follow the question mark");
    if (!is_siblings && (name.ends_with('.') || name.ends_with("\u2026")))
      text_.fail(node, "the name of siblings must end in three full stops");
    // No name in a file has a space.
    if (is_left_ && (name == "?_" || name == "?_...")) name += " " + std::to_string(node);
    if (is_siblings) return siblings(name);
    if (is_left_) names_.insert(name);
    return subtree(name);
  }

  /// The node that a list stands for, without its children.
  Pattern root_of(std::int32_t list) {
    const Datum& opening = text_.datum(list);
    if (lists_ == ListsAre::data) return term(symbols_.intern(opening.kind == Kind::list ? "(" : opening.text));
    const std::int32_t head = list + 1;
    if (opening.kind != Kind::list || text_.end[list] == head || is_container(text_.datum(head).kind) ||
        integer_of(text_.datum(head)) || (text_.head(list).starts_with('?') && text_.head(list).ends_with("...")))
      text_.fail(list, "this must be a list that starts with the label of a node, or with a name such as ?f");
    return text_.head(list).starts_with('?') ? any_term(variable(head).name)
                                             : term(symbols_.intern(text_.datum(head).text));
  }

  Pattern list(std::int32_t node) {
    std::vector<std::int32_t> items = text_.children(node);
    Pattern whole = root_of(node);
    if (lists_ == ListsAre::terms) items.erase(items.begin());
    for (const std::int32_t item : items) {
      if (text_.datum(item).text == "...")
        text_.fail(item, "to match any number of siblings, write ?name... without a space");
      if (text_.datum(item).is_tail) add_dot(whole, item);
      whole.children.push_back(pattern(item));
    }
    return whole;
  }

  void add_dot(Pattern& whole, std::int32_t tail) {
    if (lists_ == ListsAre::terms)
      text_.fail(tail, "a child cannot follow a dot; for the later siblings, write ?rest...");
    nodes_.push_back(tail);
    whole.children.push_back(term(symbols_.intern(".")));
  }

  /// A rule applies only where all of its computed leaves exist.
  Pattern computed_leaf(std::int32_t node) {
    const std::vector<std::int32_t> parts = text_.children(node);
    if (is_left_) text_.fail(node, "a value can be computed only on the right; to test one, write :if (= ...)");
    if (parts.size() != 2) text_.fail(node, "a computed leaf must have the form (?= expression)");
    const IntegerExpression expression = expressions_.integer(parts[1]);
    tests_.emplace_back([expression](const Match& match) { return expression(match).exists; });
    return number([expression](const Match& match) { return expression(match).value; });
  }

  const RuleText& text_;
  Symbols& symbols_;
  ListsAre lists_;
  std::set<std::string> names_;
  ExpressionReader expressions_;
  std::vector<TestExpression> tests_;
  std::vector<std::int32_t> nodes_; ///< Where each part of the two sides was written, in pre-order.
  bool is_left_ = true;
};

} // namespace

std::vector<Rule> read_rules(const Source& source, Symbols& symbols, ListsAre lists) {
  const RuleText text(source);
  std::vector<Rule> rules;
  for (std::int32_t node = 0; node < text.document.size(); node = text.end[node])
    rules.push_back(RuleReader(text, symbols, lists).read(node));
  return rules;
}

} // namespace espalier::tree
