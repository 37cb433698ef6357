// Chains of stencils and loops over them, a tile at a time.
#include "plain_grid.hpp"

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
      {"CPU", threads % 2 == 0 ? engine_for_cpu("x86-64-v3", options) : es::Engine(options)}};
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

} // namespace

TEST_CASE("tiles give the results of plain loops, for random stencils, boundaries, sizes and steps") {
  const auto [first, count] = grid_seeds(24);
  unsigned tiled = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
    const std::size_t rank = std::array{2, 1, 2, 3}.at(seed % 4);
    Longs shape;
    Longs tile;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape.push_back(1 + below(rank == 1 ? 3000 : rank == 3 ? 19 : axis == 0 ? 50 : 150));
      tile.push_back(2 + below(static_cast<int>(shape.back()) / 2 + 1));
    }
    std::vector<WeightedSum> chain(1 + below(3));
    for (WeightedSum& sum : chain) sum = WeightedSum::random(random, rank, rank == 3 ? 1 : 1 + below(3));
    const bool loops = seed % 3 != 0 || chain.size() == 1;
    const int steps = loops ? below(10) : 1;
    WeightedSum::Values wanted = random_grid(shape, seed);
    const auto step = [&](Grid grid) {
      for (const WeightedSum& sum : chain) grid = sum.stencil(grid);
      return grid;
    };
    const Grid program = loops ? es::iterate(steps, es::use(wanted, shape), step) : step(es::use(wanted, shape));
    for (std::size_t k = 0; k < chain.size() * static_cast<std::size_t>(steps); ++k)
      wanted = chain[k % chain.size()].plain(wanted, shape);
    const std::vector<Configuration> configurations = tiling(tile, 2 + below(4), 1 + below(4));
    tiled += mentions(configurations[0].engine.explain(program), "in tiles") ? 1 : 0;
    on_each(configurations, [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == wanted); });
  }
  CHECK(tiled * 4 >= count * 3);
}

TEST_CASE("the engine's own tiles keep the bits of floating steps") {
  expect_as_untiled(es::iterate(19, noise(67, 201), jacobi), tiling());
  const auto wrapped = [](const Floats& grid) { return es::stencil(grid, boundary::wrap, average); };
  const std::vector<Configuration> only_cpu{tiling()[0]};
  expect_as_untiled(es::iterate(37, noise(611, 1303), wrapped), only_cpu);
  // Large enough for streaming stores.
  expect_as_untiled(es::iterate(5, noise(2051, 2063), jacobi), only_cpu);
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
