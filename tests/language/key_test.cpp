// Operations that bring equal keys together, against plain maps.
#include "support/rows.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

namespace {

/// The distinct keys in order of first appearance, and the values of each.
template <class K, class V> auto plain_groups(const std::vector<K>& keys, const std::vector<V>& values) {
  std::pair<std::vector<K>, std::vector<std::vector<V>>> result;
  std::map<K, std::size_t> places;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const auto [place, is_new] = places.try_emplace(keys[k], places.size());
    if (is_new) {
      result.first.push_back(keys[k]);
      result.second.emplace_back();
    }
    result.second[place->second].push_back(values[k]);
  }
  return result;
}

const auto group_sum = [](auto /*key*/, auto members) { return es::sum(members); };

bool sorts(const es::Report& report) { return report.text().find("sort") != std::string::npos; }

enum class On : std::uint8_t { cpu, gpu_too };

template <class X>
void expect_ungrouped(const X& program, const decltype(es::run(program).to_vector())& wanted, On on = On::cpu,
                      Here here = Here::current()) {
  expect(program, wanted, {}, here);
  INFO("line ", here.line());
  CHECK(!sorts(es::explain(program)));
  if (on == On::gpu_too) CHECK(!sorts(es::Engine({.target = es::Target::cuda}).explain(program)));
}

const auto last_odd = [](auto a, auto b) { return es::cond(b % 2 != 0, b, a); };
int plain_last_odd(int a, int b) { return b % 2 != 0 ? b : a; }

Rows cut_into_rows(const Ints& values, int count, std::ptrdiff_t width) {
  Rows rows;
  for (auto row = values.begin(); std::ssize(rows) < count; row += width) rows.emplace_back(row, row + width);
  return rows;
}

} // namespace

TEST_CASE("group gives runs of equal neighbors") {
  expect(es::group(es::use({4, 2, 2, 2, 2, 3, 3, 1})), {{4}, {2, 2, 2, 2}, {3, 3}, {1}});
  expect(es::group(es::use(Ints{})), {});
  expect(es::lengths(es::group(es::use(Rows{{1, 2}, {1, 2}, {1}, {}, {}}))), {2, 1, 2});
  expect(es::map(es::use(Rows{{1, 1, 2}, {}, {2, 2}}), [](auto r) { return es::group(r); }),
         {{{1, 1}, {2}}, {}, {{2, 2}}});
}

TEST_CASE("keys are in order of first appearance, and members in theirs") {
  for (const auto& [size, distinct] : {std::pair(0, 1), {1, 1}, {700, 9}, {5000, 3000}}) {
    const Ints keys = random_ints(size, -distinct, 0);
    const Ints values = random_ints(size, 0, 99, 2);
    const auto [wanted_keys, wanted_groups] = plain_groups(keys, values);
    const auto [found_keys, found_groups] = es::group_by(es::use(keys), es::use(values));
    expect(found_keys, wanted_keys);
    expect(found_groups, wanted_groups);
  }
  expect_error<es::ShapeError>(es::key(es::use({1, 2}), es::use({1}), group_sum), "key: the shapes [2] and [1] differ");
}

TEST_CASE("threads agree on the order of many keys") {
  for (const int distinct : {5, 100000}) {
    std::vector<std::int64_t> keys;
    for (const int key : random_ints(250000, 0, distinct)) keys.push_back(std::int64_t{key} << 40);
    const Longs wanted = plain_groups(keys, keys).first;
    on_each({every_configuration()[1], every_configuration()[2]}, [&](const es::Engine& engine) {
      const auto v = es::borrow(keys);
      CHECK(engine.run(es::unique(v)).to_vector() == wanted);
      CHECK(engine.run(es::all(es::gather(es::unique(v), es::index_of(es::unique(v), v)) == v)));
    });
  }
}

TEST_CASE_TEMPLATE("mostly distinct keys keep their order, also beside one that is very common", T, std::int32_t,
                   std::int64_t) {
  std::vector<T> keys;
  for (const int key : random_ints(300001, 0, 400000)) keys.push_back(key % 3 == 0 ? T{0} : static_cast<T>(key) * 5000);
  std::unordered_map<T, std::int64_t> numbers;
  std::vector<T> wanted;
  Longs codes;
  for (const T key : keys) {
    const auto [entry, is_new] = numbers.try_emplace(key, std::ssize(wanted));
    if (is_new) wanted.push_back(key);
    codes.push_back(entry->second);
  }
  on_each({every_configuration()[1], every_configuration()[2]}, [&](const es::Engine& engine) {
    const auto v = es::borrow(keys);
    CHECK(engine.run(es::unique(v)).to_vector() == wanted);
    CHECK(engine.run(es::index_of(es::borrow(wanted), v)).to_vector() == codes);
  });
}

