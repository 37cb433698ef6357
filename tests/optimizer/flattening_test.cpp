// Each operation inside an element function, where the inner sizes differ.
#include "support/rows.hpp"

#include <numeric>

namespace {

using Row = es::Vector<int>;

int total(const Ints& row) { return std::accumulate(row.begin(), row.end(), 0); }

} // namespace

TEST_CASE("maps see their row's variables") {
  expect_for_each_row([](Row r) { return es::reverse(r) * es::sum(r) + es::iota<int>(r.size()); },
                      [](const Ints& r) {
                        Ints out(r.rbegin(), r.rend());
                        for (int k = 0, sum = total(r); int& x : out) x = (x * sum) + k++;
                        return out;
                      });
  expect(es::generate(4, [](es::Index n) { return es::iota(n); }), {{}, {0}, {0, 1}, {0, 1, 2}});
}

TEST_CASE("folds keep their order, and apply their initial value once") {
  const auto last_odd = [](auto a, auto b) { return es::cond(b % 2 != 0, b, a); };
  expect_for_each_row(
      [&](Row r) { return es::fold(r, es::cast<int>(r.size()), last_odd) + es::fold(r, 100, std::plus{}); },
      [](const Ints& r) {
        const auto odd = std::find_if(r.rbegin(), r.rend(), [](int x) { return x % 2 != 0; });
        return (odd == r.rend() ? static_cast<int>(r.size()) : *odd) + 100 + total(r);
      });
}

TEST_CASE("scans restart at each row") {
  expect_for_each_row([](Row r) { return es::scan(r, std::plus{}) - es::exclusive_scan_right(r, 7, std::plus{}); },
                      [](const Ints& r) {
                        Ints out;
                        int before = 0;
                        for (const int all = total(r); const int x : r) {
                          before += x;
                          out.push_back(before - (all - before + 7));
                        }
                        return out;
                      });
  const auto modular = [](Row r) {
    const auto m = es::cast<int>(r.size());
    return es::exclusive_scan(es::mod(r, m), 0, [&](auto a, auto b) { return (a + b) % m; });
  };
  expect(es::map(es::use(Rows{{1, 1, 1, 1}, {}, {2, 2, 2}}), modular), {{0, 1, 2, 3}, {}, {0, 2, 1}});
}

TEST_CASE("filters and scatters stay within their row") {
  expect_for_each_row([](Row r) { return es::filter(r, [&](auto x) { return x > r[0]; }) + 1; },
                      [](const Ints& r) {
                        Ints out;
                        for (const int x : r) {
                          if (x > r[0]) out.push_back(x + 1);
                        }
                        return out;
                      });
  expect_for_each_row([](Row r) { return es::histogram(es::mod(r, r.size() / 4 + 1), r.size() / 4 + 1); },
                      [](const Ints& r) {
                        Longs counts((r.size() / 4) + 1);
                        const auto bins = std::ssize(counts);
                        for (const int x : r) ++counts[static_cast<std::size_t>(((x % bins) + bins) % bins)];
                        return counts;
                      });
  const auto vv = es::use(Rows{{1, 0}, {2, 0, 3}});
  expect_error<es::BoundsError>(es::map(vv, [](Row r) { return es::gather(r, r); }),
                                "index 3 is outside an array of 3");
  expect_error<es::BoundsError>(es::map(vv, [](Row r) { return es::update(r, 2, 0); }),
                                "index 2 is outside an array of 2");
  expect_error<es::ShapeError>(es::zip_with(vv, es::reverse(vv), std::plus{}), "the shapes [2] and [3] differ");
}

TEST_CASE("a side of cond that a row does not choose neither fails nor works") {
  expect_for_each_row(
      [](Row r) { return es::cond(r.size() > 0 && es::maximum(r) % 2 == 0, es::scan(r, es::max), es::take(r, 2)); },
      [](Ints r) {
        if (r.empty() || std::ranges::max(r) % 2 != 0) {
          r.resize(std::min<std::size_t>(r.size(), 2));
        } else {
          std::partial_sum(r.begin(), r.end(), r.begin(), std::ranges::max);
        }
        return r;
      });
  const auto sizes = es::use(Longs{3, std::int64_t{1} << 60, 4});
  expect(es::map(sizes, [](es::Index n) { return es::cond(n < 9, es::last(es::scan(es::iota(n), std::plus{})), -1); }),
         {3, -1, 6});
  expect(es::map(sizes, [](es::Index n) { return es::cond(n < 9, es::sum(es::iota(n)), -1); }), {3, -1, 6});
}

