// The unchosen side of a `cond`, a loop of no steps and a map of no elements neither raise nor allocate, and an array
// that is computed from its position is not stored for a few reads.
#include "support/configurations.hpp"

#include <cmath>

namespace {

/// More elements than any memory holds.
constexpr std::int64_t vast = std::int64_t{1} << 42;

/// A number that the program learns only as it runs.
es::Index at_run_time(std::int64_t number) { return es::use(Longs{number})[0]; }

/// One vector of `size` elements from each kind of operation that needs memory.
std::vector<es::Vector<int>> costly_vectors(const es::Index& size, const es::Exp<int>& shift = 0) {
  const es::Vector<int> v = shift - es::iota<int>(size);
  return {es::sort(v),
          es::scan(v, std::plus{}),
          es::filter(v, [](auto x) { return x < 9; }),
          es::scatter(v, es::use({0, 1}), 5),
          es::materialize(v),
          es::fold(es::replicate(v, 2), 0, std::plus{}, es::Axis{0}),
          es::iterate(2, v, [](auto a) { return es::reverse(a); }),
          es::unique(v)};
}

/// Their second elements, for 5,000 elements and no shift.
const Ints second_elements{-4998, -1, -1, 5, -1, -2, -1, -1};

void expect_without_memory(const es::Vector<int>& program, const Ints& wanted, Here here = Here::current()) {
  INFO("line ", here.line());
  CHECK(every_configuration()[0].engine.run(program).to_vector() == wanted);
  const es::Engine engine = tested_engine({});
  CHECK(engine.run(program).to_vector() == wanted);
  CHECK(engine.stats().peak_bytes < 100'000);
}

} // namespace

TEST_CASE("hoisted work on a side that no element chooses takes no memory") {
  const auto v = es::use({1, 2});
  const es::Index size = at_run_time(vast);
  for (const es::Vector<int>& hoisted : costly_vectors(size)) {
    expect_without_memory(es::map(v, [&](auto x) { return es::cond(size < 100, hoisted[x], x); }), {1, 2});
    expect_without_memory(es::map(v, [&](auto x) { return es::cond(x > 100, hoisted[x], x); }), {1, 2});
  }
  const auto sorted = es::sort(-es::iota<int>(vast));
  const auto twice = [&](auto x) { return es::cond(x > 100, sorted[x], x) + es::cond(x < 0, sorted[-x], x); };
  expect(es::map(v, twice), {2, 4});
  expect(es::map(v, [&](auto x) { return es::cond(x > 100, es::maximum(es::iota<int>(vast)), x); }), {1, 2});
  const auto rows = es::use(std::vector<Ints>{{1}, {}, {2, 3}});
  expect(es::map(rows, [&](auto row) { return es::cond(row.size() > 5, sorted, row); }), {{1}, {}, {2, 3}});
  const auto each = [&](auto row) { return es::map(row, [&](auto x) { return es::cond(x > 100, sorted[x], x); }); };
  expect(es::map(rows, each), {{1}, {}, {2, 3}});
}

TEST_CASE("hoisted work that one element chooses is done") {
  const auto v = es::use({0, 1, 0});
  for (std::size_t k = 0; const es::Vector<int>& hoisted : costly_vectors(at_run_time(5000))) {
    const auto program = es::map(v, [&](auto x) { return es::cond(x > 0, hoisted[x], x); });
    CHECK(tested_engine({}).run(program).to_vector() == Ints{0, second_elements[k++], 0});
  }
}

TEST_CASE("an element's own work on a side that no element chooses takes no memory") {
  const auto own = [](std::size_t k, std::int64_t size, int least) {
    return es::map(es::use({0, 7}),
                   [&](auto x) { return es::cond(x >= least, costly_vectors(at_run_time(size), x - 7)[k][1], x); });
  };
  for (std::size_t k = 0; k < second_elements.size(); ++k) {
    INFO("operation ", k);
    expect_without_memory(own(k, vast, 100), {0, 7});
    CHECK(tested_engine({}).run(own(k, 5000, 7)).to_vector() == Ints{0, second_elements[k]});
  }
}

TEST_CASE("a map of no elements and a loop of no steps take no memory for their hoisted work") {
  const auto v = es::use({1, 2});
  for (const es::Vector<int>& hoisted : costly_vectors(at_run_time(vast))) {
    expect_without_memory(es::map(es::use(Ints{}), [&](auto x) { return hoisted[x]; }), {});
    expect_without_memory(es::iterate(at_run_time(0), v, [&](auto a) { return es::gather(hoisted, a); }), {1, 2});
  }
  const auto sorted = es::sort(-es::iota<int>(vast));
  const auto look_up = [&](auto x) { return sorted[x]; };
  expect(es::map(es::filter(v, [](auto x) { return x > 5; }), look_up), {});
  expect(es::sum(es::map(es::use(Ints{}), look_up)), 0);
  expect(es::while_loop(v, [](auto a) { return es::sum(a) > 5; }, [&](auto a) { return a + sorted[0]; }), {1, 2});
  expect(es::iterate(0, es::Exp<int>(3), look_up), 3);
  expect(es::map(v, [&](auto x) { return es::iterate(x - 2, x, look_up); }), {1, 2});
  expect(es::map(es::use(std::vector<Ints>{{}, {}}), [&](auto row) { return es::map(row, look_up); }), {{}, {}});
  expect(es::iterate(3, v, [&](auto a) { return es::cond(at_run_time(0) > 0, a + sorted[0], a + 1); }), {4, 5});
}

TEST_CASE("a while_loop does its hoisted work in its first step, and only then") {
  const auto until = [](int limit, const es::Vector<int>& hoisted) {
    return es::while_loop(
        es::use({1, 2}), [&](auto a) { return es::sum(a) < limit; },
        [&](auto a) { return a - hoisted[1] * hoisted[1] + 100; });
  };
  for (const es::Vector<int>& hoisted : costly_vectors(at_run_time(1'000'000)))
    expect_without_memory(until(0, hoisted), {1, 2});
  const auto scanned = es::scan(es::use({1, 2, 3}), std::plus{});
  expect(until(400, scanned), {274, 275});
  expect(es::iterate(2, es::use({0, 0}), [&](auto a) { return a + until(200, es::scan(a / 100, std::plus{})); }),
         {294, 296});
  const auto launches = [&](int limit) {
    const es::Engine engine;
    (void)engine.run(until(limit, scanned));
    return engine.stats().launches;
  };
  CHECK(launches(100) - launches(0) == launches(200) - launches(100) + 1);
  CHECK(es::explain(until(400, scanned)).text().find("in the first step only:") != std::string::npos);
}

TEST_CASE("a while_loop lets go of what only its hoisted work reads") {
  constexpr std::int64_t size = 1'000'000;
  const auto peak_bytes = [&](const auto& loop_over) {
    const auto spent = es::materialize(es::iota<int>(at_run_time(size)));
    const es::Exp<int> largest = es::maximum(es::materialize(es::reverse(spent)));
    const auto step = [&](auto a) { return es::materialize(es::reverse(es::materialize(es::reverse(a)))) + largest; };
    const es::Engine engine;
    CHECK(engine.run(es::sum(loop_over(es::fill(4 * size, spent[0]), step) / (size - 1))) == 12 * size);
    return engine.stats().peak_bytes;
  };
  const auto counted = [](const auto& first, const auto& step) { return es::iterate(3, first, step); };
  const auto tested = [](const auto& first, const auto& step) {
    return es::while_loop(first, [](auto a) { return es::maximum(a) < 3 * (size - 1); }, step);
  };
  CHECK(peak_bytes(tested) < peak_bytes(counted) + size);
}

TEST_CASE("work that two conditions share is skipped if neither chooses it") {
  const auto v = es::use({1, 2});
  const auto sorted = es::sort(-es::iota<int>(at_run_time(1'000'000)));
  const auto both = [&](auto x) {
    return es::cond(es::sum(v) > 9, sorted[x], x) + es::cond(es::maximum(v) > 9, sorted[x + 1], x);
  };
  expect_without_memory(es::map(v, both), {2, 4});
  expect_without_memory(es::fill(1, both(es::Exp<int>(3))), {6});
}

TEST_CASE("vast work raises only if the state of a loop comes to need it") {
  const auto v = es::use({1, 2});
  const auto sorted = es::sort(-es::iota<int>(at_run_time(vast)));
  const auto counts_to = [&](int limit) {
    return [&, limit](auto s) { return es::cond(s > limit, sorted[s], s + 1); };
  };
  expect(es::iterate(3, es::Exp<int>(1), counts_to(100)), 4);
  expect_error<es::MemoryError>(es::iterate(3, es::Exp<int>(1), counts_to(2)), "cannot allocate");
  expect(es::map(v, [&](auto x) { return es::iterate(3, x, counts_to(100)); }), {4, 5});
  expect(es::iterate(3, v, [&](auto a) { return es::map(a, counts_to(100)); }), {4, 5});
  expect(es::fold(es::use(Ints{}), 7, [&](auto a, auto b) { return a + b + sorted[0]; }), 7);
}

TEST_CASE("a failure that all elements of a vast array share takes no search") {
  const auto v = es::use({1, 2});
  const auto halves = [&](std::int64_t divisor) {
    const auto table = es::generate(vast, [&](auto i) { return es::cast<int>((i + 8) / at_run_time(divisor)); });
    return es::map(v, [&](auto x) { return es::iterate(2, x, [&](auto s) { return table[s]; }); });
  };
  CHECK(tested_engine({}).run(halves(2)).to_vector() == Ints{6, 6});
  CHECK_THROWS_WITH_AS(tested_engine({}).run(halves(0)), doctest::Contains("division of 8 by zero"),
                       es::ArithmeticError);
}

TEST_CASE("a map of no elements and a loop of no steps hide the failures of their hoisted work") {
  const auto none = es::use(Ints{});
  const auto v = es::use({1, 2});
  const auto three = es::use({1, 2, 3});
  const auto step = [&](auto s) { return es::drop(s, 1) + es::last(none); };
  expect(es::while_loop(none, [](auto s) { return s.size() > 0; }, step), {});
  const std::vector<es::Exp<int>> failing{es::head(none), es::sum(v + three), es::sum(es::gather(v, three)),
                                          es::sum(es::iota<int>(three.size() - 9)), es::sum(es::sort(6 / (three - 2)))};
  for (const es::Exp<int>& hoisted : failing) {
    expect(es::map(none, [&](auto x) { return x - hoisted; }), {});
    expect(es::iterate(0, v, [&](auto a) { return a - hoisted; }), {1, 2});
    expect_error<es::Error>(es::map(v, [&](auto x) { return x - hoisted; }), "unneeded_work_test.cpp");
    expect_error<es::Error>(es::iterate(1, v, [&](auto a) { return a - hoisted; }), "unneeded_work_test.cpp");
  }
}

TEST_CASE("shapes need not agree where nothing runs") {
  const auto v = es::use({1, 2});
  const auto three = es::use({1, 2, 3});
  expect(es::iterate(0, v, [&](auto a) { return a + three; }), {1, 2});
  expect(es::iterate(0, three, [&](auto a) { return a + v; }), {1, 2, 3});
  expect_error<es::ShapeError>(es::iterate(1, v, [&](auto a) { return a + three; }), "[2] and [3]");
  expect(es::map(es::rows(es::use(Ints{}, {0, 5})), [&](auto row) { return es::sum(row * v); }), {});
}

TEST_CASE("a compiled function keeps its arguments for a run that must be repeated") {
  on_each([](const es::Engine& engine) {
    const auto f = engine.compile([](const es::Vector<es::Vector<int>>& rows, const es::Vector<int>& places) {
      const auto changed = es::scatter(es::concat(rows), es::use({0}), 5, std::plus{});
      const auto looked_up = es::materialize(es::gather(changed, changed));
      return es::concat(changed, es::gather(looked_up, places));
    });
    CHECK(f(std::vector<Ints>{{0, 1}, {2}}, Ints{}).to_vector() == Ints{5, 1, 2});
    CHECK(f(std::vector<Ints>{{-4, 2}, {0}}, Ints{0}).to_vector() == Ints{1, 2, 0, 2});
    CHECK_THROWS_AS(f(std::vector<Ints>{{0, 1}, {2}}, Ints{0}), es::BoundsError);
  });
}

TEST_CASE("an array that is computed from its position is not stored for a few reads") {
  const auto reads = [](const es::Matrix<double>& noise) {
    const auto walk = [&](const es::Index& id) {
      const auto step = [&](auto state) {
        const auto [total, k] = state;
        return std::tuple{total + noise(id, k), k + 1};
      };
      return std::get<0>(es::iterate(3, std::tuple{es::Exp<double>(0), es::Index{0}}, step));
    };
    const auto row_by_row = [&](auto state) {
      const auto [a, k] = state;
      return std::tuple{es::imap(a, [&, row = k](auto i, auto x) { return x + noise(row, i); }), k + 1};
    };
    return std::vector<es::Vector<double>>{
        es::generate(4, walk), es::generate(4, [&](auto i) { return noise(i, 0) + noise(i, 1) + noise(i, 2); }),
        std::get<0>(es::iterate(3, std::tuple{es::fill(4, 0.0), es::Index{0}}, row_by_row))};
  };
  const auto formula = [](auto i, auto j) { return es::sqrt(es::cast<double>((i + j) * (i + j))) / 2; };
  const es::Engine fused = tested_engine({});
  for (const es::Index& side : {es::Index{1'000'000}, at_run_time(1'000'000), at_run_time(4)}) {
    for (const auto& program : reads(es::generate({side, side}, formula) * 2))
      CHECK(fused.run(program).to_vector() == std::vector{3.0, 6.0, 9.0, 12.0});
  }
  for (const auto& program : reads(es::random_normal<double>({1'000'000, 1'000'000}, 1)))
    CHECK(std::abs(fused.run(es::mean(program))) < 5);
  const auto x = es::use(std::vector<double>(100'000, 3.0));
  const auto outer = es::generate({x.size(), x.size()}, [&](auto i, auto j) { return es::sqrt(x[i] * x[j]) / 3; });
  for (const auto& program : reads(outer)) CHECK(fused.run(program).to_vector() == std::vector(4, 3.0));
  CHECK(fused.stats().peak_bytes < 100'000);
}

TEST_CASE("such an array is not stored for the arrays that are made from it either") {
  const es::Engine fused = tested_engine({});
  const auto roots = es::generate(at_run_time(vast), [](auto i) { return es::sqrt(es::cast<double>(i * i)); });
  const auto v = es::use({1, 2, 3});
  const auto gives = [&](const auto& f, const std::vector<double>& wanted) {
    return fused.run(es::map(v, f)).to_vector() == wanted;
  };
  const auto doubled = roots * 2;
  CHECK(gives([&](auto x) { return doubled[x] + roots[x + 1]; }, {4, 7, 10}));
  CHECK(gives([&](auto x) { return (roots * es::cast<double>(x))[x]; }, {1, 4, 9}));
  CHECK(gives([&](auto x) { return es::replicate(roots, 4)(x, x); }, {1, 2, 3}));
  CHECK(gives([&](auto x) { return (es::drop(roots, 1) - es::take(roots, vast - 1))[x]; }, {1, 1, 1}));
  CHECK(fused.stats().peak_bytes < 100'000);
}

TEST_CASE("a small costly table is stored for many reads") {
  const auto places = es::use(random_ints(10'000, 0, 99));
  const auto looked_up = [&](const es::Index& size) {
    return es::gather(es::sin(es::cast<double>(es::iota(size))), places);
  };
  const auto launches = [&](const es::Index& size) {
    const es::Engine engine;
    CHECK(engine.run(looked_up(size))[7] == doctest::Approx(std::sin(es::run(places[7]))));
    return engine.stats().launches;
  };
  CHECK(launches(100) == 2);
  CHECK(launches(at_run_time(100)) == 2);
  CHECK(launches(at_run_time(1'000'000)) == 1);
}
