// Arrays whose rank is known only at run time, at ranks 0 to 5, against plain loops.
#include "../../examples/convolution.hpp"
#include "support/configurations.hpp"

#include <algorithm>
#include <numeric>

namespace {

using AnyRank = es::Array<int>;
using AnyRows = es::Vector<es::Array<int>>;
using Place = std::vector<es::Index>;

Longs shape_of_rank(int rank) {
  Longs shape{3, 2, 4, 1, 2};
  shape.resize(static_cast<std::size_t>(rank));
  return shape;
}

/// Row-major data, with what the plain loops need.
struct Block {
  Longs shape;
  Ints data;

  [[nodiscard]] AnyRank array() const { return es::use(data, shape); }
  [[nodiscard]] int at(const Longs& place) const {
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) position = (position * shape[axis]) + place[axis];
    return data[position];
  }
  /// The neighbor along an axis, wrapping around the edges.
  [[nodiscard]] int beside(Longs place, int axis, int offset) const {
    place[axis] = (place[axis] + shape[axis] + offset) % shape[axis];
    return at(place);
  }
  [[nodiscard]] std::vector<Ints> rows() const {
    std::vector<Ints> all(shape[0]);
    for (std::size_t k = 0; k < data.size(); ++k) all[k * all.size() / data.size()].push_back(data[k]);
    return all;
  }
};

Block block_from(const Longs& shape, const std::function<int(Longs)>& element) {
  Block block{shape, Ints(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies{}))};
  for (std::int64_t k = 0; k < std::ssize(block.data); ++k) {
    Longs place = shape;
    for (std::int64_t rest = k, axis = std::ssize(shape); axis-- > 0; rest /= shape[axis])
      place[axis] = rest % shape[axis];
    block.data[k] = element(place);
  }
  return block;
}

Block block_of_rank(int rank) {
  int next = 0;
  return block_from(shape_of_rank(rank), [&](const Longs&) { return 1 + (++next * 7 % 11); });
}

int total_of(const Ints& values) { return std::reduce(values.begin(), values.end()); }

void expect_block(const AnyRank& program, const Block& wanted, Here here = Here::current()) {
  require_everywhere(
      [&](const es::Engine& engine) {
        const es::Tensor<int> result = engine.run(program);
        return result.shape() == wanted.shape && result.to_vector() == wanted.data ? "" : shown(result);
      },
      here);
}

/// For programs of many kernels, in which only the front end sees that a rank was left open.
void on_two_engines(const std::function<void(const es::Engine&)>& test) {
  on_each({every_configuration()[0], every_configuration()[2]}, test);
}

template <class T, int R>
void expect_on_two(const es::Array<T, R>& program, const decltype(es::Tensor<T, R>().to_vector())& wanted,
                   Here here = Here::current()) {
  INFO("line ", here.line());
  on_two_engines([&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == wanted); });
}

void at_ranks(std::initializer_list<int> ranks, const std::function<void(int, const Block&, const AnyRank&)>& test) {
  for (const int rank : ranks) {
    CAPTURE(rank);
    const Block block = block_of_rank(rank);
    test(rank, block, block.array());
  }
}

/// `action` must raise before anything runs, and name the caller's line.
void expect_refusal(const std::function<void()>& action, const std::string& text, Here here = Here::current()) {
  const std::string message = "rank_test.cpp:" + std::to_string(here.line()) + ": " + text;
  INFO(message);
  CHECK(problem_with_error<es::ShapeError>(action, message) == "");
}

} // namespace

TEST_CASE("generate and imap take an index vector, at any rank") {
  at_ranks({0, 1, 2, 3, 4, 5}, [](int, const Block& block, const AnyRank& a) {
    const auto digits = [](const Place& place) {
      es::Index number = 0;
      for (const es::Index& index : place) number = (number * 10) + index;
      return es::cast<int>(number);
    };
    const auto made = es::generate(a.shape(), [&](const Place& place) { return digits(place) + a(place); });
    const auto mapped = es::imap(a, [&](const Place& place, auto x) { return digits(place) * x; });
    int position = 0;
    const auto plain = [&](const Longs& place) {
      int number = 0;
      for (const std::int64_t index : place) number = (number * 10) + static_cast<int>(index);
      const int x = block.at(place);
      return number + x + (number * x) + position++ + (x > 5 ? x : 0);
    };
    expect_block(made + mapped + es::iota<int>(block.shape) + es::cond(a > 5, a, es::fill(block.shape, 0)),
                 block_from(block.shape, plain));
  });
}

