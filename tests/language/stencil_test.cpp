// Stencils and their boundaries.
#include "support/plain_grid.hpp"

namespace boundary = es::boundary;

namespace {

es::Matrix<int> two_rows() { return es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3}); }
auto reading(int offset) {
  return [=](auto at) { return at(offset); };
}

} // namespace

TEST_CASE("each boundary, on both sides") {
  const auto v = es::use({1, 2, 3, 4});
  const auto both = [](auto at) { return at(-2) * 10 + at(2); };
  expect(es::stencil(v, boundary::clamp, both), {13, 14, 14, 24});
  expect(es::stencil(v, boundary::wrap, both), {33, 44, 11, 22});
  expect(es::stencil(v, boundary::mirror, both), {33, 24, 13, 22});
  expect(es::stencil(v, boundary::constant(9), both), {93, 94, 19, 29});
  expect(es::stencil(v, [](es::Index i) { return es::cast<int>(i); }, both), {-17, -6, 14, 25});
  expect(es::stencil(v, boundary::sides(boundary::constant(0), boundary::mirror), both), {3, 4, 13, 22});
}

TEST_CASE("a lopsided halo, also where it is larger than the grid") {
  const auto lopsided = [](auto at) { return at(-3) + at(1); };
  expect(es::stencil(es::use({1, 2, 3, 4, 5}), boundary::clamp, lopsided), {3, 4, 5, 6, 7});
  expect(es::stencil(es::use({1}), boundary::clamp, lopsided), {2});
  expect(es::stencil(es::use({1, 2}), boundary::clamp, lopsided), {3, 3});
  expect(es::stencil(es::use({1, 2, 3}), boundary::mirror, reading(-9)), {2, 1, 2});
  expect(es::stencil(es::use({1, 2, 3}), boundary::wrap, reading(3001)), {2, 3, 1});
  expect(es::stencil(es::use({5}), boundary::mirror, reading(4)), {5});
  expect(es::stencil(es::use(Ints{}), boundary::wrap, reading(1)), {});
  CHECK(mentions(es::explain(es::stencil(es::use({1, 2}), boundary::clamp, lopsided)), "halo [-3..1]"));
}

TEST_CASE("in a corner, the first axis with a value decides, and a function gets the other indices brought inside") {
  const auto corner = [](auto at) { return at(-1, -1); };
  const auto place = [](es::Index i, es::Index j) { return es::cast<int>(i * 10 - j); };
  expect(es::stencil(two_rows(), boundary::per_axis(boundary::constant(7), boundary::constant(8)), corner),
         {7, 7, 7, 8, 1, 2});
  expect(es::stencil(two_rows(), boundary::per_axis(place, boundary::wrap), corner), {-12, -10, -11, 3, 1, 2});
}

TEST_CASE("a boundary function fails only where it is used") {
  const auto ghosts = es::use({10, 20});
  const auto ghost = [&](es::Index i) { return ghosts[i - 3]; };
  expect(es::stencil(es::use({1, 2, 3}), ghost, reading(2)), {3, 10, 20});
  expect_error<es::BoundsError>(es::stencil(es::use({1, 2, 3}), ghost, reading(3)), "index 2 is outside");
}

TEST_CASE("several grids, tuples, and the point's own index") {
  const auto weights = es::use(std::vector{0.5, 1.0, 2.0, 0.0, 1.0, 1.0}, {2, 3});
  const auto mix = [](auto a, auto w) { return std::tuple{a(0, 1) * w(1, 0), a.index(es::Axis{-1}) + a.center()}; };
  const auto mixed = es::stencil(two_rows(), weights, boundary::per_grid(boundary::wrap, boundary::constant(0.5)), mix);
  expect(mixed, {{0, 1}, {3, 3}, {1, 5}, {2.5, 4}, {3, 6}, {2, 8}}, {2, 3});
  const auto swapped = [](auto at) { return es::cast<double>(es::get<1>(at(0, -1))) + es::get<0>(at(1, 0)); };
  expect(es::stencil(mixed, boundary::constant(std::tuple{0.25, -1}), swapped), {1.5, 4, 5, -0.75, 4.25, 6.25});
}

TEST_CASE("a stencil of each row, and one of rank 0") {
  const auto rows = es::use(std::vector<Ints>{{1, 2, 3}, {}, {4}, {5, 6}});
  const auto shifted = [](const es::Vector<int>& row) { return es::stencil(row, boundary::mirror, reading(1)); };
  expect(es::map(rows, shifted), {{2, 3, 2}, {}, {4}, {6, 5}});
  expect(es::stack(es::map(es::rows(two_rows()), shifted)), {2, 3, 2, 5, 6, 5});
  expect(es::stencil(es::use(Ints{3}, Longs{}), boundary::wrap, [](auto at) { return at() + at.rank(); }), {3});
}