TEST_CASE("too many elements in all are an error") {
  const auto sums = es::map(es::use(Longs(9, std::int64_t{1} << 61)), [](es::Index n) { return es::sum(es::iota(n)); });
  on_each(compiled_configurations(),
          [&](const es::Engine& engine) { CHECK_THROWS_AS(engine.run(sums), es::ShapeError); });
}

TEST_CASE("each row's loop takes its own number of steps, and may change its length") {
  const auto shrink = [](Row first) {
    return es::while_loop(
        first, [](Row r) { return es::sum(r) > 30; },
        [](Row r) { return es::filter(r, [](auto x) { return x % 3 != 0; }) / 2; });
  };
  expect_for_each_row(shrink, [](Ints r) {
    while (total(r) > 30) {
      std::erase_if(r, [](int x) { return x % 3 == 0; });
      for (int& x : r) x /= 2;
    }
    return r;
  });
  const auto doubling = [](es::Index n) {
    return es::iterate(n, es::fill(1, n), [](auto r) { return es::concat(r, r + 1); });
  };
  expect(es::generate(3, doubling), {{0}, {1, 2}, {2, 3, 3, 4}});
}

TEST_CASE("arrays that start at one size and change it stay apart when some elements skip their loop") {
  const auto unless_even = [](const auto& function) {
    return es::map(es::use(Ints{2, 1, 4, 6, 3, 5}),
                   [&](const es::Exp<int>& x) { return es::cond(x % 2 != 0, function(x), -1); });
  };
  const auto doubled = [](Row now) { return es::concat(now, now); };
  const auto shorter = [](Row now) { return es::drop(now, 1) * 10; };
  const auto restarted = [](Row now) { return es::fill(2, es::sum(now) + 1); };
  const auto total_after = [&](const auto& step) {
    return unless_even([&](const es::Exp<int>& x) { return es::sum(es::iterate(2, es::fill(3, x), step)); });
  };
  expect(total_after(doubled), {-1, 12, -1, -1, 36, 60});
  expect(total_after(shorter), {-1, 100, -1, -1, 300, 500});
  expect(total_after(restarted), {-1, 18, -1, -1, 42, 66});
  const auto tripled = [](const es::Array<int, 3>& grid) {
    return es::stencil(grid, es::boundary::clamp, [](auto at) { return at(-3, 0, 0) + at(0, 0, -1) + at(1, 0, 0); });
  };
  const auto cube = [](const es::Exp<int>& x) { return es::fill({1, 1, 1}, x); };
  expect(unless_even([&](const es::Exp<int>& x) { return es::sum(es::iterate(3, cube(x), tripled)); }),
         {-1, 27, -1, -1, 81, 135});
}

TEST_CASE("a loop with a stack of its own runs inside one kernel") {
  // Leaves the elements that are greater than all after them.
  const auto peaks = [](Row r) {
    const auto step = [&](auto state) {
      const auto [stack, height, k] = state;
      const auto pops = height > 0 && stack[height - 1] <= r[k];
      return es::cond(pops, std::tuple{stack, height - 1, k},
                      std::tuple{es::update(stack, height, r[k]), height + 1, k + 1});
    };
    const auto [stack, height, k] = es::while_loop(
        std::tuple{es::fill(r.size(), 0), es::Index{0}, es::Index{0}},
        [&](auto state) { return std::get<2>(state) < r.size(); }, step);
    return es::take(stack, height);
  };
  expect_for_each_row(peaks, [](const Ints& r) {
    Ints stack;
    for (const int x : r) {
      while (!stack.empty() && stack.back() <= x) stack.pop_back();
      stack.push_back(x);
    }
    return stack;
  });
  const std::string plan = es::explain(es::map(es::use(awkward_rows()[2]), peaks)).text();
  CHECK(plan.find("one element at a time over [19]") != std::string::npos);
  CHECK(plan.find("loop:") == std::string::npos);
}

TEST_CASE("a million empty rows, and one row that holds everything" * doctest::test_suite("large")) {
  Longs offsets(1000001);
  std::fill(offsets.begin() + 500001, offsets.end(), 100000);
  const auto vv = es::from_offsets(es::fill(100000, 1), es::borrow(offsets));
  on_each([&](const es::Engine& engine) {
    const auto [sums, scans] =
        engine.run(es::map(vv, es::sum), es::map(vv, [](Row r) { return es::scan(r, std::plus{}); }));
    CHECK(sums[500000] == 100000);
    CHECK(std::ranges::count(sums, 0) == 999999);
    CHECK(scans[500000][99999] == 100000);
    CHECK(std::ranges::equal(scans.offsets(), offsets));
  });
}