TEST_CASE("whole folds take any rank") {
  at_ranks({0, 1, 5}, [](int, const Block& block, const AnyRank& a) {
    const Ints& data = block.data;
    const auto largest = std::ranges::max_element(data);
    const es::Exp folds(std::tuple{es::fold(a, 100, std::plus{}), es::maximum(a), es::argmax(a), es::count(a > 5),
                                   es::mean(a), es::histogram(a, 12)[8], a.size()});
    expect(folds, {100 + total_of(data), *largest, largest - data.begin(),
                   std::ranges::count_if(data, [](int x) { return x > 5; }),
                   total_of(data) / static_cast<double>(data.size()), std::ranges::count(data, 8), std::ssize(data)});
  });
}

TEST_CASE("a fold along an axis lowers the rank, down to 0, and a scan keeps it") {
  at_ranks({1, 3}, [](int rank, const Block& block, const AnyRank& a) {
    const auto up_to = [&](Longs place) {
      int total = 0;
      for (; place.back() >= 0; --place.back()) total += block.at(place);
      return total;
    };
    expect_block(es::scan(a, std::plus{}), block_from(block.shape, up_to));
    const auto whole = [&](Longs place) {
      place.push_back(block.shape.back() - 1);
      return up_to(place);
    };
    expect_block(es::sum(a, es::Axis{-1}), block_from(shape_of_rank(rank - 1), whole));
  });
}

TEST_CASE("rearrangements take any rank") {
  at_ranks({0, 1, 4}, [](int, const Block& block, const AnyRank& a) {
    const auto backward = [](auto place) { return decltype(place)(place.rbegin(), place.rend()); };
    const AnyRank same = es::reshape(es::flatten(es::materialize(a)), a.shape());
    Longs shape = backward(block.shape);
    shape.push_back(2);
    const auto plain = [&](Longs place) {
      place.pop_back();
      return 2 * block.at(backward(place));
    };
    const AnyRank twice = es::transpose(same) + es::backpermute(a, backward(block.shape), backward);
    expect_block(es::replicate(twice, 2, es::Axis{-1}), block_from(shape, plain));
  });
  at_ranks({1, 3}, [](int, const Block& block, const AnyRank& a) {
    const auto picked = [&](const Longs& rows) {
      Longs shape = block.shape;
      shape[0] = std::ssize(rows);
      return block_from(shape, [&](Longs place) {
        place[0] = rows[place[0]];
        return place[0] < 0 ? -1 : block.at(place);
      });
    };
    const AnyRank indices = es::use({2, 0});
    const AnyRank cut = es::concat(es::take(es::reverse(a), 1), es::drop(es::rotate(a, 1), 1));
    expect_block(es::concat(cut, es::concat(es::select_rows(a, indices), es::gather_or(a, indices + 1, -1))),
                 picked({2, 0, 1, 2, 0, -1, 1}));
    const AnyRank first = es::gather(a, es::fill(Longs{}, 0));
    expect_block(es::scatter(es::update(a, 1, first), es::fill(Longs{}, 2), -1), picked({0, 0, -1}));
  });
}

TEST_CASE("operations on vectors take a run-time vector") {
  const AnyRank v = es::use({3, 1, 3, 2});
  const auto is_odd = [](auto x) { return x % 2 == 1; };
  expect_on_two(es::concat(es::filter(v, is_odd), es::sort(v)), {3, 1, 3, 1, 2, 3, 3});
  expect_on_two(es::concat(es::where(v > 1), es::index_of(v, v)), {0, 2, 3, 0, 1, 0, 3});
  expect(es::vector_of(es::gather_or(v, es::Index{3}, 9), es::gather_or(v, es::Index{4}, 9), es::head(v)), {2, 9, 3});
  expect(es::expand(es::fill(Longs{}, 3), [](auto x) { return x; }, std::plus{}), {3, 4, 5});
}

