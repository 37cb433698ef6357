// Chains of stencils and loops over them, a tile at a time.
#include "support/plain_grid.hpp"

#include <algorithm>
#include <bit>

namespace boundary = es::boundary;

namespace {

using Grid = WeightedSum::Grid;
using Floats = es::Matrix<float>;

Floats jacobi(const Floats& grid) { return es::stencil(grid, boundary::clamp, average); }
Floats noise(std::int64_t height, std::int64_t width) {
  return es::use(es::run(es::random_uniform<float>({height, width}, 1)));
}

/// On the CPU and the GPU, with the engine's own tiles or these.
std::vector<Configuration> tiling(const Longs& tile = {}, int depth = 0, int threads = 3) {
  const es::Options options{.threads = threads, .tile = tile, .time_depth = depth};
  std::vector<Configuration> all{
      {"CPU", threads % 2 == 0 ? engine_for_cpu("x86-64-v3", options) : tested_engine(options)}};
  if (tested_gpu != Gpu::none)
    all.push_back({"GPU", es::Engine({.target = es::Target::cuda, .tile = tile, .time_depth = depth})});
  return all;
}

template <class X> void expect_as_untiled(const X& program, const std::vector<Configuration>& configurations) {
  const auto wanted = es::Engine({.fuse = false}).run(program).to_vector();
  on_each(configurations, [&](const es::Engine& engine) {
    CHECK(mentions(engine.explain(program), "in tiles"));
    CHECK(engine.run(program).to_vector() == wanted);
  });
}

/// A chain of stencils, a grid and a tile for it, and the source of any further choices.
struct RandomChain {
  std::mt19937 random;
  Longs shape, tile;
  std::vector<WeightedSum> sums;
  WeightedSum::Values start;

  explicit RandomChain(unsigned seed) : random(seed) {
    const std::size_t rank = std::array{2, 1, 2, 3}.at(seed % 4);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape.push_back(1 + below(rank == 1 ? 3000 : rank == 3 ? 19 : axis == 0 ? 50 : 150));
      tile.push_back(2 + below(static_cast<int>(shape.back()) / 2 + 1));
    }
    sums.resize(1 + below(3));
    for (WeightedSum& sum : sums) sum = WeightedSum::random(random, rank, rank == 3 ? 1 : 1 + below(3));
    start = random_grid(shape, seed);
  }

  int below(int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); }

  std::vector<Configuration> configurations() {
    const int depth = 2 + below(4);
    return tiling(tile, depth, 1 + below(4));
  }

  Grid operator()(Grid grid) const {
    for (const WeightedSum& sum : sums) grid = sum.stencil(grid);
    return grid;
  }
  [[nodiscard]] WeightedSum::Values plain(WeightedSum::Values grid) const {
    for (const WeightedSum& sum : sums) grid = sum.plain(grid, shape);
    return grid;
  }
};

/// What plain loops find out about a step.
struct PlainStep {
  std::uint32_t checksum = 0, largest_change = 0;
  double gain = 0; ///< Exact in any order.

  PlainStep(const WeightedSum::Values& before, const WeightedSum::Values& after) {
    for (std::size_t k = 0; k < after.size(); ++k) {
      checksum += after[k];
      largest_change = std::max(largest_change, std::max(before[k], after[k]) - std::min(before[k], after[k]));
      gain += static_cast<double>(after[k]) - static_cast<double>(before[k]);
    }
  }
};

template <class T>
using AnyReducer = es::Reducer<std::function<es::Exp<T>(const Grid&, const Grid&, const es::Index&)>>;
template <class T, class R> AnyReducer<T> any_reducer(const R& reducer) { return {reducer.measure, reducer.limit}; }

auto gain_of_step() {
  const auto take_in = [](auto total, auto before, auto after) {
    return total + es::cast<double>(after) - es::cast<double>(before);
  };
  return es::reducer(0.0, take_in, std::plus{});
}

/// A stopping test, and the set of the numbers of steps after which it is true.
struct RandomStop {
  AnyReducer<bool> reducer;
  std::uint32_t holds = 0;

