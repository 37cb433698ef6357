// The passes through the library. `tree_command_test.py` compares their results' behavior with Chez Scheme.
#include "pipeline.hpp"
#include "support/configurations.hpp"

#include <fmt/format.h>

namespace tree = es::tree;
namespace role = tree::role;
using namespace tree::command;

namespace {

tree::Syntax syntax_of(const Code& code) { return {es::use(code.depth), es::use(code.role), es::use(code.value)}; }

Expanded expanded(const std::string& text) {
  const tree::Source source("test", text);
  return expand_scheme(tree::read_sexp(source), source);
}

std::string on_one_line(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

/// Each pair is a program and what it becomes.
void expect_pass(const std::string& pass, const std::vector<std::pair<std::string, std::string>>& cases) {
  on_each([&](const es::Engine& engine) {
    // Compiled once, as a user's compiler would.
    const auto compiled =
        engine.compile([&](tree::Nodes depth, es::Vector<std::uint8_t> roles, es::Vector<std::int64_t> value) {
          const tree::Program program = apply_passes(tree::resolve({depth, roles, value}, scheme_language()), {pass});
          return std::tuple{program.depth, program.role, program.value, program.source, program.names};
        });
    for (const auto& [before, after] : cases) {
      const tree::Source source("test", before);
      const Expanded input = expand_scheme(tree::read_sexp(source), source);
      const auto columns = compiled(input.code.depth, input.code.role, input.code.value);
      const Compiled output = std::apply([](const auto&... column) { return Compiled{column...}; }, columns);
      CHECK(on_one_line(unparse_scheme(output, input)) == after);
    }
  });
}

} // namespace

TEST_CASE("a name refers to the closest binder whose scope holds it") {
  const auto code = expanded("(define x 1) (let ((x x) (y x)) (let* ((y y) (x y)) (set! z x)))").code;
  expect(tree::binders(syntax_of(code)), {-1, -1, -1, -1, 0, -1, 0, -1, -1, 5, -1, 8, -1, 10});
  expect(tree::binders(syntax_of(expanded("(letrec ((f g) (g (lambda (g) g))) f)").code)),
         {-1, -1, 3, -1, -1, -1, 5, 1});
}

TEST_CASE("free variables pass up through the functions around them") {
  const Expanded input = expanded("(lambda (a b) (lambda (c) (lambda () (f b c a b))) (lambda (a) a))");
  const tree::Program program = tree::resolve(syntax_of(input.code), scheme_language());
  const auto name = [&](const char* text) { return input.symbols.find(text).value(); };
  expect(es::map(tree::free_variables(program), [&](const tree::Nodes& row) { return es::gather(program.names, row); }),
         {{name("f")}, {name("f"), name("a"), name("b")}, {name("f"), name("a"), name("b"), name("c")}, {}});
}

TEST_CASE("constants fold") {
  expect_pass("fold",
              {{"", ""},
               {"(f (* (+ 1 2 3) (- 4)) (< 1 2 2) (not 0) (*))", "(f -24 #f #f 1)"},
               {"(define k 6) (let* ((a (* k 7)) (b (g a))) (if (> a k) (h b a) (launch)))",
                "(define k 6) (let* ((a 42) (b (g 42))) (h b 42))"},
               {"(let ((x 1)) (set! x 2) (+ x 1))", "(let ((x 1)) (set! x 2) (+ x 1))"},
               {"(lambda (+) (+ 1 (- 3 1)))", "(lambda (+) (+ 1 2))"},
               {"(* 2 3) (set! * +)", "(* 2 3) (set! * +)"},
               {"(f (quotient 1 0) (/ 7 2) (/ 8 2) (modulo -7 2) (+ 1 #t) (quotient 8 2 2))",
                "(f (quotient 1 0) (/ 7 2) 4 1 (+ 1 #t) (quotient 8 2 2))"},
               {"(+ 9223372036854775807 1) (* 4294967296 2147483648) (* -4294967296 2147483648)",
                "(+ 9223372036854775807 1) (* 4294967296 2147483648) -9223372036854775808"},
               {"(if (begin (f) #t) 1 2) (if \"\" 'a 'b) (when #f 1)", "(if (begin (f) #t) 1 2) 'a (if #f #f)"}});
}

TEST_CASE("dead bindings go, unless their values can fail or have effects") {
  expect_pass("prune", {{"", ""},
                        {"(let* ((a 1) (b (cons a a)) (c b) (d 2)) d)", "(let* ((d 2)) d)"},
                        {"(letrec ((e (lambda () (o))) (o (lambda () (e)))) 1)", "1"},
                        {"(lambda (n) (let ((a (f)) (b (/ 1 0)) (c (+ n 1)) (d (+ 1 (* 2 3))) (e missing)) n))",
                         "(lambda (n) (let ((a (f)) (b (/ 1 0)) (c (+ n 1)) (e missing)) n))"},
                        {"(define unused 1)", "(define unused 1)"}});
}

TEST_CASE("operands are named from left to right, within their branch and function") {
  expect_pass(
      "flatten",
      {{"", ""},
       {"(f (g (h 1)) x (k))", "(let* ((t_1 (h 1)) (t_2 (g t_1)) (t_3 (k))) (f t_2 x t_3))"},
       {"(f (if (p) (g (h)) 2))", "(let* ((t_1 (p)) (t_2 (if t_1 (let* ((t_3 (h))) (g t_3)) 2))) (f t_2))"},
       {"(f (lambda (t_1) (g (h t_1))))", "(let* ((t_2 (lambda (t_1) (let* ((t_3 (h t_1))) (g t_3))))) (f t_2))"},
       {"(f x (set! x 1) x)", "(let* ((t_1 x) (t_2 (set! x 1))) (f t_1 t_2 x))"}});
}

TEST_CASE("functions move to the top level, and take what they captured") {
  const std::string partial = "(define (%partial-1-0 f a1) (lambda () (f a1))) ";
  expect_pass(
      "lift",
      {{"", ""},
       {"(define (f n) (let loop ((i 0)) (if (< i n) (loop (+ i 1)) i)))",
        "(define (f n) (loop_1 n 0)) (define (loop_1 n i) (if (< i n) (loop_1 n (+ i 1)) i))"},
       {"(define (f a b) (define (e) (o a)) (define (o x) (g b (e))) (e))",
        "(define (f a b) (e_1 a b)) (define (e_1 a b) (o_1 a b a)) (define (o_1 a b x) (g b (e_1 a b)))"},
       {"(map (lambda (x) x) y)", "(define (lambda_1 x) x) (map lambda_1 y)"},
       {"(define (f n) (lambda () (set! n (+ n 1))))",
        partial + "(define (f n) (set! n (box n)) (%partial-1-0 lambda_1 n)) (define (lambda_1 n) (set-box! n (+ "
                  "(unbox n) 1)))"}});
}

TEST_CASE("constants, temporaries and captured variables are right across the batches of a long program") {
  constexpr int count = 3000;
  std::string text = "(define k0 1)";
  for (int k = 1; k <= count; ++k) text += fmt::format("(define k{} (+ k{} 1))", k, k - 1);
  for (int k = 0; k < count; ++k) text += fmt::format("(define (f{} a) (lambda () (g (h a) k{})))", k, k);
  const Expanded input = expanded(text);
  const tree::Program program =
      apply_passes(tree::resolve(syntax_of(input.code), scheme_language()), {"fold", "flatten", "lift"});
  const auto columns = es::run(program.depth, program.role, program.value, program.source, program.names);
  const auto compiled = std::apply([](const auto&... column) { return Compiled{column...}; }, columns);
  const std::string output = on_one_line(unparse_scheme(compiled, input, 3));
  CHECK(output.find("(define k3000 3001)") != std::string::npos);
  CHECK(output.ends_with("(define (f2999 a) (%partial-1-0 lambda_3000 a)) "
                         "(define (lambda_3000 a) (let* ((t_3000 (h a))) (g t_3000 3000)))"));
}

TEST_CASE("threads that print a program keep each form whole") {
  std::string text;
  for (int k = 0; k < 4000; ++k)
    text += fmt::format("(begin (define-record-type r{0} (m{0}) p{0}) (define (f{0}) (g{0})) (define (g{0}) 1))", k);
  const tree::Source source("test", text); // The record types point into it.
  const Expanded input = expand_scheme(tree::read_sexp(source), source);
  const tree::Program program = tree::resolve(syntax_of(input.code), {});
  const auto columns = es::run(program.depth, program.role, program.value, program.source, program.names);
  const auto compiled = std::apply([](const auto&... column) { return Compiled{column...}; }, columns);
  CHECK((unparse_scheme(compiled, input, 3) == unparse_scheme(compiled, input, 1)));
}

TEST_CASE("a pass runs inside a loop, and inside a function") {
  // Folding removes the assignment, and so lets the next round propagate x.
  const Expanded input = expanded("(let ((x 1)) (if #f (set! x 2) 0) (+ x 1))");
  const tree::Program first = tree::resolve(syntax_of(input.code), scheme_language());
  const tree::Language adding{.operators = {scheme_language().operators[0]}};
  using Columns = std::tuple<tree::Nodes, es::Vector<std::uint8_t>, es::Vector<std::int64_t>>;
  const auto fold_once = [&](const Columns& now) {
    const auto& [depth, roles, value] = now;
    const tree::Program next = tree::fold_constants({{depth, roles, value}, depth, first.names}, adding);
    return Columns{next.depth, next.role, next.value};
  };
  const auto is_long = [](const Columns& now) { return std::get<0>(now).size() > 1; };
  const std::vector engines{every_configuration()[0], every_configuration()[1]};
  const auto in_loop = std::get<2>(es::while_loop(Columns{first.depth, first.role, first.value}, is_long, fold_once));
  on_each(engines, [&](const es::Engine& engine) { CHECK(engine.run(in_loop).to_vector() == Longs{2}); });

  // Each row is the roles of a chain of three nodes. A call within a call needs a block, a binder and a variable.
  const std::vector<std::vector<std::uint8_t>> chains{{role::call, role::call, role::integer},
                                                      {role::other, role::call, role::integer}};
  const auto sizes = es::map(es::use(chains), [](const es::Vector<std::uint8_t>& roles) {
    const tree::Nodes depth = es::iota<int>(roles.size());
    return tree::flatten_expressions({{depth, roles, es::fill(roles.size(), std::int64_t{0})}, depth, es::fill(1, 0)})
        .depth.size();
  });
  on_each(engines, [&](const es::Engine& engine) { CHECK(engine.run(sizes).to_vector() == Longs{6, 3}); });
}

// The interpreter checks each access, so a pass that left its memory would raise there.
TEST_CASE("the passes end, and agree with the interpreter, on columns that are no program") {
  const auto passes = [](tree::Nodes depth, es::Vector<std::uint8_t> roles, es::Vector<std::int64_t> value) {
    const tree::Program program{{depth, roles, value}, depth, es::iota<int>(8)};
    const tree::Language language{.partial = 0, .box = 1, .unbox = 2, .set_box = 3};
    return es::concat(
        es::concat(tree::fold_constants(program, language).depth, tree::flatten_expressions(program).depth),
        tree::lift_functions(program, language).depth);
  };
  const auto interpreted = every_configuration()[0].engine.compile(passes);
  const auto compiled = every_configuration()[1].engine.compile(passes);
  for (unsigned seed = 0; seed < 40; ++seed) {
    Ints depth = random_ints(60, seed % 2 == 0 ? 0 : -1, 7, seed);
    for (std::size_t k = 0; k < depth.size() && seed % 2 == 0; ++k)
      depth[k] = k == 0 ? 0 : std::clamp(depth[k], 1, depth[k - 1] + 1);
    const Ints kinds = random_ints(60, 0, 15, seed + 100);
    const Ints names = random_ints(60, 0, 7, seed + 200);
    const std::vector<std::uint8_t> roles(kinds.begin(), kinds.end());
    const Longs value(names.begin(), names.end());
    CHECK(compiled(depth, roles, value).to_vector() == interpreted(depth, roles, value).to_vector());
  }
  const tree::Program uneven{{es::use({0, 1}), es::fill(2, role::call), es::iota(1)}, es::use({0, 1}), es::use({0})};
  CHECK(problem_with_error<es::CheckError>([&] { es::run(tree::flatten_expressions(uneven).depth); },
                                           "columns of the program have from 1 to 2 elements") == "");
}

TEST_CASE("lifting says when the language lacks the operations that it must write") {
  const auto lifted = [](const char* text) {
    return tree::lift_functions(tree::resolve(syntax_of(expanded(text).code), {}), {}).role;
  };
  const es::Engine& engine = every_configuration()[0].engine;
  CHECK(engine.run(lifted("(f (lambda (x) x))")).size() == 7);
  CHECK(problem_with_error<es::CheckError>([&] { engine.run(lifted("(lambda (x) (lambda () x))")); },
                                           "must name partial") == "");
}

TEST_CASE("a node that does not suit its role raises") {
  const auto resolved = [](const Code& code) { return tree::resolve(syntax_of(code), {}).depth; };
  const es::Engine& engine = es::default_engine();
  const auto problem = [&](const Code& code, const char* text) {
    return problem_with_error<es::CheckError>([&] { engine.run(resolved(code)); }, text);
  };
  CHECK(problem({{0, 1, 1}, {role::condition, role::integer, role::integer}, {0, 0, 0}},
                "node 0 do not suit its role, 8") == "");
  CHECK(problem({{0, 1}, {role::other, role::binder}, {0, 0}}, "node 1") == "");
  CHECK(problem({{0, 1, 1}, {role::function, role::integer, role::binder}, {0, 0, 0}}, "node 1") == "");
  CHECK(problem({{0, 1, 2}, {role::block, role::binder, role::integer}, {0, 0, 0}}, "node 1") == "");
  CHECK(problem({{0}, {99}, {0}}, "node 0") == "");
  CHECK(problem({{0}, {role::variable}, {-1}}, "has the name -1") == "");
  CHECK(problem({{0, 2}, {0, 0}, {0, 0}}, "position 1 is 2") == "");
}

TEST_CASE("an edited program is verified, and copied code gets fresh binders") {
  // (lambda (x) x) (lambda (x) x), in which both parameters are variable 1, and variable 0 is a global.
  const auto program = [](const Longs& value) {
    const std::vector<std::uint8_t> roles{role::function, role::binder, role::variable,
                                          role::function, role::binder, role::variable};
    return tree::Program{
        {es::use({0, 1, 1, 0, 1, 1}), es::use(roles), es::use(value)}, es::use({0, 1, 2, 0, 1, 2}), es::use({0, 7, 8})};
  };
  const auto problem = [&](const Longs& value, const std::string& message) {
    return problem_with_error<es::CheckError>([&] { es::run(tree::verify(program(value)).value); }, message);
  };
  CHECK(problem({0, 1, 1, 0, 1, 1}, "node 1 binds the variable 1, and so does another") == "");
  CHECK(problem({0, 1, 1, 0, 2, 1}, "node 5 uses the variable 1 outside the scope") == "");
  CHECK(problem({0, 1, 2, 0, 0, 0}, "node 2 uses the variable 2 outside the scope") == "");
  CHECK(problem({0, 1, 1, 0, 2, 3}, "node 5 has the variable 3, but there are only 3 names") == "");
  CHECK(problem({0, 1, 1, 0, 2, 3}, "tree_passes_test.cpp") == "");
  const tree::Program fresh = tree::verify(tree::with_fresh_binders(program({0, 1, 1, 0, 1, 1})));
  const auto [value, names, source] = es::run(fresh.value, fresh.names, fresh.source);
  CHECK((value[1] == value[2] && value[4] == value[5] && value[1] != value[4]));
  CHECK((names[value[1]] == 7 && names[value[4]] == 7));
  CHECK(source.to_vector() == Ints{0, 1, 2, 0, 1, 2});
}

TEST_CASE("what the passes know of effects and variables is public") {
  const tree::Program program =
      tree::resolve(syntax_of(expanded("(lambda (x y) (+ x 1) (cons x 2) (set! y 3))").code), scheme_language());
  const auto [effects, value] = es::run(tree::has_effects(program, scheme_language()), program.value);
  CHECK(effects.to_vector() == std::vector{false, false, false, true, false, false, false, false, false, true, false});
  const auto [binder, is_assigned] = es::run(tree::variables(program).binder, tree::variables(program).is_assigned);
  CHECK((binder[value[1]] == 1 && binder[value[2]] == 2 && !is_assigned[value[1]] && is_assigned[value[2]]));
}