TEST_CASE("products take run-time vectors and matrices") {
  const AnyRank m = es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3});
  const AnyRank v = es::use({1, 10, 100});
  expect_block(es::matmul(m, es::transpose(m)), {{2, 2}, {14, 32, 32, 77}});
  expect_block(es::matmul(m.as_rank<2>(), v), {{2}, {321, 654}});
  expect_block(es::matmul(v, v), {{}, {10101}});
  expect_block(es::inner_product(v, m, 1, std::plus{}, std::multiplies{}), {{2}, {322, 655}});
  expect_block(es::inner_product(v, v.as_rank<1>(), 0, es::max, std::plus{}), {{}, {200}});
}

TEST_CASE("the rows of any rank have one axis less") {
  at_ranks({1, 2, 3, 5}, [](int rank, const Block& block, const AnyRank& a) {
    const AnyRows rows = es::rows(a);
    CHECK(rows.rank() == 1);
    CHECK(rows[0].rank() == rank - 1);
    const auto shifted = es::map(rows, [](const AnyRank& row) { return row + es::sum(row); });
    const auto plain = [&](const Longs& place) { return block.at(place) + total_of(block.rows()[place[0]]); };
    expect_block(es::stack(shifted), block_from(block.shape, plain));

    const std::int64_t length = std::ssize(block.data) / 3;
    const Longs row_shape(block.shape.begin() + 1, block.shape.end());
    on_two_engines([&](const es::Engine& engine) {
      const auto [result, flat, lengths, offsets] =
          engine.run(rows, es::concat(rows), es::lengths(rows), es::offsets(rows));
      CHECK(result.to_vector() == block.rows());
      CHECK(result[2].shape() == row_shape);
      CHECK(result.values().to_vector() == block.data);
      CHECK(result.offsets().to_vector() == Longs{0, length, 2 * length, 3 * length});
      CHECK(flat.to_vector() == block.data);
      CHECK(lengths.to_vector() == Longs(3, length));
      CHECK(offsets.to_vector() == result.offsets().to_vector());
    });
  });
}

TEST_CASE("rows of any rank are chosen, replaced and carried through a loop") {
  at_ranks({1, 3}, [](int, const Block& block, const AnyRank& a) {
    const AnyRows rows = es::use(es::run(es::rows(a)));
    const std::vector<Ints> plain = block.rows();
    expect_on_two(es::gather_or(es::update(rows, 0, rows[2]), es::use({0, 7}), rows[1]), {plain[2], plain[1]});
    const auto longer = [&](const AnyRows& state) { return es::concat(state, es::take(state, 1)); };
    expect_on_two(es::iterate(2, es::drop(rows, 1), longer), {plain[1], plain[2], plain[1], plain[1]});
  });
}

TEST_CASE("an element function may give any rank, under any rank") {
  const AnyRank two = es::fill(Longs{}, 2);
  const auto cube = [](int rank) { return [rank](const es::Exp<int>& n) { return es::fill(Place(rank, n), n); }; };
  expect(es::map(es::use({1, 2, 0}), cube(2)), {{1}, {2, 2, 2, 2}, {}});
  expect(es::map(es::use(Ints{1, 2}, Longs{2, 1}), cube(0)), {{1}, {2}}, {2, 1});
  expect(es::map(two, cube(1)), {{2, 2}});
  expect_block(es::stack(es::map(two, cube(2))), {{2, 2}, {2, 2, 2, 2}});
  expect_block(es::stack(es::map(two, cube(0))), {{}, {2}});
  expect(es::concat(es::map(two, cube(1))), {2, 2});
  expect_error<es::ShapeError>(es::stack(es::map(es::use({1, 2}), cube(2))), "stack");
  at_ranks({2, 3}, [](int rank, const Block& block, const AnyRank& a) {
    const auto deep = es::map(es::rows(a), [](const AnyRank& row) { return es::rows(row); });
    expect_block(es::stack(es::stack(deep)), block);
    on_each([&](const es::Engine& engine) {
      const es::Tensor<int> last = engine.run(deep)[2][1];
      CHECK(last.rank() == rank - 2);
      CHECK(last[last.size() - 1] == block.data.back());
    });
  });
  expect(AnyRows(), {});
  using Complex = std::complex<float>;
  const auto turned = [](const es::Exp<float>& x) { return es::fill(Longs{}, es::complex(x, -x)); };
  const auto points = es::run(es::map(es::use({1.F, 2.F}), turned));
  CHECK(points[1]() == Complex(2, -2));
  CHECK(points.values().to_vector() == std::vector<Complex>{{1, -1}, {2, -2}});
}

