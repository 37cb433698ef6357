// Rewrite rules, against worked examples and a plain recursive rewriter.
#include "support/configurations.hpp"
#include "trees/plain_rewriter.hpp"

#include <fmt/format.h>

#include <random>

namespace {
namespace rewriting {

namespace tree = es::tree;
using namespace plain;

/// Reads terms in the notation of rules, so that `(f x 1)` is a node `f` with two leaves.
Terms terms_of(const std::string& text, tree::Symbols& symbols) {
  const tree::Source source("terms", text);
  const tree::Document document = tree::read_sexp(source);
  Terms terms;
  for (std::int32_t node = 0; node < document.size(); ++node) {
    terms.depth.push_back(document.depth[node]);
    if (document.data[node].kind == tree::Kind::list) ++node;
    const std::optional<std::int64_t> number = tree::integer_of(document.data[node]);
    terms.label.push_back(number ? tree::integer_label : symbols.intern(document.data[node].text));
    terms.value.push_back(number.value_or(0));
  }
  return terms;
}

tree::Rewritten rewritten(const Terms& terms, const std::vector<tree::Rule>& rules,
                          std::optional<std::int64_t> most_nodes = {}) {
  return tree::rewrite(tree::Forest(es::use(terms.depth)), es::use(terms.label), es::use(terms.value), rules,
                       most_nodes);
}

Terms run_on(const es::Engine& engine, const tree::Rewritten& result) {
  const auto [depth, label, value] = engine.run(result.depth, result.label, result.value);
  return {.depth = depth.to_vector(), .label = label.to_vector(), .value = value.to_vector()};
}

struct RuleFile {
  explicit RuleFile(const std::string& text) : rules(tree::read_rules({"rules.scm", text}, symbols)) {}

  void check(const std::string& before, const std::string& after, const es::Engine& engine = es::Engine()) {
    INFO(before);
    CHECK(run_on(engine, rewritten(terms_of(before, symbols), rules)) == terms_of(after, symbols));
  }

