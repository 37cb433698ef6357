// Reducers, the loops that they end, and the progress of long runs.
#include "support/plain_grid.hpp"

#include <cmath>

namespace boundary = es::boundary;

namespace {

using Floats = es::Matrix<float>;

es::Vector<int> halved(const es::Vector<int>& v) { return v / 2; }
es::Vector<int> numbers() { return es::use({40, 9, 3}); }
auto total() { return es::reducer(0, std::plus{}, std::plus{}); }
auto total_below(int limit) {
  return total().then([=](const es::Exp<int>& sum) { return sum < limit; });
}

template <class Stop> es::Vector<int> grid_and_steps(const Stop& stop) {
  const auto [last, steps] = es::iterate_until(numbers(), stop, halved);
  return es::concat(last, es::vector_of(es::cast<int>(steps)));
}

} // namespace

TEST_CASE("a reducer is a value that takes one grid, or one before and one after") {
  const auto with_count = [](auto sums, auto x) { return std::tuple{std::get<0>(sums) + x, es::Exp<int>(1)}; };
  const auto add = [](auto a, auto b) {
    return std::tuple{es::get<0>(a) + es::get<0>(b), es::get<1>(a) + es::get<1>(b)};
  };
  const auto mean =
      es::reducer(std::tuple{0, 0}, with_count, add, [](auto sums) { return es::get<0>(sums) / es::get<1>(sums); });
  expect(mean(numbers()), 17);
  const auto gain = es::reducer(0, [](auto sum, auto before, auto after) { return sum + after - before; }, std::plus{});
  expect(gain(numbers(), halved(numbers())), -27);
  expect(es::largest_change()(es::use({1U, 9U}), es::use({4U, 2U})), 7);
  expect(total()(es::use(Ints{})), 0);
  expect(total()(es::fill(1000, std::uint8_t{1})), 1000);
  expect(es::largest_change()(es::use(std::vector<std::int8_t>{-100}), es::use(std::vector<std::int8_t>{100})), 200);
  expect(es::converged(0)(es::use({1.F, HUGE_VALF})), true);
  expect_error<es::ShapeError>(es::converged(0)(numbers(), es::drop(numbers(), 1)), "reducer_test.cpp");
}

TEST_CASE("a loop ends after the first step for which its reducer is true") {
  expect(grid_and_steps(total_below(100)), {20, 4, 1, 1});
  expect(grid_and_steps(es::converged(1)), {1, 0, 0, 5});
  expect(grid_and_steps(es::converged(0) || es::n_times(3)), {5, 1, 0, 3});
  expect(grid_and_steps(total_below(20) && es::n_times(4)), {2, 0, 0, 4});
  expect(grid_and_steps(es::n_times(1) && es::n_times(2)), {10, 2, 0, 2});
  expect(grid_and_steps(es::n_times(-1) || total_below(0)), {40, 9, 3, 0});
}

TEST_CASE("a record has an entry for each step, however many") {
  const auto [last, totals] = es::iterate_until(numbers(), es::converged(0), total(), halved);
  expect(es::concat(last, totals), {0, 0, 0, 25, 12, 6, 2, 1, 0, 0});
  Ints wanted(1030);
  std::iota(wanted.begin(), wanted.end(), 1);
  const auto counted = es::iterate_until(es::use({0}), es::n_times(1030), total(), [](auto v) { return v + 1; });
  on_each({every_configuration()[0], every_configuration()[1]},
          [&](const es::Engine& engine) { CHECK(engine.run(std::get<1>(counted)).to_vector() == wanted); });
}

TEST_CASE("the test and the record share the sweep's pass, and it has two buffers") {
  const auto step = [](const Floats& grid) { return es::stencil(grid, boundary::constant(1), average); };
  const auto [grid, changes] = es::iterate_until(es::fill({200, 300}, 0.F), es::converged(1e-3F) || es::n_times(5000),
                                                 es::largest_change(), step);
  const es::Engine engine;
  CHECK(mentions(engine.explain(grid, changes), "map + fold + fold over [200, 300], halo"));
  const es::Tensor<float, 1> found = std::get<1>(engine.run(grid, changes));
  CHECK(found[0] == 0.5F);
  CHECK(found[found.size() - 1] <= 1e-3F);
  CHECK(found[found.size() - 2] > 1e-3F);
  CHECK(engine.stats().peak_bytes < 2.1 * 200 * 300 * sizeof(float));
}