  static RandomStop after(int steps) { return {any_reducer<bool>(es::n_times(steps)), ~0U << steps}; }

  static RandomStop random(RandomChain& chain, const std::vector<PlainStep>& steps, int depth) {
    if (depth > 0) {
      const RandomStop first = random(chain, steps, depth - 1);
      const RandomStop second = random(chain, steps, chain.below(depth));
      return chain.below(2) == 0 ? first && second : first || second;
    }
    const auto where = [&](const auto& reducer, const auto& test) {
      RandomStop stop{any_reducer<bool>(reducer)};
      for (std::size_t k = 0; k < steps.size(); ++k) stop.holds |= test(steps[k]) ? 2U << k : 0;
      return stop;
    };
    const int chosen = chain.below(static_cast<int>(steps.size()));
    const PlainStep& model = steps[chosen];
    const auto has_checksum = [wanted = model.checksum](auto total) { return total == wanted; };
    const auto gains_little = [most = model.gain](auto gain) { return gain <= most; };
    switch (chain.below(4)) {
    case 0:
      return where(es::converged(model.largest_change),
                   [&](const PlainStep& step) { return step.largest_change <= model.largest_change; });
    case 1:
      return where(es::reducer(0U, std::plus{}, std::plus{}, has_checksum),
                   [&](const PlainStep& step) { return has_checksum(step.checksum); });
    case 2:
      return where(gain_of_step().then(gains_little), [&](const PlainStep& step) { return gains_little(step.gain); });
    default: return after(chosen);
    }
  }

  RandomStop operator&&(const RandomStop& other) const {
    return {any_reducer<bool>(reducer && other.reducer), holds & other.holds};
  }
  RandomStop operator||(const RandomStop& other) const {
    return {any_reducer<bool>(reducer || other.reducer), holds | other.holds};
  }
};

/// The last state, and the record, or without one, the number of steps.
template <class State, class Step>
std::tuple<State, es::Vector<double>> stopped_loop(const State& state, const AnyReducer<bool>& stop,
                                                   const std::optional<AnyReducer<double>>& record, const Step& step) {
  if (record) return es::iterate_until(state, stop, *record, step);
  const auto [last, steps] = es::iterate_until(state, stop, step);
  return {last, es::vector_of(es::cast<double>(steps))};
}

} // namespace

TEST_CASE("tiles give the results of plain loops, for random stencils, boundaries, sizes and steps") {
  const auto [first, count] = grid_seeds(20);
  unsigned tiled = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    RandomChain chain(seed);
    const bool loops = seed % 3 != 0 || chain.sums.size() == 1;
    const int steps = loops ? chain.below(10) : 1;
    WeightedSum::Values wanted = chain.start;
    const Grid start = es::use(chain.start, chain.shape);
    const Grid program = loops ? es::iterate(steps, start, chain) : chain(start);
    for (int k = 0; k < steps; ++k) wanted = chain.plain(wanted);
    const std::vector<Configuration> configurations = chain.configurations();
    tiled += mentions(configurations[0].engine.explain(program), "in tiles") ? 1 : 0;
    on_each(configurations, [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == wanted); });
  }
  CHECK(tiled * 4 >= count * 3);
}