TEST_CASE("keys and their values have any rank") {
  at_ranks({1, 3}, [](int rank, const Block& block, const AnyRank& values) {
    const AnyRank keys = es::gather(values, es::use({1, 0, 1}));
    const std::vector<Ints> rows = block.rows();
    Ints first = rows[0];
    first.insert(first.end(), rows[2].begin(), rows[2].end());
    const auto groups = std::get<1>(es::group_by(es::use({7, 8, 7}), values));
    CHECK(groups[0].rank() == rank);
    expect_on_two(groups, {first, rows[1]});

    const auto spread = [](const AnyRank& key, const AnyRank& group) { return es::sum(group, es::Axis{0}) - key; };
    std::vector<Ints> wanted(2);
    for (std::size_t k = 0; k < rows[0].size(); ++k) {
      wanted[0].push_back(rows[0][k] + rows[2][k] - rows[1][k]);
      wanted[1].push_back(rows[1][k] - rows[0][k]);
    }
    expect_on_two(es::key(keys, values, spread), wanted);
  });

  const auto v = es::use({7, 8, 7});
  const auto total = [](const auto&, const auto& group) { return es::sum(group); };
  CHECK(es::explain(es::key(AnyRank(v), AnyRank(v), total)).kernels() == es::explain(es::key(v, v, total)).kernels());
}

TEST_CASE("stencils, sweeps, reducers and conditions take any rank") {
  at_ranks({0, 1, 4}, [](int rank, const Block& block, const AnyRank& a) {
    const auto star = [](const es::Neighbors<int>& at) {
      es::Exp<int> total = 2 * at.center();
      for (int axis = 0; axis < at.rank(); ++axis) total += at.along(es::Axis{axis}, -1);
      return total;
    };
    const auto plain_star = [&](const Block& grid, const Longs& place) {
      int total = 2 * grid.at(place);
      for (int axis = 0; axis < rank; ++axis) total += grid.beside(place, axis, -1);
      return total;
    };
    const auto plain_step = [&](const Block& grid) {
      return block_from(grid.shape, [&](const Longs& place) { return plain_star(grid, place); });
    };
    const auto step = [&](const AnyRank& grid) { return es::stencil(grid, es::boundary::wrap, star); };
    expect_block(es::iterate(2, es::cond(es::any(a > 0), a, -a), step), plain_step(plain_step(block)));

    Block swept = block;
    std::size_t next = 0;
    block_from(block.shape, [&](const Longs& place) { return swept.data[next++] = plain_star(swept, place); });
    expect_block(es::sweep(a, es::boundary::wrap, star), swept);

    const auto halve = [](const AnyRank& grid) { return grid / 2; };
    const auto steps = std::get<1>(es::iterate_until(a, es::converged(0), halve));
    expect(steps, 1 + static_cast<int>(std::bit_width(static_cast<unsigned>(std::ranges::max(block.data)))));
  });
}

TEST_CASE("the convolution is one kernel an iteration at every rank") {
  at_ranks({1, 2, 3, 4, 5}, [](int rank, const Block& block, const AnyRank& a) {
    const auto plain = [&](const Longs& place) {
      int total = block.at(place);
      for (int axis = 0; axis < rank; ++axis) total += block.beside(place, axis, -1) + block.beside(place, axis, 1);
      return total / ((2 * rank) + 1);
    };
    expect_on_two(convolution_step(a), block_from(block.shape, plain).data);
    const es::Array<float> start = es::use(std::vector<float>(block.data.begin(), block.data.end()), block.shape);
    for (const es::Target target : {es::Target::cpu, es::Target::cuda})
      CHECK(es::Engine({.target = target}).explain(convolve(start, es::Exp(0.01F))).kernels() == 1);
  });
  // The step keeps the total, so it settles at the mean.
  const es::Array<double> start = es::use(std::vector<double>{0, 0, 12, 0, 0, 0}, {2, 3});
  expect(es::all(es::abs(convolve(start, es::Exp(1e-9)) - 2) < 1e-6), true);
}