  tree::Symbols symbols;
  std::vector<tree::Rule> rules;
};

std::string nested(const std::string& opening, const std::string& middle, const std::string& closing, int count) {
  std::string text;
  for (int k = 0; k < count; ++k) text += opening;
  text += middle;
  for (int k = 0; k < count; ++k) text += closing;
  return text;
}

TEST_CASE("rules drop, copy, compare and compute, on every target") {
  RuleFile file("(=> (* ?a 1) ?a) (=> (- ?a ?a) 0) (=> (+ ?a ?b) (?= (+ ?a ?b)))"
                "(=> (* ?a (+ ?b ?c)) (+ (* ?a ?b) (* ?a ?c)))"
                "(=> (do ?a... (do ?b...) ?c...) (do ?a... ?b... ?c...))");
  on_each([&](const es::Engine& engine) {
    file.check("(* (f x) (+ 1 (+ y 1))) (+ 2 (- (g (* x 1) y) (g x y))) (- (g x y) (g x z)) (do (do) a (do b c) d)",
               "(+ (f x) (+ (* (f x) y) (f x))) 2 (- (g x y) (g x z)) (do a b c d)", engine);
    file.check("", "", engine);
  });
}

TEST_CASE("children are rewritten before their parent, and the first rule that matches wins") {
  RuleFile file("(=> (f a) outer) (=> a b) (=> (f ?x) first) (=> (f b) second)");
  file.check("(f a)", "first");
  RuleFile none("; no rules");
  none.check("(f a) 1", "(f a) 1");
}

TEST_CASE("a name may stand for a label, and ?_ for anything") {
  RuleFile file("(=> (?f ?a (neg ?b)) (?f ?b ?a)) (=> (first ?a ?_ ?_ ?_...) ?a) (=> (map ?f ?a) (?f ?a))");
  file.check("(g x (neg y)) (h (neg x)) (first 1 2 3 4) (map h (first a b c))", "(g y x) (h (neg x)) 1 (h a)");
}

TEST_CASE("a computed leaf needs integers, and does not overflow or divide by zero") {
  RuleFile file("(=> (+ ?a ?b) (?= (+ ?a ?b))) (=> (* ?a ?b) (?= (* ?a ?b))) (=> (neg ?a) (?= (- ?a)))"
                "(=> (/ ?a ?b) (all (?= (quotient ?a ?b)) (?= (remainder ?a ?b)) (?= (modulo ?a ?b))))");
  file.check("(+ 2 (* 3 (neg 4))) (/ -7 2) (/ 7 -1)", "-10 (all -3 -1 1) (all -7 0 0)");
  const std::string stuck = "(+ x 1) (+ 9223372036854775807 1) (* 4294967296 4294967296) (/ 1 0) "
                            "(neg -9223372036854775808) (/ -9223372036854775808 -1)";
  file.check(stuck, stuck);
}

TEST_CASE("a guard that fails makes siblings take more, and then tries the later rules") {
  RuleFile file("(=> (list ?a... ?x ?y ?b...) (list ?a... ?y ?x ?b...) :if (> ?x ?y))"
                "(=> (list ?all...) (sorted ?all...))"
                "(=> (test ?a) yes :if (or (is? ?a g) (and (not (leaf? ?a)) (<= 3 (size ?a) 4)) (integer? ?a)))");
  file.check("(list 3 1 4 1 5 0)", "(sorted 0 1 1 3 4 5)");
  file.check("(test g) (test 5) (test (f x y)) (test (f x)) (test x)", "yes yes yes (test (f x)) (test x)");
}

TEST_CASE("rules in C++ keep other columns, and their guards run only where the pattern matches") {
  const auto divides = [](const tree::Match& match) { return 12 % match("n").value == 0; };
  const auto doubled = [](const tree::Match& match) { return 2 * match("whole").value; };
  const std::vector<tree::Rule> rules{{tree::term('f', {tree::number(0)}), tree::term('z')},
                                      {tree::term('f', {tree::term(tree::integer_label).named("n")}).named("whole"),
                                       tree::term('g', {tree::subtree("n"), tree::term('x')}).valued(doubled),
                                       divides}};
  const tree::Tree before(es::use({0, 1, 0, 1, 0, 1, 0}), es::use(Ints{'f', -1, 'f', -1, 'f', -1, 'f'}),
                          es::use(Longs{7, 0, 8, 4, 9, 5, 0}), es::iota<float>(7));
  const auto after = tree::rewrite(before, rules);
  CHECK(es::run(after.column<0>()).to_vector() == Ints{'z', 'g', -1, 'x', 'f', -1, 'f'});
  CHECK(es::run(after.column<1>()).to_vector() == Longs{0, 16, 4, 0, 9, 5, 0});
  CHECK(es::run(after.column<2>()).to_vector() == std::vector<float>{0, 2, 3, 2, 4, 5, 6});
}

TEST_CASE("long chains and long lists are rewritten" * doctest::test_suite("large")) {
  constexpr int length = ESPALIER_LONGEST_CHAIN;
  RuleFile file("(=> (* ?a 1) ?a) (=> (+ ?a ?b) (?= (+ ?a ?b))) (=> (- ?a ?a) 0)"
                "(=> (and ?a ?b ?rest...) (if ?a (and ?b ?rest...)))");
  const auto holds = [&](const std::string& before, const std::string& after) {
    return run_on(es::Engine(), rewritten(terms_of(before, file.symbols), file.rules)) == terms_of(after, file.symbols);
  };
  CHECK(holds(nested("(* ", "x", " 1)", length), "x"));
  CHECK(holds(nested("(+ 1 ", "0", ")", length), std::to_string(length)));
  CHECK(holds("(and" + nested(" x", " y)", "", length), nested("(if x ", "(and y)", ")", length)));
  const std::string comb = nested("(f ", "x", " (g y))", length / 4);
  CHECK(holds("(- " + comb + comb + ")", "0"));
}

TEST_CASE("more rules and values than the sieve tells apart all apply") {
  std::string rules = "(=> (g ?a ?b ?c ?d ?d) ?d)";
  std::string before = "(g 1 2 3 4 4) (g 1 2 3 4 5)";
  std::string after = "4 (g 1 2 3 4 5)";
  for (int k = 0; k < 20; ++k) {
    rules += fmt::format("(=> (f{0} ?a {1} {0}) ?a)", k * 128, k % 2 == 0 ? "?a" : "?_");
    before += fmt::format(" (f{0} x {1} {0}) (f{0} x x 1)", k * 128, k % 2 == 0 ? "x" : "y");
    after += fmt::format(" x (f{} x x 1)", k * 128);
  }
  RuleFile(rules).check(before, after);
}

TEST_CASE("rules that never end, or that grow a tree without bound, are named") {
  RuleFile file("(=> (+ ?a 0) ?a)\n  (=> (swap ?a ?b) (swap ?b ?a))\n(=> (twice ?a) (pair ?a ?a))\n(=> spin spin)");
  const auto problem = [&](const std::string& text, const std::string& message, std::optional<std::int64_t> limit,
                           const es::Engine& engine) {
    return problem_with_error<es::CheckError>(
        [&] { run_on(engine, rewritten(terms_of(text, file.symbols), file.rules, limit)); }, message);
  };
  const es::Engine engine;
  CHECK(problem("(f (swap (+ x 0) y))", "rule at rules.scm:2:3 still matches", {}, engine) == "");
  CHECK(problem("spin", "rule at rules.scm:4:1 still matches", {}, engine) == "");
  CHECK(problem(nested("(twice ", "x", ")", 100), "rule at rules.scm:3:1 grows the tree beyond", {}, engine) == "");
  CHECK(problem("a b c", "has more than 2 nodes", 2, engine) == "");
  for (const es::Engine& other : {every_configuration()[0].engine, gpu()})
    CHECK(problem(nested("(twice ", "x", ")", 40), "3:1 grows the tree beyond 100 nodes", 100, other) == "");
  file.rules[3].name = "{spin}";
  CHECK(problem("spin", "rule {spin} still", 5, engine) == "");
}

TEST_CASE("the rule that is named is the one that feeds itself, and not one that it only keeps busy") {
  RuleFile file("(=> (neg ?a) (id ?a))\n(=> (loop ?n) (loop (neg (neg ?n))))\n(=> (id ?a) ?a)\n"
                "(=> (g ?a) (g (p ?a ?a (sq 2))))\n(=> (sq ?a) (* ?a ?a))");
  const auto problem = [&](const std::string& text, const std::string& message) {
    return problem_with_error<es::CheckError>(
        [&] { run_on(es::default_engine(), rewritten(terms_of(text, file.symbols), file.rules, 100'000)); }, message);
  };
  CHECK(problem("(loop 0)", "2:1 still matches") == "");
  CHECK(problem("x (loop 0)", "2:1 still matches") == "");
  CHECK(problem("(g x)", "4:1 grows the tree") == "");
}

TEST_CASE("a malformed rule gets its line and column") {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"(=> a)", "1:1: a rule must have the form"},
           {"\n (=> (f ?a) (g ?b))", "2:16: the left side has no ?b"},
           {"(=> ?a... b)", "1:5: a whole side of a rule is one subtree"},
           {"(=> (f ?a... ?a...) b)", "1:14: only the name of a subtree can be repeated"},
           {"(=> (f ?a ...) b)", "1:11: to match any number of siblings"},
           {"(=> ((f) x) b)", "1:5: this must be a list that starts with the label"},
           {"(=> (f ?a..) b)", "1:8: the name of siblings must end in three"},
           {"(=> (f ?a...) ?a)", "1:15: the left side has no ?a; to use its siblings"},
           {"(=> (f (?= 1)) b)", "1:8: a value can be computed only on the right"},
           {"(=> (f ?a) (?= (sin ?a)))", "1:16: an integer must come here"},
           {"(=> (f ?a) b :if (< ?c 1))", "1:21: the name of a subtree on the left side"},
           {"(=> (f ?a) b :if ?a)", "1:18: a test must come here"},
           {"(=> (f ?a) b :if (not))", "1:18: not takes 1 operand"},
           {"(=> (f ?a) b", "1:1: this ( is never closed"},
           {"(=> " + nested("(f ", "x", ")", 100'000) + " b)", "1:1: this rule is too long"}}) {
    CHECK(problem_with_error<es::FormatError>([&, &rules = text] { RuleFile{rules}; }, "rules.scm:" + message) == "");
  }
  const auto in_cpp = [](const tree::Rule& rule) { return [rule] { rewritten({}, {rule}); }; };
  CHECK(problem_with_error<es::Error>(in_cpp({tree::term(1), tree::subtree("a")}), "number 1 is malformed") == "");
  const auto asks_for_b = [](const tree::Match& match) { return match("b").size > 1; };
  CHECK(problem_with_error<es::Error>(in_cpp({tree::subtree("a"), tree::term(1), asks_for_b}), "the name b") == "");
}

TEST_CASE("random rules rewrite random forests as a recursive rewriter does") {
  const char* const wanted_count = std::getenv("ESPALIER_TEST_RULE_SETS");
  const auto count = static_cast<unsigned>(wanted_count != nullptr ? std::stoi(wanted_count) : 8);
  for (unsigned seed = 0; seed < count; ++seed) {
    const Configuration& configuration = every_configuration()[seed % every_configuration().size()];
    INFO("seed ", seed, " in ", configuration.name);
    const bool is_slow = seed % every_configuration().size() == 0 || configuration.name.starts_with("GPU");
    const auto [rules, before, after] = random_rewriting(seed, is_slow ? 4400 : 20'000);
    CHECK(run_on(configuration.engine, rewritten(before, rules)) == after);
  }
}

} // namespace rewriting
} // namespace