TEST_CASE("a row's floating sum is blocked, and the same on any number of threads") {
  const auto ones = es::from_offsets(es::fill((1 << 25) + 3, 1.F), es::use({0, 3, (1 << 25) + 3}));
  CHECK(es::run(es::map(ones, es::sum)).to_vector() == std::vector<float>{3, 1 << 25});
  const auto sums =
      es::map(es::from_offsets(es::random_normal<float>(300000, 1), es::use({0, 7, 100, 290000, 300000})), es::sum);
  CHECK(every_configuration()[1].engine.run(sums).to_vector() == every_configuration()[2].engine.run(sums).to_vector());
}

TEST_CASE("sparse matrix times vector is one kernel without temporaries") {
  const auto x = es::use(std::vector{1.0, 10.0, 100.0});
  const auto columns = es::use({0, 2, 1, 1, 2});
  const auto values = es::use(std::vector{1.0, 2.0, 3.0, 4.0, 5.0});
  const auto offsets = es::use({0, 2, 2, 3, 5});
  const auto zipped = es::map(es::from_offsets(es::zip(columns, values), offsets), [&](auto row) {
    const auto [at, entries] = es::unzip(row);
    return es::sum(entries * es::gather(x, at));
  });
  const auto apart = es::zip_with(es::from_offsets(columns, offsets), es::from_offsets(values, offsets),
                                  [&](auto at, auto entries) { return es::sum(entries * es::gather(x, at)); });
  for (const es::Vector<double>& product : {zipped, apart}) {
    expect(product, {201, 0, 30, 540});
    CHECK(es::explain(product).kernels() == 1);
    CHECK(es::explain(product).temporaries() == 0);
  }
  CHECK(es::explain(zipped).text().find("fold over [4 rows of ? in all]") != std::string::npos);
  CHECK(es::explain(zipped).text().find("work O(n + rows), depth O(log n)") != std::string::npos);
}

TEST_CASE("work fuses across the flattened form") {
  const auto vv = es::use(awkward_rows()[2]);
  const auto squares = es::map(vv, [](Row r) { return r * r; });
  const auto positive = es::map(squares, [](Row r) { return es::filter(r - 9, [](auto x) { return x > 0; }); });
  CHECK(es::explain(squares).kernels() == 1);
  CHECK(es::explain(es::sum(es::concat(squares))).kernels() == 1);
  CHECK(es::explain(es::map(positive, es::sum)).kernels() == 1);
  CHECK(es::explain(es::map(squares, [](Row r) { return es::scan(r, std::plus{}) * 2; })).kernels() == 1);
  CHECK(es::explain(es::map(vv, [](Row r) { return es::sum(r) + es::maximum(r); })).kernels() == 1);
}

TEST_CASE("outer arrays and repeated rows are never copied") {
  const es::Engine engine;
  const Ints table(10000, 1);
  const auto prefix_sums =
      es::generate(10000, [&](es::Index n) { return es::sum(es::take(es::borrow(table), n + 1)); });
  CHECK(engine.run(es::last(es::materialize(prefix_sums))) == 10000);
  const auto repeated = es::gather(es::use(Rows{table, {}}), es::iota(10000) % 2);
  CHECK(engine.run(es::sum(es::map(repeated, es::sum))) == 50000000);
  CHECK(engine.stats().peak_bytes < 1 << 20);
}

TEST_CASE("inner arrays that would multiply to more than the data are never stored for all elements") {
  const auto others = es::use(random_ints(4000, 0, 1000000));
  const Ints places = es::run(es::sort(others)).to_vector();
  const auto nearest = [&](const es::Exp<int>& x) {
    const Row distances = es::sort(es::abs(others - x));
    return std::tuple{distances[1], es::last(es::scan(distances, es::max))};
  };
  const es::Engine engine;
  const auto found = engine.run(es::map(es::concat(es::borrow(places), es::borrow(places)), nearest));
  CHECK(engine.stats().peak_bytes < sizeof(int) * 8000 * 4000 / 2);
  for (const std::size_t k : {1, 1047, 1048, 1049, 3998}) {
    const std::tuple wanted{std::min(places[k] - places[k - 1], places[k + 1] - places[k]),
                            std::max(places[k] - places.front(), places.back() - places[k])};
    CHECK(found[static_cast<std::int64_t>(k)] == wanted);
    CHECK(found[static_cast<std::int64_t>(k) + 4000] == wanted);
  }
}

