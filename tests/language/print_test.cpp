// Lines that programs print.
#include "support/configurations.hpp"

#include <iostream>
#include <set>

namespace {

using Lines = std::multiset<std::string>;

Lines lines_from(const std::function<void()>& action) {
  std::stringstream text;
  const auto restore = [](std::streambuf* old) { std::cout.rdbuf(old); };
  {
    const std::unique_ptr<std::streambuf, decltype(restore)> old(std::cout.rdbuf(text.rdbuf()), restore);
    action();
  }
  Lines lines;
  for (std::string line; std::getline(text, line);) lines.insert(line);
  return lines;
}

template <class X> void expect_lines(const X& program, const Lines& wanted, Here here = Here::current()) {
  require_everywhere(
      [&](const es::Engine& engine) {
        const Lines lines = lines_from([&] { engine.run(program); });
        std::string all = "it printed:";
        for (const std::string& line : lines) all += " <" + line + ">";
        return lines == wanted ? "" : all.substr(0, 500);
      },
      here);
}

} // namespace

TEST_CASE("a kernel prints a line for each element, and gives the value on") {
  const auto halves =
      es::imap(es::use({1.F, 3.F, 5.F}), [](auto i, auto x) { return es::print(x / 2, "{}: {:.2f}", i); });
  expect_lines(halves, {"0: 0.50", "1: 1.50", "2: 2.50"});
  lines_from([&] { CHECK(es::run(es::sum(halves)) == 4.5); });
  const auto line = std::to_string(Here::current().line() + 1);
  expect_lines(es::generate(1, [](es::Index i) { return es::print(std::tuple{i - 1, i == 0}); }),
               {"print_test.cpp:" + line + ": (-1, true)"});
  CHECK(problem_with_error<es::FormatError>([] { es::print(es::Index(1), "{} {}"); }, "cannot show 1 value") == "");
}

TEST_CASE("only what is chosen prints") {
  const auto numbers = es::iota(100000);
  expect_lines(es::sum(es::map(numbers, [](auto i) { return es::print_if(i % 40000 == 7, i, "at {}"); })),
               {"at 7", "at 40007", "at 80007"});
  expect_lines(es::map(es::iota(40), [](auto i) { return es::cond(i > 37, es::print(i, "high {}"), -i); }),
               {"high 38", "high 39"});
  expect_lines(es::map(es::filter(es::iota(20), [](auto i) { return i % 9 == 0; }),
                       [](auto i) { return es::print(i, "kept {}"); }),
               {"kept 0", "kept 9", "kept 18"});
  expect_lines(es::map(es::iota(0), [](auto i) { return es::print(i, "none {}"); }), {});
}

TEST_CASE("a scalar of the whole program prints once, and one of a loop at each step") {
  const auto v = es::iota(100);
  expect_lines(v - es::print(es::sum(v), "total {}"), {"total 4950"});
  expect_lines(es::print(es::print(es::sum(v), "inner {}"), "outer {}") * 0, {"inner 4950", "outer 4950"});
  expect_lines(es::iterate(3, v, [](auto a) { return a + es::print(es::maximum(a), "top {}"); }),
               {"top 99", "top 198", "top 396"});
  const auto halve = [](es::Index n) {
    return es::while_loop(n, [](auto k) { return k > 1; }, [](auto k) { return es::print(k / 2, "to {}"); });
  };
  expect_lines(es::map(es::use(Longs{1, 12, 5}), halve), {"to 6", "to 3", "to 1", "to 2", "to 1"});
}

TEST_CASE("a loop runs once for all members of the vector that an element returns") {
  const auto members = [](bool is_ragged) {
    return es::map(es::use({2, 3}), [=](const es::Exp<int>& base) {
      const auto power = es::iterate(base, base, [](auto x) { return es::print(x * 5, "to {}"); });
      return es::generate(is_ragged ? base * 20 : 40, [&](const es::Index& k) { return power + k; });
    });
  };
  for (const bool is_ragged : {false, true})
    expect_lines(members(is_ragged), {"to 10", "to 50", "to 15", "to 75", "to 375"});
}

TEST_CASE("lines before a failure are printed") {
  on_each([](const es::Engine& engine) {
    const auto program = es::generate(1, [](es::Index i) { return 1 / es::print(i, "divisor {}"); });
    CHECK(lines_from([&] { CHECK_THROWS_AS(engine.run(program), es::ArithmeticError); }) == Lines{"divisor 0"});
  });
}

TEST_CASE("a launch counts the lines beyond its limit") {
  const Lines lines =
      lines_from([] { es::Engine().run(es::generate(70000, [](es::Index i) { return es::print(i, "{}"); })); });
  CHECK(lines.size() == 65537);
  CHECK(lines.contains("... and 4464 more lines from this launch"));
}

TEST_CASE("a line that comes before the first read of a filter is printed") {
  const auto kept = es::filter(es::iota(6), [](auto x) { return x % 2 == 1; });
  const auto announce = [](es::Index i, auto x) { return es::print(es::Index{1}, "{} at {}", i) + x; };
  expect_lines(es::sum(es::imap(kept, announce)), {"0 at 1", "1 at 1", "2 at 1"});
}