TEST_CASE("random loops with stopping tests, records and a history end as plain loops do") {
  constexpr int most_steps = 6;
  const auto [first, count] = grid_seeds(9);
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    RandomChain chain(seed);
    const bool has_history = seed % 3 == 1;
    const WeightedSum of_earlier = WeightedSum::random(chain.random, chain.shape.size(), chain.below(2));
    std::vector<WeightedSum::Values> grids{random_grid(chain.shape, seed + 1), chain.start};
    std::vector<PlainStep> steps;
    for (std::size_t k = 0; k < most_steps; ++k) {
      WeightedSum::Values next = chain.plain(grids[k + 1]);
      if (has_history)
        std::ranges::transform(next, of_earlier.plain(grids[k], chain.shape), next.begin(), std::minus{});
      steps.emplace_back(grids[k + 1], next);
      grids.push_back(next);
    }

    RandomStop stop = RandomStop::random(chain, steps, chain.below(3));
    if (stop.holds == 0 || chain.below(2) == 0) stop = stop || RandomStop::after(most_steps);
    const int taken = std::countr_zero(stop.holds);
    const std::array<std::optional<AnyReducer<double>>, 3> records{
        std::nullopt, any_reducer<double>(gain_of_step()),
        any_reducer<double>(es::largest_change().then([](auto most) { return es::cast<double>(most); }))};
    const unsigned kind = seed / 3 % 3;
    std::vector<double> wanted;
    for (const PlainStep& step : std::span(steps).first(taken))
      wanted.push_back(kind == 1 ? step.gain : step.largest_change);
    if (kind == 0) wanted.assign(1, taken);

    Grid newest = es::use(grids[1], chain.shape);
    Grid earlier = es::use(grids[0], chain.shape);
    es::Vector<double> record;
    if (has_history) {
      const auto step = es::with_history(
          [&](const Grid& now, const Grid& before) { return chain(now) - of_earlier.stencil(before); });
      const auto [last, entries] = stopped_loop(std::tuple{newest, earlier}, stop.reducer, records.at(kind), step);
      std::tie(newest, earlier) = last;
      record = entries;
    } else {
      std::tie(newest, record) = stopped_loop(newest, stop.reducer, records.at(kind), chain);
    }
    on_each(chain.configurations(), [&](const es::Engine& engine) {
      const auto found = engine.run(newest, earlier, record);
      CHECK(std::get<0>(found).to_vector() == grids[taken + 1]);
      CHECK(std::get<1>(found).to_vector() == grids[has_history ? taken : 0]);
      CHECK(std::get<2>(found).to_vector() == wanted);
    });
  }
}

TEST_CASE("the engine's own tiles keep the bits of floating steps") {
  expect_as_untiled(es::iterate(19, noise(67, 201), jacobi), tiling());
  const auto wrapped = [](const Floats& grid) { return es::stencil(grid, boundary::wrap, average); };
  const std::vector<Configuration> only_cpu{tiling()[0]};
  expect_as_untiled(es::iterate(37, noise(611, 1303), wrapped), only_cpu);
  // Large enough for streaming stores.
  expect_as_untiled(es::iterate(5, noise(2051, 2063), jacobi), only_cpu);
}

TEST_CASE("a grid whose shape is known only after a kernel keeps it through a loop, and so is tiled") {
  const es::Vector<float> kept = es::filter(es::flatten(noise(90, 80)), [](auto x) { return x > 0.25F; });
  const Floats grid = es::reshape(es::take(kept, kept.size() / 70 * 70), {kept.size() / 70, 70});
  expect_as_untiled(es::iterate(9, grid, jacobi), tiling());
}

TEST_CASE("fields that read each other, a grid that is only read, and a counter") {
  const Floats source = noise(45, 83);
  using State = std::tuple<Floats, Floats, es::Exp<int>, Floats>;
  const auto step = [](const State& state) {
    const auto& [e, h, time, force] = state;
    const Floats next_h = es::stencil(
        h, e, boundary::wrap, [](auto own, auto other) { return own(0, 0) + 0.3F * (other(0, 1) - other(-1, 0)); });
    const Floats next_e = es::stencil(e, next_h, boundary::constant(0), [](auto own, auto other) {
      return own(0, 0) + 0.2F * (other(1, 0) - other(0, -1));
    });
    return State{next_e + force * es::cast<float>(time), next_h, time + 3, force};
  };
  const auto [e, h, time, force] = es::iterate(11, State{source, source * 2, 5, source - 1}, step);
  expect_as_untiled(es::concat(e, h + es::cast<float>(time)), tiling({9, 20}, 3));
}

TEST_CASE("a chain ends in folds whose order cannot matter") {
  for (const auto& [height, width] : {std::pair(70, 190), {3, 2}, {0, 5}}) {
    const Floats grid = jacobi(jacobi(jacobi(noise(height, width))));
    const auto summary = es::vector_of(es::count(grid > 0.5F), es::cast<int>(es::fold(grid * 1e6F, 7, es::max)));
    CHECK(es::Engine().explain(grid, summary).temporaries() == 0);
    expect_as_untiled(summary, tiling({16, 40}));
  }
}