TEST_CASE("compile traces once for each rank that turns up") {
  on_each([](const es::Engine& engine) {
    std::vector<int> traced;
    const auto scale = engine.compile([&](const AnyRank& a, const es::Exp<int>& factor) {
      traced.push_back(a.rank());
      return a * factor;
    });
    CHECK(traced.empty());
    for (const Longs& shape : {Longs{2, 3}, {}, {4}, {5, 1}, {}, {1, 2, 1, 2, 3}, {0}}) {
      const es::Tensor<int> result = scale(es::iota<int>(shape) + 1, 3);
      int next = 0;
      CHECK(result.shape() == shape);
      CHECK(result.to_vector() == block_from(shape, [&](const Longs&) { return 3 * ++next; }).data);
    }
    Ints out(2);
    scale.into(out, Ints{1, 2}, 5);
    CHECK(out == Ints{5, 10});
    CHECK(traced == std::vector{2, 0, 1, 5});
  });
}

TEST_CASE("compile traces once for each rank of rows") {
  on_two_engines([](const es::Engine& engine) {
    std::vector<int> traced;
    const auto backward = engine.compile([&](const AnyRows& rows) {
      traced.push_back(rows[0].rank());
      return es::reverse(rows);
    });
    for (const int rank : {3, 1, 2, 3}) {
      const Block block = block_of_rank(rank);
      CHECK(backward(backward(es::rows(block.array()))).to_vector() == block.rows());
    }
    CHECK(backward(std::vector<Ints>{{1}, {2, 3}}).to_vector() == std::vector<Ints>{{2, 3}, {1}});
    CHECK(traced == std::vector{2, 0, 1});
  });
}

TEST_CASE("fixed and run-time ranks mix") {
  const es::Matrix<int> m = es::use(Ints{1, 2, 3, 4}, {2, 2});
  const AnyRank a = m;
  const es::Matrix<int> both = es::cond(a > 2, m + a, es::zip_with(a, m, std::multiplies{}));
  expect(both, {1, 4, 6, 8}, {2, 2});
  expect(es::compact(a, m > 1), {{2}, {3, 4}});
  const AnyRows loose = es::rows(m);
  expect(es::cond(a(0, 0) > 1, es::rows(m), es::concat(loose, es::rows(m))), {{1, 2}, {3, 4}, {1, 2}, {3, 4}});
  expect(es::sum(es::sum(a, es::Axis{0}), es::Axis{0})(), 10);

  const es::Vector<int> v = es::use({1, 2});
  expect(es::sum(v + a, es::Axis{0}) + 1, {7, 11});
  expect(es::rows(m * AnyRank(es::fill(Longs{}, 2))), {{2, 4}, {6, 8}});
  expect_refusal([&] { [[maybe_unused]] const es::Vector<int> wrong = v + a; }, "as_rank: an array has rank 2");
}

TEST_CASE("a tensor of any rank is indexed by a vector, and goes back to a fixed rank") {
  const Block block = block_of_rank(3);
  const es::Tensor<int> t = es::run(block.array());
  CHECK(t(Longs{2, 1, 3}) == block.at({2, 1, 3}));
  CHECK(t.as_rank<3>()(1, 0, 2) == block.at({1, 0, 2}));
  CHECK(t.as_rank<3>().data() == t.data());
  CHECK(es::run(es::fill(Longs{}, 7))(Longs{}) == 7);
  CHECK_THROWS_AS(t(Longs{2, 2, 0}), es::BoundsError);
  expect_refusal([&] { t(Longs{0, 0}); }, "Tensor: an array has rank 3 where rank 2 is needed");
  expect_refusal([&] { (void)t.as_rank<2>(); }, "as_rank: an array has rank 3 where rank 2 is needed");
}