TEST_CASE("random stencils agree with plain loops, alone and under a fold") {
  const auto [first, count] = grid_seeds(8);
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    const std::vector<Longs> shapes{{70001}, {3}, {37, 131}, {2, 1}, {5, 9, 43}, {300, 2}, {3, 4, 2, 21}, {1, 200}};
    const Longs& shape = shapes[seed % shapes.size()];
    const WeightedSum sum = WeightedSum::random(random, shape.size(), seed % 3 == 0 ? 7 : 2);
    const WeightedSum::Values wanted = sum.plain(random_grid(shape), shape);
    const auto result = sum.stencil(es::use(random_grid(shape), shape));
    seed % 2 == 0 ? expect(result, wanted, shape)
                  : expect(es::concat(es::flatten(result), es::vector_of(es::fold(result, 0, std::plus{}))), [&] {
                      WeightedSum::Values with_total = wanted;
                      with_total.push_back(std::reduce(wanted.begin(), wanted.end()));
                      return with_total;
                    }());
  }
}

TEST_CASE("a floating sum has the same bits whether or not its kernel has an interior") {
  const auto grid = es::use(es::run(es::random_uniform<float>({301, 77}, 1)));
  on_each({every_configuration()[1], every_configuration()[4]}, [&](const es::Engine& engine) {
    const float plain = engine.run(es::sum(es::materialize(es::rotate(grid, 2, es::Axis{1}))));
    CHECK(engine.run(es::sum(es::rotate(grid, 2, es::Axis{1}))) == plain);
    const auto flat = es::flatten(grid);
    CHECK(engine.run(es::sum(es::rotate(flat, 5))) == engine.run(es::sum(es::materialize(es::rotate(flat, 5)))));
  });
}

TEST_CASE("rotations and subscripts are stencils too") {
  const auto grid = es::use(Ints(std::size_t{300} * 200), {300, 200});
  const auto rotations = [](const es::Matrix<int>& a) { return es::rotate(a, 1) + es::rotate(a, -2, es::Axis{1}); };
  CHECK(mentions(es::explain(rotations(grid)), "halo [-1..0, 0..2]"));
  CHECK(mentions(es::explain(es::iterate(9, grid, rotations)), "in tiles"));
  const auto subscripts = [](const es::Matrix<int>& a) {
    return es::imap(a, [&](es::Index i, es::Index j, auto own) {
      return es::cond(i > 0 && j < a.extent(1) - 1, a(i - 1, j) + a(i, j + 1) + 1, own);
    });
  };
  CHECK(mentions(es::explain(es::iterate(9, grid, subscripts)), "halo [-1..0, 0..1], in tiles"));
  expect(es::iterate(3, two_rows(), subscripts), {1, 2, 3, 11, 9, 6});
  const auto too_far = [](const es::Matrix<int>& a) {
    return es::imap(a, [&](es::Index i, es::Index j, auto) { return a(i, j + 1); });
  };
  expect_error<es::BoundsError>(es::iterate(9, grid, too_far), "200] is outside");
}

TEST_CASE("mistakes in a stencil name their cause") {
  const es::Array<int> any_rank = two_rows();
  const auto problem = [](const char* text, const std::function<void()>& action) {
    return problem_with_error<es::ShapeError>(action, text);
  };
  const auto center = [](auto at) { return at.center(); };
  CHECK(problem("the offsets [1] do not fit a grid of rank 2",
                [&] { es::stencil(any_rank, boundary::wrap, reading(1)); }) == "");
  CHECK(problem("has them for 1", [&] { es::stencil(any_rank, std::vector{boundary::wrap}, center); }) == "");
  CHECK(problem("beyond the limit",
                [&] { es::stencil(any_rank, boundary::wrap, [](auto at) { return at(INT64_MIN, 0); }); }) == "");
  expect_error<es::ShapeError>(es::stencil(two_rows(), es::transpose(two_rows()), boundary::wrap,
                                           [](auto a, auto b) { return a(0, 1) + b(1, 0); }),
                               "stencil: the shapes [2, 3] and [3, 2] differ");
}

TEST_CASE("one point of a mirrored stencil needs no kernel of its own") {
  const auto far = es::stencil(es::use({10, 20, 30}), es::boundary::mirror, [](auto at) { return at(-2) + at(3); });
  expect(far[0], 30 + 20);
  expect(far[2], 10 + 20);
}

TEST_CASE_TEMPLATE("rows of a box that are computed together each get their own points", T, std::uint8_t, int) {
  const auto box = [](const auto& at) {
    auto total = at(0, 0);
    for (int k = 0; k < 12; ++k) total = static_cast<decltype(total)>(total + (at((k / 3) - 1, (k % 3) - 1) * (k % 5)));
    return total;
  };
  for (const auto& [height, width] : {std::pair{5, 32}, {6, 33}, {8, 64}, {35, 288}}) {
    const Ints numbers = random_ints(std::int64_t{height} * width, 0, 3);
    std::vector<T> wanted(numbers.begin(), numbers.end());
    const es::Matrix<T> start = es::use(wanted, {height, width});
    const auto step = [&](const es::Matrix<T>& grid) { return es::stencil(grid, es::boundary::wrap, box); };
    for (int steps = 1; steps <= 3; ++steps) {
      const std::vector<T> old = wanted;
      for (int k = 0; k < height * width; ++k) {
        wanted[static_cast<std::size_t>(k)] = box([&, h = height, w = width](int below, int right) {
          const int neighbor = (((k / w) + below + h) % h * w) + (((k % w) + right + w) % w);
          return old[static_cast<std::size_t>(neighbor)];
        });
      }
      if (steps == 1) expect(step(start), wanted);
    }
    expect(es::iterate(3, start, step), wanted);
  }
}
