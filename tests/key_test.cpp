// Operations that bring equal keys together, against plain maps.
#include "rows.hpp"

#include <cmath>
#include <map>
#include <numeric>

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
    const auto last_odd = [](auto a, auto b) { return es::cond(b % 2 != 0, b, a); };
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

TEST_CASE("a group's floating sum is accurate, and the same on any number of threads") {
  CHECK(es::run(es::key(es::fill(1 << 25, 0), es::fill(1 << 25, 1.F), group_sum))[0] == 1 << 25);
  const auto sums = es::key(es::iota(200000) % 13, es::random_normal(200000, 1), group_sum);
  CHECK(every_configuration()[1].engine.run(sums).to_vector() == every_configuration()[2].engine.run(sums).to_vector());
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
}
