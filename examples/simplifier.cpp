// Differentiates and simplifies a formula by rewrite rules, and prints it with each common subexpression named once.
#include <espalier/tree_attributes.hpp>
#include <espalier/tree_rules.hpp>

#include <iostream>

namespace es = espalier;
namespace tree = es::tree;

constexpr const char* calculus = R"(
  (=> formula (* (sin (* x x)) (+ 2 3)))
  (=> (d x) 1)
  (=> (d ?a) 0 :if (leaf? ?a))
  (=> (d (* ?a ?b)) (+ (* (d ?a) ?b) (* ?a (d ?b))))
  (=> (d (+ ?a ?b)) (+ (d ?a) (d ?b)))
  (=> (d (sin ?a)) (* (cos ?a) (d ?a)))

  (=> (+ ?a ?b) (?= (+ ?a ?b)))
  (=> (+ 0 ?a) ?a)
  (=> (+ ?a ?a) (* 2 ?a))
  (=> (* ?a ?b) (* ?b ?a) :if (and (integer? ?b) (not (integer? ?a))))
  (=> (* 0 ?a) 0)
  (=> (* 1 ?a) ?a))";

int main() {
  tree::Symbols symbols;
  const std::vector<tree::Rule> rules = tree::read_rules({"calculus", calculus}, symbols);
  // Two trees: `formula` and `(d formula)`.
  const int formula = symbols.intern("formula");
  const tree::Tree given(es::use({0, 0, 1}), es::use({formula, symbols.intern("d"), formula}),
                         es::fill(3, std::int64_t{0}));

  const tree::Tree simple = tree::rewrite(given, rules);
  const tree::Nodes numbers = tree::subtree_ids(simple, es::zip(simple.column<0>(), simple.column<1>()));
  const auto [depth, labels, values, ids] = es::run(simple.depth, simple.column<0>(), simple.column<1>(), numbers);

  std::vector<std::string> names(depth.size());
  int count = 0;
  const auto name_of = [&, &label = labels, &value = values, &id = ids](int node,
                                                                        const std::vector<std::string>& operands) {
    if (operands.empty())
      return label[node] == tree::integer_label ? std::to_string(value[node]) : symbols[label[node]];
    std::string& name = names[id[node]];
    if (!name.empty()) return name;
    name = "t" + std::to_string(++count);
    std::cout << name << " = " << symbols[label[node]];
    for (const std::string& operand : operands) std::cout << ' ' << operand;
    std::cout << '\n';
    return name;
  };
  const std::vector<std::string> roots = tree::build<std::string>(depth, name_of);
  std::cout << "The formula is " << roots[0] << ", and its derivative is " << roots[1] << ".\n";
}