TEST_CASE("a step of two stencils has one pass and two buffers too") {
  const auto step = [](const Floats& grid) {
    const auto relax = [](auto at) { return at(0, 0) + 1.5F * (average(at) - at(0, 0)); };
    return es::sweep_if(es::sweep_if(grid, es::Checkerboard::red, boundary::constant(1), relax),
                        es::Checkerboard::black, boundary::constant(1), relax);
  };
  const auto [grid, steps] = es::iterate_until(es::fill({900, 1000}, 0.F), es::converged(0.05F), step);
  const es::Engine engine({.threads = 1, .tile = {32, 256}});
  CHECK(mentions(engine.explain(grid), "map then map + fold"));
  CHECK(std::get<1>(engine.run(grid, steps)) == es::Engine({.fuse = false}).run(steps));
  CHECK(engine.stats().peak_bytes < 2.1 * 900 * 1000 * sizeof(float));
}

TEST_CASE("a step with history gets the last grids, in one buffer more") {
  const auto tribonacci = es::with_history([](auto a, auto b, auto c) { return a + b + c; });
  const auto [newest, before, oldest] =
      es::iterate(5, std::tuple{es::use({1}), es::use({0}), es::use({0})}, tribonacci);
  expect(es::concat(newest, es::concat(before, oldest)), {13, 7, 4});

  const auto wave = es::with_history(
      [](const Floats& now, const Floats& earlier) { return 2 * es::stencil(now, boundary::wrap, average) - earlier; });
  const auto start = es::fill({200, 300}, 1.F);
  const es::Engine engine({.time_depth = 1});
  CHECK(engine.run(std::get<0>(es::iterate(50, std::tuple{start, start * 0}, wave)))(7, 7) == 51);
  CHECK(engine.stats().peak_bytes < 3.1 * 200 * 300 * sizeof(float));
  // Several steps at once replace both grids, so they need two more, and the buffers of a tile.
  const auto large = es::fill({2000, 3000}, 1.F);
  const es::Engine tiling({.threads = 1});
  CHECK(tiling.run(std::get<0>(es::iterate(5, std::tuple{large, large * 0}, wave)))(7, 7) == 6);
  CHECK(tiling.stats().peak_bytes < 4.5 * 2000 * 3000 * sizeof(float));
  const auto is_high = es::reducer(0.F, es::max, es::max, [](auto most) { return most > 8; });
  expect(std::get<1>(es::iterate_until(std::tuple{es::fill({2, 3}, 1.F), es::fill({2, 3}, 0.F)}, is_high, wave)), 8);
}

TEST_CASE("a callback hears of each step, and can cancel") {
  std::vector targets{es::Target::cpu, es::Target::interpreter};
  if (tested_gpu != Gpu::none) targets.push_back(es::Target::cuda);
  for (const es::Target target : targets) {
    Longs heard;
    std::int64_t last_wanted = 99;
    const es::Engine engine({.target = target, .progress = [&](const es::Progress& progress) {
                               heard.insert(heard.end(), {progress.steps, progress.limit.value_or(-1)});
                               return progress.steps < last_wanted;
                             }});
    engine.run(es::iterate(3, numbers(), halved));
    CHECK(std::exchange(heard, {}) == Longs{1, 3, 2, 3, 3, 3});
    engine.run(grid_and_steps(total_below(20) || es::n_times(9)));
    CHECK(std::exchange(heard, {}) == Longs{1, 9, 2, 9});
    engine.run(grid_and_steps(total_below(20)));
    CHECK(std::exchange(heard, {}) == Longs{1, -1, 2, -1});

    last_wanted = 2;
    const auto endless = [](const es::Vector<int>& v) {
      return std::get<0>(es::iterate_until(v, total_below(0), halved));
    };
    CHECK(problem_with_error<es::CanceledError>([&] { engine.run(endless(numbers())); }, "after 2 steps") == "");
    last_wanted = 0;
    CHECK(problem_with_error<es::CanceledError>([&] { engine.run(es::iterate(5, numbers(), endless)); },
                                                "after 0 steps") == "");
    CHECK(engine.run(es::sum(numbers())) == 52);
  }
}
