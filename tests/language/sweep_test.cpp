// Sweeps, which give the results of a sequential loop that works in place.
#include "support/plain_grid.hpp"

namespace boundary = es::boundary;

TEST_CASE("each point sees the new values of those before it") {
  const auto add = [](auto at) { return at(-1) + at(0) + at(1); };
  const auto v = es::use({1, 2, 3, 4});
  expect(es::concat(es::sweep(v, boundary::wrap, add), v), {7, 12, 19, 30, 1, 2, 3, 4});
  expect(es::sweep_if(v, v != 2, boundary::constant(0), add), {3, 2, 9, 13});
  const auto rows = es::use(std::vector<Ints>{{1, 2, 3}, {}, {4}});
  expect(es::map(rows, [&](auto row) { return es::sweep(row, boundary::constant(0), add); }), {{3, 8, 11}, {}, {4}});
  expect(es::sweep(es::use(Ints{}, {3, 0}), boundary::wrap, [](auto at) { return at(1, 1); }), {}, {3, 0});
}

TEST_CASE("random sweeps agree with plain loops") {
  const auto [first, count] = grid_seeds(8);
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    const std::vector<Longs> shapes{{21, 70}, {4, 11, 29}, {270, 5}, {2, 3}, {3, 2, 9, 10}, {1, 40}, {9, 1}, {33, 45}};
    const Longs& shape = shapes[seed % shapes.size()];
    const WeightedSum sum = WeightedSum::random(random, shape.size(), 1 + static_cast<int>(seed % 3));
    const WeightedSum::Values values = random_grid(shape);
    const auto grid = es::use(values, shape);
    std::vector<bool> mask;
    for (const WeightedSum::Value value : values) mask.push_back(seed % 4 != 1 || value % 3 != 0);
    expect(seed % 4 == 1 ? es::sweep_if(grid, grid % 3U != 0U, sum.boundary(), sum)
                         : es::sweep(grid, sum.boundary(), sum),
           sum.plain(values, shape, true, mask));
  }
}

TEST_CASE("threads follow each other through a large grid") {
  for (const Longs& shape : {Longs{61, 2100}, Longs{9, 120, 90}, Longs{5, 30, 11, 60}}) {
    WeightedSum sum{.edges = {shape.size(), {Edge::mirror, Edge::constant}}, .offsets = {}};
    sum.edges[0] = {Edge::wrap, Edge::wrap};
    for (const auto& [down, across] : {std::pair(-1, 2), {1, -2}, {0, -1}, {-2, 0}})
      sum.offsets.emplace_back(shape.size(), across)[0] = down;
    const WeightedSum::Values wanted = sum.plain(random_grid(shape), shape, true);
    const auto program = es::sweep(es::use(random_grid(shape), shape), sum.boundary(), sum);
    CHECK(mentions(es::explain(program), "sweep over"));
    CHECK(every_configuration()[2].engine.run(program).to_vector() == wanted);
    if (tested_gpu == Gpu::real) CHECK(every_configuration().back().engine.run(program).to_vector() == wanted);
  }
}

TEST_CASE("rows so many that a GPU takes a wave a launch") {
  const Longs shape{2, 8400, 2};
  const WeightedSum sum{.edges = {3, {Edge::clamp, Edge::clamp}}, .offsets = {{0, 0, -1}, {-1, 0, 1}}};
  expect(es::sweep(es::use(random_grid(shape), shape), sum.boundary(), sum),
         sum.plain(random_grid(shape), shape, true));
}

TEST_CASE("a checkerboard is a sweep too, and is a stencil where the order cannot matter") {
  const Longs shape{7, 9};
  std::vector<bool> is_black;
  while (is_black.size() < 63) is_black.push_back(is_black.size() % 2 == 1);
  const std::vector<Longs> cross{{-1, 0}, {0, -1}, {0, 0}, {1, 0}, {0, 1}};
  for (const WeightedSum& sum :
       {WeightedSum{{2, {Edge::mirror, Edge::function}}, cross}, WeightedSum{{2, {Edge::wrap, Edge::wrap}}, cross},
        WeightedSum{{2, {Edge::clamp, Edge::clamp}}, {{-1, -1}}}}) {
    const auto program = es::sweep_if(es::use(random_grid(shape), shape), es::Checkerboard::black, sum.boundary(), sum);
    expect(program, sum.plain(random_grid(shape), shape, true, is_black));
    CHECK(mentions(es::explain(program), "sweep over") == (sum.edges[0].first != Edge::mirror));
  }
}

TEST_CASE("tuples, a second grid, and the grid as it was") {
  const auto a = es::use(Ints{1, 2, 3, 4}, {2, 2});
  const auto exchange = [&](auto own, auto other) {
    const auto [x, y] = own(0, 0);
    return std::tuple{y + es::get<0>(own(-1, 0)), x + other(0, 1) + a(0, own.index(es::Axis{1}))};
  };
  expect(es::sweep(es::zip(a, a * 10), a * 100, boundary::clamp, exchange),
         {{11, 202}, {22, 204}, {41, 404}, {62, 406}});
}

TEST_CASE("a loop of sweeps runs by wavefronts, in one buffer") {
  const es::Engine engine;
  const auto grid = es::fill({300, 400}, 1.F);
  const auto program = es::iterate(20, grid, [](auto old) { return es::sweep(old, boundary::constant(0), average); });
  CHECK(mentions(engine.explain(program), "sweep over"));
  engine.run(program);
  CHECK(engine.stats().peak_bytes < 1.1 * 300 * 400 * sizeof(float));
}

TEST_CASE("a sweep raises what the sequential loop would") {
  const auto grid = es::fill({40, 30}, 5);
  const auto divide = [](auto at) { return at(0, -1) - 1 + 0 / at(0, -1) + 0 * at(-1, 0); };
  const auto failing = es::sweep(grid, boundary::constant(7), divide);
  expect_error<es::ArithmeticError>(failing, "division of 0 by zero");
  expect(es::cond(es::sum(grid) > 0, 1, es::sum(failing)), 1);
  expect_error<es::ShapeError>(es::sweep_if(grid, es::transpose(grid) > 0, boundary::clamp, divide),
                               "sweep_if: the shapes [40, 30] and [30, 40] differ");
}
