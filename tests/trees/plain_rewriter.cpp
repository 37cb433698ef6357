#include "trees/plain_rewriter.hpp"

#include <map>
#include <random>

namespace plain {
namespace {

namespace tree = espalier::tree;
using Form = tree::Pattern::Form;

constexpr int label_count = 3;

struct Term {
  std::int32_t label = 0;
  std::int64_t value = 0;
  std::vector<Term> children = {};

  bool operator==(const Term&) const = default;
};

using Subtrees = std::span<const Term>;
using Names = std::map<std::string, Subtrees>;

/// The guard asks that the value of `tested` is not 1, and a number on the right side is one more than that value.
struct PlainRule {
  tree::Pattern from, to;
  std::string tested = {};
};

using Continuation = std::function<bool(const Names&)>;

bool matches(std::span<const tree::Pattern> patterns, Subtrees terms, Names names, const Continuation& rest) {
  if (patterns.empty()) return terms.empty() && rest(names);
  const tree::Pattern& pattern = patterns[0];
  for (std::size_t taken = 0; pattern.form == Form::siblings && taken <= terms.size(); ++taken) {
    names[pattern.name] = terms.first(taken);
    if (matches(patterns.subspan(1), terms.subspan(taken), names, rest)) return true;
  }
  if (pattern.form == Form::siblings || terms.empty()) return false;
  const auto later = [&](const Names& more) { return matches(patterns.subspan(1), terms.subspan(1), more, rest); };
  if (pattern.form == Form::subtree)
    return names.try_emplace(pattern.name, terms.first(1)).first->second[0] == terms[0] && later(names);
  return pattern.label == terms[0].label && pattern.value.value_or(terms[0].value) == terms[0].value &&
         matches(pattern.children, terms[0].children, names, later);
}

struct GivesUp : std::exception {};

struct RecursiveRewriter {
  void spend(std::int64_t amount) {
    fuel -= amount;
    if (fuel < 0) throw GivesUp();
  }

  Term copied(const Term& term) {
    spend(1);
    Term copy{.label = term.label, .value = term.value};
    for (const Term& child : term.children) copy.children.push_back(copied(child));
    return copy;
  }

  void build(const PlainRule& rule, const tree::Pattern& pattern, const Names& names, std::vector<Term>& list,
             int level) {
    if (pattern.form != Form::term) {
      for (const Term& term : names.at(pattern.name)) list.push_back(copied(term));
      return;
    }
    Term built{.label = pattern.label,
               .value = pattern.computed ? names.at(rule.tested)[0].value + 1 : pattern.value.value_or(0)};
    for (const tree::Pattern& child : pattern.children) build(rule, child, names, built.children, level);
    list.push_back(at_root(std::move(built), level + 1));
  }

  Term at_root(Term term, int level) {
    spend(level < 100 ? 1 : fuel + 1);
    for (const PlainRule& rule : rules) {
      Names found;
      const auto passes = [&](const Names& names) {
        found = names;
        return rule.tested.empty() || names.at(rule.tested)[0].value != 1;
      };
      if (!matches({&rule.from, 1}, {&term, 1}, {}, passes)) continue;
      std::vector<Term> result;
      build(rule, rule.to, found, result, level);
      ++rewrites;
      return std::move(result[0]);
    }
    return term;
  }

  Term rewritten(Term term) {
    for (Term& child : term.children) child = rewritten(std::move(child));
    return at_root(std::move(term), 0);
  }

  const std::vector<PlainRule>& rules;
  std::int64_t fuel;
  std::size_t rewrites = 0;
};

class RandomTerms {
public:
  explicit RandomTerms(unsigned seed) : random_(seed) {}

  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  Term term(std::size_t size) {
    if (size == 1 && below(2) == 0) return {.label = tree::integer_label, .value = below(3)};
    Term made{.label = below(label_count)};
    for (--size; size > 0;) {
      const std::size_t part = 1 + static_cast<std::size_t>(below(size));
      made.children.push_back(term(part));
      size -= part;
    }
    return made;
  }

  PlainRule rule() {
    subtrees_.clear();
    siblings_.clear();
    PlainRule made{.from = left(0), .to = {}};
    if (!subtrees_.empty() && below(3) == 0) made.tested = pick(subtrees_);
    made.to = right(0, made.tested);
    return made;
  }

private:
  const std::string& pick(const std::vector<std::string>& names) { return names[below(names.size())]; }

  tree::Pattern left(int level) {
    const int choice = level == 0 ? 9 : below(level == 1 ? 10 : 8);
    if (choice == 0) return tree::number(below(3));
    if (choice == 1 && !subtrees_.empty()) return tree::subtree(pick(subtrees_));
    if (choice < 5) return tree::subtree(subtrees_.emplace_back("a" + std::to_string(subtrees_.size())));
    if (choice < 7) return tree::siblings(siblings_.emplace_back("s" + std::to_string(siblings_.size())));
    tree::Pattern made = tree::term(below(label_count));
    for (int count = level < 2 ? below(4) : 0; count > 0; --count) made.children.push_back(left(level + 1));
    return made;
  }

  tree::Pattern right(int level, const std::string& tested) {
    const int choice = below(8);
    if (choice < 3 && !subtrees_.empty()) return tree::subtree(pick(subtrees_));
    if (choice < 5 && level > 0 && !siblings_.empty()) return tree::siblings(pick(siblings_));
    if (choice == 5 && !tested.empty())
      return tree::number([tested](const tree::Match& match) { return match(tested).value + 1; });
    tree::Pattern made = tree::term(below(label_count + 1));
    for (int count = level < 2 ? below(4) : 0; count > 0; --count) made.children.push_back(right(level + 1, tested));
    return made;
  }

  std::mt19937 random_;
  std::vector<std::string> subtrees_, siblings_;
};

void append(Terms& terms, const Term& term, std::int32_t depth) {
  terms.depth.push_back(depth);
  terms.label.push_back(term.label);
  terms.value.push_back(term.value);
  for (const Term& child : term.children) append(terms, child, depth + 1);
}

} // namespace

Rewriting random_rewriting(unsigned seed, std::size_t size) {
  for (RandomTerms random(seed);;) {
    const std::vector<PlainRule> rules{random.rule(), random.rule(), random.rule(), random.rule()};
    RecursiveRewriter rewriter{.rules = rules, .fuel = 30 * static_cast<std::int64_t>(size)};
    Rewriting made;
    try {
      for (const std::size_t part : {std::size_t{1}, std::size_t{40}, size, std::size_t{9}}) {
        Term root = random.term(part);
        append(made.before, root, 0);
        append(made.after, rewriter.rewritten(std::move(root)), 0);
      }
    } catch (const GivesUp&) {
      continue;
    }
    if (rewriter.rewrites < size / 20 || made.after.depth.size() < size / 4) continue;
    for (const PlainRule& rule : rules) {
      made.rules.push_back({.from = rule.from, .to = rule.to});
      if (rule.tested.empty()) continue;
      made.rules.back().guard = [name = rule.tested](const tree::Match& match) { return match(name).value != 1; };
    }
    return made;
  }
}

} // namespace plain
