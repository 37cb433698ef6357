// Quick code, which small launches run until optimized code is ready, and the compilation of long functions.
#include "support/configurations.hpp"

#include <algorithm>
#include <iostream>

namespace {
namespace quick_code {

/// It never replaces quick code in the background, unless `specialize_after` says so.
es::Engine fresh_engine(double specialize_after = 1e9) {
  return es::Engine({.threads = 3, .disk_cache = false, .specialize_after = specialize_after, .profile = true});
}

std::size_t count_compiled(const es::Engine& engine, const std::string& stage) {
  for (const es::CompileProfile& step : engine.profile().compilation) {
    if (step.stage == stage && step.name == "machine code") return step.count;
  }
  return 0;
}

TEST_CASE("a small launch runs quick code, and a large one waits for optimized code") {
  const es::Engine engine = fresh_engine();
  const auto total = [&](int count) { return engine.run(es::sum(es::use(Longs(static_cast<std::size_t>(count), 3)))); };
  CHECK(total(1000) == 3000);
  CHECK(count_compiled(engine, "quick code") == 1);
  CHECK(count_compiled(engine, "optimized code") == 0);
  CHECK(total(1 << 20) == 3 << 20);
  CHECK(count_compiled(engine, "optimized code") == 1);
  CHECK(engine.profile().text().find("optimizer: fuse") != std::string::npos);
  engine.reset_profile();
  CHECK(engine.profile().compilation.empty());
}

TEST_CASE("quick code that keeps running is replaced in the background") {
  const es::Engine engine = fresh_engine(0.01);
  const auto v = es::use(Longs(1000, 3));
  for (int run = 0; run < 200'000 && count_compiled(engine, "optimized code") == 0; ++run) {
    engine.run(es::sum(v));
    engine.wait_idle();
  }
  CHECK(count_compiled(engine, "optimized code") > 0);
  CHECK(engine.stats().kernel_compilations == 1);
}

TEST_CASE("floating results have the same bits in quick and in optimized code") {
  const auto x = es::cast<float>(es::use(random_ints(6000, -9999, 9999))) / 777;
  const auto m = es::reshape(x, {100, 60});
  const auto all =
      es::concat(es::concat(es::scan(es::exp(x / 9) * es::sin(x), std::plus{}), es::fill(1, es::sum(x * x))),
                 es::concat(es::concat(es::sum(m, es::Axis{0}), es::flatten(es::matmul(m, es::transpose(m)))),
                            es::pow(es::abs(x), es::tanh(x))));
  const es::Engine quick = fresh_engine();
  const es::Engine optimized({.threads = 3, .specialize = false, .disk_cache = false});
  CHECK(quick.run(all).to_vector() == optimized.run(all).to_vector());
  CHECK(count_compiled(quick, "quick code") > 0);
}

TEST_CASE("quick code gives up on a long loop, which then starts again from what it had overwritten") {
  for (const std::int64_t steps : {100, 1'000'000}) {
    const es::Engine engine = fresh_engine();
    const auto counts =
        es::for_loop(0, steps, es::use(Longs(4, 1)), [](const es::Vector<std::int64_t>& now, const es::Index& k) {
          return es::update(now, k % 4, now[k % 4] + 1);
        });
    CHECK(engine.run(counts).to_vector() == Longs(4, 1 + (steps / 4)));
    CHECK(count_compiled(engine, "optimized code") == (steps == 100 ? 0 : 1));

    const auto slowly = es::map(es::iota(3000), [&](const es::Index& i) {
      return es::iterate(es::cond(i == 2000, steps, 1), i, [](const es::Index& n) { return n ^ 1; });
    });
    const auto table = es::scatter(es::use(Longs(2, 5)), slowly % 2, es::fill(3000, std::int64_t{1}), std::plus{});
    CHECK(fresh_engine().run(table).to_vector() == Longs{1506, 1504});
    CHECK(fresh_engine().run(es::scan(slowly, std::plus{}))[2999] == (2999 * 3000 / 2) - 1);
  }
}

TEST_CASE("a launch that starts again prints each line once") {
  const auto printed = es::map(es::iota(2), [](const es::Index& i) {
    return es::iterate(i * 1'000'000, es::print(i, "row {}", i), [](const es::Index& n) { return n ^ 1; });
  });
  std::ostringstream lines;
  std::streambuf* const before = std::cout.rdbuf(lines.rdbuf());
  const Longs result = fresh_engine().run(printed).to_vector();
  std::cout.rdbuf(before);
  CHECK(result == Longs{0, 1});
  CHECK(std::ranges::count(lines.str(), '\n') == 2);
}

TEST_CASE("a function that is cut into parts gives the same results and errors" * doctest::test_suite("large")) {
  constexpr int reads = 300;
  Longs next(50);
  for (std::size_t k = 0; k < next.size(); ++k) next[k] = static_cast<std::int64_t>(((k * 7) + 1) % next.size());
  Longs wanted = next;
  for (std::int64_t& at : wanted) {
    for (int k = 0; k < reads; ++k) at = next[static_cast<std::size_t>(k % 50 == 0 ? at / 8 : at)];
  }
  const auto followed = [&](int late_shift) {
    const auto table = es::use(next);
    return es::map(table, [&](es::Index at) {
      for (int k = 0; k < reads; ++k) {
        if (k % 50 == 0) at = es::iterate(3, at, [](const es::Index& n) { return n / 2; });
        at = table[k == 250 ? at + late_shift : at];
      }
      return at;
    });
  };
  const std::vector<Configuration> tiers{{"quick", fresh_engine()},
                                         {"optimized", es::Engine({.specialize = false, .disk_cache = false})}};
  on_each(tiers, [&](const es::Engine& engine) {
    CHECK(engine.run(followed(0)).to_vector() == wanted);
    CHECK(problem_with_error<es::BoundsError>([&] { engine.run(followed(1000)); }, "index 100").empty());
  });
}

} // namespace quick_code
} // namespace