TEST_CASE("an array from outside is not copied for an element that only looks at it") {
  constexpr std::int64_t n = 20000;
  const auto x = es::use(es::run(es::iota<int>(n)));
  const auto vv = es::unconcat(x, es::fill(n / 2, 2));
  const es::Engine engine;
  const auto total_of = [&](const auto& array) { return engine.run(es::sum(es::cast<std::int64_t>(array))); };
  const std::int64_t sum = n * (n - 1) / 2;
  CHECK(total_of(es::concat(es::map(vv, [&](Row r) { return es::index_of(es::reverse(x), r); }))) == sum);
  CHECK(total_of(es::map(x, [&](auto i) { return es::cond(i < n / 2, x, es::reverse(x))[i]; })) == n / 2 * (n / 2 - 1));
  CHECK(total_of(es::map(vv, [&](Row r) { return es::concat(x, r)[r[0]]; })) == n / 2 * (n / 2 - 1));
  CHECK(total_of(es::map(x, [&](auto i) { return es::update(x, i, 0)[n - 1 - i]; })) == sum);
  const auto follow = [](auto state) { return std::tuple{std::get<0>(state), std::get<0>(state)[std::get<1>(state)]}; };
  CHECK(total_of(es::map(x, [&](auto i) { return std::get<1>(es::iterate(2, std::tuple{x, i}, follow)); })) == sum);
  CHECK(total_of(es::map(x, [&](auto i) { return es::cond(i == 5, es::sort(i - x)[n - 3], 0); })) == 3);
  CHECK(engine.stats().peak_bytes < 400 * n);
}

TEST_CASE("a loop in a function only seems to depend on the element") {
  const auto outer = es::use(Ints{1, 2, 3});
  const auto for_each_element = [&](const auto& function) {
    return es::map(es::use(Ints{5, 6}), [&](const es::Exp<int>& x) { return x + function(outer + (x - x)); });
  };
  const auto mixed = [](Row now) { return now + es::reverse(now); };
  const auto scanned = [](Row now) { return es::drop(es::scan(now, std::plus{}), 1); };
  expect(for_each_element([&](Row r) { return es::sum(es::iterate(2, r, mixed)); }), {29, 30});
  expect(for_each_element([&](Row r) { return es::sum(es::iterate(2, r, scanned)); }), {14, 15});
  const auto twice_mixed = [&](Row now) { return es::iterate(2, now, mixed); };
  expect(for_each_element([&](Row r) { return es::sum(es::iterate(2, r, twice_mixed)); }), {101, 102});
  const auto last_of_scan = [&](const es::Exp<int>& k) { return es::last(es::scan(outer * k, std::plus{})); };
  expect(for_each_element([&](Row r) { return es::iterate(2, r[0], last_of_scan); }), {41, 42});
  const auto total = [&](const es::Exp<int>& k) { return es::sum(outer * k); };
  expect(for_each_element([&](Row r) { return es::iterate(2, r[0], total); }), {41, 42});
  const auto shorter = [](Row now) { return es::drop(now, 1) + now[2]; };
  expect_error<es::BoundsError>(for_each_element([&](Row r) { return es::sum(es::iterate(2, r, shorter)); }),
                                "index 2");
}

TEST_CASE("a row's loop scatters into its own array within one kernel") {
  const auto reversed = [](Row first) {
    const auto swap = [](auto state) {
      const auto [r, k] = state;
      const es::Index other = r.size() - 1 - k;
      const Row swapped = es::scatter(r, es::vector_of(k, other), es::vector_of(r[other], r[k]));
      return std::tuple{es::scatter(swapped, es::fill(2, k), 1, std::plus{}), k + 1};
    };
    return std::get<0>(es::iterate(first.size() / 2, std::tuple{first, es::Index{0}}, swap));
  };
  expect_for_each_row(reversed, [](const Ints& r) {
    Ints out(r.rbegin(), r.rend());
    for (std::size_t k = 0; k < out.size() / 2; ++k) out[k] += 2;
    return out;
  });
  CHECK(es::explain(es::map(es::use(awkward_rows()[2]), reversed)).text().find("loop:") == std::string::npos);
}