TEST_CASE("of several failures, one of the earliest step is reported") {
  const auto step = [](const std::tuple<Floats, es::Exp<int>>& state) {
    const es::Exp<int> time = std::get<1>(state);
    const auto point = [&](auto at) {
      const es::Index y = at.index(es::Axis{0});
      return es::check(!(y == 90 && time == 1) && !(y == 1 && time == 3), average(at), "at step {}", time);
    };
    return std::tuple{es::stencil(std::get<0>(state), boundary::clamp, point), time + 1};
  };
  const Floats failing = std::get<0>(es::iterate(40, std::tuple{noise(100, 20), es::Exp<int>(0)}, step));
  on_each(tiling({8, 20}, 5), [&](const es::Engine& engine) {
    CHECK(mentions(engine.explain(failing), "in tiles"));
    CHECK(problem_with_error<es::CheckError>([&] { engine.run(failing); }, "at step 1") == "");
  });
}

TEST_CASE("a glider on a wrapped board is back after 40 steps") {
  using Board = es::Matrix<std::uint8_t>;
  const auto life = [](const Board& board) {
    return es::stencil(board, boundary::wrap, [](auto at) {
      const auto around = at(-1, -1) + at(-1, 0) + at(-1, 1) + at(0, -1) + at(0, 1) + at(1, -1) + at(1, 0) + at(1, 1);
      return es::cast<std::uint8_t>(around == 3 || (around == 2 && at(0, 0) == 1));
    });
  };
  std::vector<std::uint8_t> start(100);
  std::vector<std::uint8_t> halfway(100);
  for (const int cell : {1, 12, 20, 21, 22}) start[cell] = halfway[cell + 55] = 1;
  expect(es::iterate(20, es::use(start, {10, 10}), life), halfway);
  expect(es::iterate(40, es::use(start, {10, 10}), life), start);
}

TEST_CASE("a thousand steps allocate no more than two") {
  const Floats grid = noise(300, 500);
  const auto peak = [&](int steps, int depth) {
    const es::Engine engine({.threads = 1, .time_depth = depth});
    engine.run(es::iterate(steps, grid, jacobi));
    return engine.stats().peak_bytes;
  };
  CHECK(peak(1000, 0) == peak(2, 0));
  CHECK(peak(1000, 1) == peak(2, 1));
  CHECK(peak(1000, 1) < 2.1 * 300 * 500 * sizeof(float));
}

TEST_CASE("the options fix a tile and its depth, and explain shows them") {
  const Floats program = es::iterate(100, noise(300, 500), jacobi);
  const es::Engine engine({.tile = {40, 128}, .time_depth = 10});
  CHECK(mentions(engine.explain(program), "halo [-1..1, -1..1], in tiles of [40, 128] and 10 steps"));
  engine.run(program);
  CHECK(engine.stats().launches == 10);
  CHECK(!mentions(es::Engine({.time_depth = 1}).explain(program), "in tiles"));
  CHECK(problem_with_error<es::Error>([] { const es::Engine refused({.tile = {8, 0}}); }, "tile is [8, 0]") == "");
  CHECK(problem_with_error<es::Error>([] { const es::Engine refused({.time_depth = -1}); }, "time_depth is -1") == "");
}

TEST_CASE("a stencil that is applied 50 times in a C++ loop makes a few small kernels") {
  Floats grid = noise(70, 90);
  for (int round = 0; round < 50; ++round) grid = jacobi(grid);
  CHECK(es::Engine().explain(grid).kernels() <= 7);
  expect_as_untiled(grid, {tiling()[0]});
}

TEST_CASE("a grid that something else needs, or that is materialized, is stored whole") {
  const Floats once = jacobi(jacobi(noise(70, 90)));
  const es::Engine engine;
  CHECK(engine.explain(jacobi(once)).kernels() == 1);
  CHECK(engine.explain(jacobi(es::materialize(once))).kernels() == 2);
  expect_as_untiled(jacobi(jacobi(once)) + once(3, 4), tiling({16, 32}));
}