TEST_CASE("many keys from a narrow range keep their order, whatever their sign and their outliers") {
  for (const auto& [low, outlier] : {std::pair(0, 7), {-9000, -9000}, {-3000, 0}, {1000, 1 << 30}}) {
    Ints keys = random_ints(140'000, low, low + 6000);
    keys.back() = outlier;
    const auto wanted = plain_groups(keys, keys);
    on_each({every_configuration()[1], every_configuration()[2]}, [&](const es::Engine& engine) {
      const auto v = es::borrow(keys);
      const auto [distinct, groups] = engine.run(es::group_by(v, v));
      CHECK(distinct.to_vector() == wanted.first);
      CHECK(groups.to_vector() == wanted.second);
    });
  }
}

TEST_CASE("a key is a scalar, a tuple, a row of any rank or a string") {
  const double nan = std::nan("");
  expect(es::key(es::use({nan, 0.0, -nan, -0.0, 1.0}), es::iota(5), group_sum), {2, 4, 4});
  using Wide = std::tuple<std::int64_t, bool, double>;
  expect(es::unique(es::use(std::vector<Wide>{{1, true, 2}, {1, false, 2}, {1, true, 2}, {1, true, 3}})),
         {{1, true, 2}, {1, false, 2}, {1, true, 3}});

  const auto cube = es::use(Ints{1, 2, 3, 4, 1, 2, 4, 3, 1, 2, 3, 4}, {3, 2, 2});
  expect(es::unique(cube), {1, 2, 3, 4, 1, 2, 4, 3}, {2, 2, 2});
  const auto weighed = [](auto key, auto members) { return es::last(es::flatten(key)) * es::sum(members); };
  expect(es::key(cube, es::use({1, 10, 100}), weighed), {404, 30});
  expect(es::key(es::Array<int>(es::use({7, 8, 7})), es::use({1, 10, 100}), weighed), {707, 80});

  const auto words =
      es::use(std::vector<std::string>{"to", "be", "or", "not", "to", "be", "", "extraordinary", "extraordinarily"});
  expect(es::key(words, es::iota(9), [](auto word, auto at) { return word.size() * 10 + at.size(); }),
         {22, 22, 21, 31, 1, 131, 151});
  expect(es::index_of(words, es::use(std::vector<std::string>{"be", "b", ""})), {1, -1, 6});
}

TEST_CASE("index_of finds first positions, in the shape of the keys") {
  expect(es::index_of(es::use({5, 3, 5}), es::use(Longs{3, 4, 5, 4}, {2, 2})), {1, -1, 0, -1}, {2, 2});
  expect(es::index_of(es::use(Ints{}), es::use({1})), {-1});
  expect(es::index_of(es::use({1.0, -0.0, std::nan("")}), es::use({-std::nan(""), 0.0})), {2, 1});
  expect(es::index_of(es::use(Ints{1, 2, 2, 1, 1, 2}, {3, 2}), es::use(Ints{2, 1, 2, 2, 1, 2}, {3, 2})), {1, -1, 0});
}

TEST_CASE("the function of a group may be anything") {
  const auto keys = es::use({7, 3, 7, 7, 3, 9});
  const auto values = es::use({5, 8, 1, 3, 2, 4});
  expect(es::key(keys, values, [](auto k, auto g) { return es::sort(g) + k; }), {{8, 10, 12}, {5, 11}, {13}});
  expect(es::key(keys, values, [](auto, auto g) { return es::argmin(g); }), {1, 1, 0});
  expect(es::key(keys, es::iota<int>({6, 2}), [](auto, auto g) { return es::sum(g, es::Axis{0}); }),
         {{10, 13}, {10, 12}, {10, 11}});
  expect(es::key(es::use({1, 2, 1}), es::use(Rows{{1}, {2, 3}, {4, 5}}), [](auto, auto g) { return es::concat(g); }),
         {{1, 4, 5}, {2, 3}});
}

TEST_CASE("a function that only folds builds no groups") {
  const Ints keys = random_ints(20000, 0, 6);
  const Ints values = random_ints(20000, -99, 99, 2);
  const auto summary = [](auto key, es::Vector<int> g) {
    const auto large = es::filter(g, [&](auto x) { return x == es::maximum(g); });
    return std::tuple{es::fold(g, key, last_odd), es::sum(es::cast<float>(g)), large.size(), es::mean(g * 0 + key)};
  };
  std::vector<std::tuple<int, float, std::int64_t, double>> wanted;
  const auto [distinct, groups] = plain_groups(keys, values);
  for (const Ints& group : groups) {
    auto& [odd, sum, largest, key] =
        wanted.emplace_back(0, 0, std::ranges::count(group, std::ranges::max(group)), distinct[wanted.size()]);
    for (const int x : group) {
      odd = x % 2 != 0 ? x : odd;
      sum += static_cast<float>(x);
    }
  }
  const auto program = es::key(es::use(keys), es::use(values), summary);
  expect(program, wanted);
  CHECK(!sorts(es::explain(program)));
  CHECK(!sorts(es::Engine({.target = es::Target::cuda}).explain(es::key(es::use(keys), es::use(values), group_sum))));
  const auto checked_keys = es::concat(es::unconcat(es::use(keys), es::use({20000})));
  CHECK(!sorts(es::explain(es::key(checked_keys, es::use(values), group_sum))));
  CHECK(sorts(es::explain(std::get<1>(es::group_by(es::use(keys), es::use(values))))));
}

TEST_CASE("folds of a group's rows build no groups") {
  for (const auto& [size, width, distinct] : {std::tuple(0, 3, 1), {5, 0, 2}, {3000, 5, 6}, {400, 17, 300}}) {
    const Ints keys = random_ints(size, 0, distinct);
    const Ints values = random_ints(std::int64_t{size} * width, -99, 99, 2);
    Rows sums;
    std::vector<std::vector<float>> means;
    Rows last_odds;
    std::vector<std::tuple<int, float, int, int, int>> wholes;
    for (const Rows& group : plain_groups(keys, cut_into_rows(values, size, width)).second) {
      Ints& sum = sums.emplace_back(width);
      Ints& odd = last_odds.emplace_back(width, 1000);
      auto& [total, floating, by_rows, by_columns, longest] = wholes.emplace_back(0, 0, 1000, 1000, 0);
      for (const Ints& row : group) {
        std::ranges::transform(sum, row, sum.begin(), std::plus{});
        std::ranges::transform(odd, row, odd.begin(), plain_last_odd);
        by_rows = std::accumulate(row.begin(), row.end(), by_rows, plain_last_odd);
        longest = std::max(longest, std::inner_product(row.begin(), row.end(), row.begin(), 0));
      }
      by_columns = std::accumulate(odd.begin(), odd.end(), 1000, plain_last_odd);
      total = std::accumulate(sum.begin(), sum.end(), 0);
      floating = static_cast<float>(total);
      means.emplace_back();
      for (const int x : sum) means.back().push_back(static_cast<float>(x) / static_cast<float>(group.size()));
    }
    const auto of_groups = [&, shape = Longs{size, width}](auto function) {
      return es::key(es::use(keys), es::use(values, {shape[0], shape[1]}),
                     [&](auto, const es::Matrix<int>& g) { return function(g); });
    };
    const es::Axis down{0};
    expect_ungrouped(of_groups([&](auto g) { return es::sum(g, down); }), sums, On::gpu_too);
    expect_ungrouped(of_groups([](auto g) { return es::map(es::rows(es::transpose(g)), es::sum); }), sums);
    expect_ungrouped(of_groups([&](auto g) { return es::mean(es::cast<float>(g), down); }), means);
    expect_ungrouped(of_groups([&](auto g) { return es::fold(g, 1000, last_odd, down); }), last_odds);
    const auto whole = [](auto g) {
      return std::tuple{es::sum(g), es::sum(es::cast<float>(g)), es::fold(g, 1000, last_odd),
                        es::fold(es::transpose(g), 1000, last_odd), es::maximum(es::sum(g * g, es::Axis{1}))};
    };
    expect_ungrouped(of_groups(whole), wholes);
  }
}

TEST_CASE("a fold of a group's rows may use an earlier one, and may be a step of a loop") {
  const auto points = es::use(std::vector<double>{0, 0, 10, 10, 2, 0, 12, 14, 4, 6}, {5, 2});
  const auto keys = es::use({7, 3, 7, 3, 7});
  const auto spread = [](auto, const es::Matrix<double>& g) {
    const auto center = es::mean(g, es::Axis{0});
    return es::sum(es::map(es::rows(g), [&](auto row) { return es::sum((row - center) * (row - center)); }));
  };
  expect_ungrouped(es::key(keys, points, spread), {32, 10});
  const auto farthest = [](auto, const es::Matrix<double>& g) {
    return es::maximum(g - es::replicate(es::mean(g, es::Axis{0}), g.extent(0)), es::Axis{0});
  };
  expect_ungrouped(es::key(keys, points, farthest), {{2, 4}, {1, 2}});
  const auto moments = [](auto, auto g) { return es::flatten(es::matmul(es::transpose(g), g)); };
  expect_ungrouped(es::key(keys, points, moments), {{20, 24, 24, 36}, {244, 268, 268, 296}});

  const auto step = [&](const es::Matrix<double>& centers) {
    const auto nearest = es::map(es::rows(points), [&](auto point) {
      return es::argmin(es::map(es::rows(centers), [&](auto center) { return es::sum(es::abs(point - center)); }));
    });
    return es::stack(es::key(nearest, points, [](auto, auto g) { return es::mean(g, es::Axis{0}); }));
  };
  expect_ungrouped(es::iterate(3, es::take(points, 2), step), {2, 2, 11, 12});
}

TEST_CASE("the operator of a group's fold may use the key, and an earlier fold") {
  const auto keys = es::use({4, 3, 4, 4, 3, 9});
  const auto last_above = [](auto least) { return [=](auto a, auto b) { return es::cond(b > least, b, a); }; };
  const auto of_members = [&](auto key, auto g) {
    return std::tuple{es::fold(g, 0, last_above(key)), es::fold(g, 0, last_above(es::minimum(g)))};
  };
  expect_ungrouped(es::key(keys, es::use({5, 8, 1, 3, 2, 4}), of_members), {{5, 3}, {8, 8}, {0, 0}});
  const auto of_rows = [&](auto key, auto g) { return es::fold(g, 0, last_above(key), es::Axis{0}); };
  expect_ungrouped(es::key(keys, es::use(Ints{5, 0, 8, 1, 1, 9, 3, 2, 2, 4, 4, 10}, {6, 2}), of_rows),
                   {{5, 9}, {8, 4}, {0, 10}});
}

TEST_CASE("a bad shape is reported with the size of its group") {
  const auto repeated = [](auto, auto g) { return es::sum(es::replicate(g, -1, es::Axis{1})); };
  expect_error<es::ShapeError>(es::key(es::use({7, 3, 7, 3}), es::iota(4), repeated), "in the shape [2, -1]");
}

TEST_CASE("positions in a group, and single members, build no groups") {
  for (const auto& [size, distinct] : {std::pair(0, 1), {1, 1}, {13000, 6}, {900, 500}}) {
    const Ints keys = random_ints(size, 0, distinct);
    const Ints values = random_ints(size, -999, 999, 2);
    std::vector<std::tuple<std::int64_t, std::int64_t, std::int64_t, int>> positions;
    std::vector<std::tuple<int, int, int>> ends;
    for (const Ints& g : plain_groups(keys, values).second) {
      std::int64_t weighed = 0;
      for (std::int64_t k = 0; const int x : g) weighed += k++ * x;
      positions.emplace_back(std::ranges::min_element(g) - g.begin(), std::ranges::max_element(g) - g.begin(), weighed,
                             g[g.size() / 2]);
      ends.emplace_back(g.front(), g.back() * 2, std::ranges::max(g) - g.front());
    }
    const auto by_position = [](auto, es::Vector<int> g) {
      return std::tuple{es::argmin(g), es::argmax(es::cast<float>(g)), es::sum(es::iota(g.size()) * g),
                        g[g.size() / 2]};
    };
    expect_ungrouped(es::key(es::use(keys), es::use(values), by_position), positions);
    const auto by_ends = [](auto, es::Vector<int> g) {
      return std::tuple{es::head(g), es::last(g * 2), es::maximum(g - es::head(g))};
    };
    expect_ungrouped(es::key(es::use(keys), es::use(values), by_ends), ends, On::gpu_too);
  }
  const auto keys = es::use({7, 3, 7, 7, 3, 9});
  const auto rows = es::use(Ints{5, 0, 8, 1, 1, 9, 3, 2, 2, 3, 4, 4}, {6, 2});
  expect_ungrouped(es::key(keys, rows, [](auto, auto g) { return es::last(es::rows(g)); }), {{3, 2}, {2, 3}, {4, 4}},
                   On::gpu_too);
  expect_ungrouped(es::key(keys, rows, [](auto, auto g) { return es::argmin(g, es::Axis{0}); }),
                   {{1, 0}, {1, 0}, {0, 0}});
  const auto heaviest = [](auto, auto g) { return es::rows(g)[es::argmax(es::sum(g, es::Axis{1}))]; };
  expect_ungrouped(es::key(keys, rows, heaviest), {{1, 9}, {8, 1}, {4, 4}});
  expect_error<es::BoundsError>(es::key(keys, es::iota(6), [](auto, auto g) { return g[1]; }), "index 1 is outside");
}

TEST_CASE("groups that are built anyway are read where they are") {
  const auto both = [](auto, auto g) { return es::sort(g)[es::argmin(g)] + es::last(g); };
  const auto program = es::key(es::use({7, 3, 7, 7, 3, 9}), es::use({5, 8, 1, 3, 2, 4}), both);
  expect(program, {6, 10, 8});
  CHECK(es::explain(program).text().find("sequential") == std::string::npos);
}

TEST_CASE("a group's floating sum is accurate, and the same on any number of threads") {
  CHECK(es::run(es::key(es::fill(1 << 25, 0), es::fill(1 << 25, 1.F), group_sum))[0] == 1 << 25);
  const auto sums = es::key(es::iota(200000) % 13, es::random_normal(200000, 1), group_sum);
  CHECK(every_configuration()[1].engine.run(sums).to_vector() == every_configuration()[2].engine.run(sums).to_vector());
  const auto means = es::key(es::iota(50000) % 13, es::random_normal({50000, 6}, 1),
                             [](auto, auto g) { return es::mean(g, es::Axis{0}); });
  CHECK(every_configuration()[1].engine.run(means).to_vector() ==
        every_configuration()[2].engine.run(means).to_vector());
}

TEST_CASE("each row has keys of its own") {
  const Rows& rows = awkward_rows()[2];
  std::vector<Rows> groups;
  Rows sums;
  for (const Ints& row : rows) {
    Ints keys;
    for (const int x : row) keys.push_back(x % 5);
    groups.push_back(plain_groups(keys, row).second);
    sums.emplace_back();
    for (const Ints& group : groups.back()) sums.back().push_back(std::accumulate(group.begin(), group.end(), 0));
  }
  expect(es::map(es::use(rows), [](auto r) { return std::get<1>(es::group_by(es::cast<std::int64_t>(r % 5), r)); }),
         groups);
  expect(es::map(es::use(rows), [](auto r) { return es::key(r % 5, r, group_sum); }), sums);
  CHECK(!sorts(es::explain(es::map(es::use(rows), [](auto r) { return es::key(r % 5, r, group_sum); }))));
  expect(es::map(es::use(rows), [](auto r) { return es::cast<int>(es::key(r % 5, es::cast<double>(r), group_sum)); }),
         sums);

  Rows picked;
  for (const Rows& own : groups) {
    picked.emplace_back();
    for (const Ints& g : own)
      picked.back().push_back(static_cast<int>(std::ranges::min_element(g) - g.begin()) + (g.front() * g.back()));
  }
  const auto pick = [](auto, auto g) { return es::cast<int>(es::argmin(g)) + es::head(g) * es::last(g); };
  expect_ungrouped(es::map(es::use(rows), [&](auto r) { return es::key(r % 5, r, pick); }), picked);
  const auto of_pairs = [](auto r) {
    const auto pairs = es::replicate(es::cast<double>(r), 2, es::Axis{1});
    return es::key(r % 5, pairs, [](auto, auto g) { return es::cast<int>(es::mean(es::sum(g, es::Axis{0}))); });
  };
  expect_ungrouped(es::map(es::use(rows), of_pairs), sums);
}