TEST_CASE("a wrong rank names the operation and the line") {
  const AnyRank a0 = block_of_rank(0).array();
  const AnyRank a1 = block_of_rank(1).array();
  const AnyRank a2 = block_of_rank(2).array();
  const AnyRank a3 = block_of_rank(3).array();
  const auto is_big = [](auto x) { return x > 5; };
  const auto first = [](auto x, auto) { return x; };
  const std::string no_axis = ": an array of rank 0 has no axis ";
  expect_refusal([&] { es::rows(a0); }, "rows" + no_axis);
  expect_refusal([&] { es::scan(a0, std::plus{}); }, "scan" + no_axis);
  expect_refusal([&] { es::sum(a0, es::Axis{0}); }, "sum" + no_axis);
  expect_refusal([&] { es::reverse(a0); }, "reverse" + no_axis);
  expect_refusal([&] { es::drop(a0, 1); }, "drop" + no_axis);
  expect_refusal([&] { es::concat(a0, a0); }, "concat" + no_axis);
  expect_refusal([&] { es::gather(a0, a1); }, "gather" + no_axis);
  expect_refusal([&] { es::update(a0, 0, 1); }, "update" + no_axis);
  expect_refusal([&] { es::unique(a0); }, "unique" + no_axis);
  expect_refusal([&] { es::group_by(a1, a0); }, "group_by" + no_axis);
  expect_refusal([&] { es::key(a0, a1, first); }, "key" + no_axis);
  expect_refusal([&] { es::index_of(a0, a1); }, "index_of" + no_axis);

  const std::string not_vector = ": an array has rank 2 where rank 1 is needed";
  expect_refusal([&] { es::filter(a2, is_big); }, "filter" + not_vector + "; write a.as_rank<2>()");
  expect_refusal([&] { es::partition(a2, is_big); }, "partition" + not_vector + "; write a.as_rank<2>()");
  expect_refusal([&] { es::where(a2 > 5); }, "where" + not_vector + "; write a.as_rank<2>()");
  expect_refusal([&] { es::compact(a1, a2 > 5); }, "compact" + not_vector);
  expect_refusal([&] { es::sort(a2); }, "sort" + not_vector);
  expect_refusal([&] { es::head(a2); }, "head" + not_vector);
  expect_refusal([&] { es::gather_or(a2, es::Index{0}, 0); }, "gather_or" + not_vector);
  expect_refusal([&] { es::select_rows(a3, a2); }, "select_rows" + not_vector);
  expect_refusal([&] { es::scatter_if(a1, a1, 0, a2 > 5); }, "scatter_if" + not_vector);
  expect_refusal([&] { es::zip_with(a1, a2, first); }, "zip_with" + not_vector);
  expect_refusal([&] { es::cond(a0() > 0, a1, a2); }, "cond" + not_vector);
  expect_refusal([&] { es::iterate(2, a1, [&](auto) -> const auto& { return a2; }); }, "iterate" + not_vector);
  expect_refusal([&] { a1(); }, "subscript: an array has rank 1 where rank 0 is needed");
  expect_refusal([&] { es::matmul(a2, a0); }, "matmul" + no_axis);
  expect_refusal([&] { es::inner_product(a0, a1, 0, first, first); }, "inner_product: an array has rank 0");

  const AnyRows points = es::rows(a1);
  const AnyRows lines = es::rows(a2);
  const std::string other_row = ": a row has rank 1 where rank 0 is needed";
  expect_refusal([&] { es::concat(points, lines); }, "concat" + other_row);
  expect_refusal([&] { es::cond(a0() > 0, points, lines); }, "cond" + other_row);
  expect_refusal([&] { es::index_of(points, lines); }, "index_of" + other_row);
  expect_refusal([&] { es::iterate(2, points, [&](auto) -> const auto& { return lines; }); }, "iterate" + other_row);
  expect_refusal([&] { es::gather_or(lines, a1, a0); }, "gather_or: an array has rank 0 where rank 1 is needed");
  expect_refusal([&] { es::update(lines, 0, a2); }, "update: an array has rank");
  expect_refusal([&] { es::update(lines, 0, a0); }, "update: an array has rank");
  expect_refusal([&] { es::update(points, 0, a1); }, "update: an array has rank");
  const auto lines_of_matrices = es::fill(1, es::fill(Longs{1}, a2));
  const auto matrix_of_lines = es::fill(Longs{1, 1}, a1);
  const auto add_one = [&](Here at) {
    es::scatter(lines_of_matrices, a0, es::fill(Longs{}, matrix_of_lines), std::plus{}, at);
  };
  expect_refusal([&] { add_one(Here::current()); }, "scatter: a row has rank 1 where rank 2 is needed");
  expect_refusal([&] { es::rows(es::Array<AnyRank>(lines)); }, "rows: a row of rank 0 cannot hold rows");
  expect_refusal([&] { es::fill(2, es::fill(Longs{}, a1)); }, "fill: a row of rank 0 cannot hold rows");
}
