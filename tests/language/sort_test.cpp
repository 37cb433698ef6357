// Sorts, against the stable sort of std::list.
#include "support/rows.hpp"

#include <cmath>
#include <list>
#include <numeric>
#include <random>

namespace {

template <class T, class Key = std::identity> std::vector<T> sorted(const std::vector<T>& values, Key key = {}) {
  std::list<T> list(values.begin(), values.end());
  list.sort([&](const T& a, const T& b) { return key(a) < key(b); });
  return {list.begin(), list.end()};
}

template <class T> Longs order_of(const std::vector<T>& keys) {
  Longs positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  return sorted(positions, [&](std::int64_t k) { return keys[static_cast<std::size_t>(k)]; });
}

/// Keys of every magnitude, so that buckets differ widely in size.
template <class T> std::vector<T> skewed(std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<T> values(count);
  for (T& value : values) {
    const auto bits = static_cast<T>(random());
    value = static_cast<T>(bits >> (random() % (8 * sizeof(T))));
  }
  return values;
}

} // namespace

TEST_CASE_TEMPLATE("integers are sorted", T, std::int8_t, std::uint16_t, std::int32_t, std::uint64_t) {
  for (const std::size_t size : {0, 1, 25, 2049}) {
    const std::vector<T> values = skewed<T>(size);
    expect(es::sort(es::use(values)), sorted(values));
  }
}

TEST_CASE_TEMPLATE("long vectors are sorted stably", T, std::int32_t, std::int64_t) {
  const std::vector<T> values = skewed<T>(200000);
  const auto v = es::borrow(values);
  const Longs order = order_of(values);
  const std::vector<T> wanted = sorted(values);
  on_each({every_configuration()[1], every_configuration()[2]}, [&](const es::Engine& engine) {
    CHECK(engine.run(es::grade(v)).to_vector() == order);
    CHECK(std::ranges::equal(engine.run(es::sort(v)), wanted));
  });
}

TEST_CASE("many thread blocks sort stably") {
  const Ints keys = random_ints(270000, 0, 255);
  const Longs order = order_of(keys);
  on_each({every_configuration()[3], every_configuration().back()}, [&](const es::Engine& engine) {
    CHECK(engine.run(es::grade(es::cast<std::uint8_t>(es::borrow(keys)))).to_vector() == order);
  });
}

TEST_CASE("NaN comes last, and the zeros keep their order") {
  const double nan = std::nan("");
  const std::vector<double> values{nan, 0.0, -HUGE_VAL, -0.0, 2, -nan, -1e-310, HUGE_VAL, 0.0};
  expect(es::grade(es::use(values)), {2, 6, 1, 3, 8, 4, 7, 0, 5});
  expect(es::signbit(es::sort(es::use({0.F, -1.F, -0.F, 0.F}))), {true, false, true, false});
  expect(es::sort(es::use({true, false, true})), {false, true, true});
}

TEST_CASE_TEMPLATE("equal floating keys keep their order and their bits, in vectors and in rows", T, float, double) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Limits = std::numeric_limits<T>;
  const T other_nan = std::bit_cast<T>(std::bit_cast<Word>(Limits::quiet_NaN()) + 5);
  const std::array<T, 12> kinds{0,
                                -T{0},
                                Limits::quiet_NaN(),
                                -Limits::quiet_NaN(),
                                other_nan,
                                -other_nan,
                                Limits::infinity(),
                                -Limits::infinity(),
                                Limits::denorm_min(),
                                -Limits::denorm_min(),
                                Limits::max(),
                                Limits::lowest()};
  const auto bits_of = [](const es::Vector<T>& v) { return es::bit_cast<Word>(es::sort(v)); };
  std::vector<std::vector<T>> rows;
  std::vector<std::vector<Word>> wanted;
  for (const int length : {9, 200, 0, 70000}) {
    std::vector<T>& row = rows.emplace_back();
    for (const int x : random_ints(length, -12, 12))
      row.push_back(x < 0 ? kinds.at(static_cast<std::size_t>(-x - 1)) : static_cast<T>(x - 6) / 4);
    wanted.emplace_back();
    for (const T x : sorted(row, [](T key) { return std::pair(std::isnan(key), std::isnan(key) ? 0 : key); }))
      wanted.back().push_back(std::bit_cast<Word>(x));
    expect(bits_of(es::use(row)), wanted.back());
  }
  expect(es::map(es::use(rows), bits_of), wanted);
}

TEST_CASE("tuples are in dictionary order, and payloads follow their keys") {
  using Record = std::tuple<std::int8_t, double, int>;
  std::vector<Record> records;
  for (const int x : random_ints(700, -500, 500)) records.emplace_back(x % 3, x % 7 * 0.5, x);
  const auto v = es::use(records);
  expect(es::sort(v), sorted(records));
  expect(es::sort_by(v, [](auto r) { return std::tuple{es::get<1>(r), es::get<0>(r)}; }),
         sorted(records, [](const Record& r) { return std::tuple{std::get<1>(r), std::get<0>(r)}; }));
  expect(es::sort_by(es::use({-3, 2, 3, -1, -2}), es::abs), {-1, 2, -2, -3, 3});
}

TEST_CASE("each row is sorted on its own") {
  expect_for_each_row(es::sort, [](const Ints& r) { return sorted(r); });
  const Rows& rows = awkward_rows()[2];
  std::vector<Longs> orders;
  for (const Ints& row : rows) orders.push_back(order_of(row));
  expect(es::map(es::use(rows), es::grade), orders);
  expect(es::stack(es::map(es::rows(es::use(Ints{3, 1, 2, 9, 8, 7}, {2, 3})), [](auto r) { return es::sort(r); })),
         {1, 2, 3, 7, 8, 9});

  const Rows long_rows = rows_of_lengths({70000, 3, 0, 66000, 40000});
  Rows wanted;
  for (const Ints& row : long_rows) wanted.push_back(sorted(row, [](int x) { return x % 5; }));
  const auto by_remainder = [](auto r) { return es::sort_by(r, [](auto x) { return x % 5; }); };
  CHECK(every_configuration()[2].engine.run(es::map(es::use(long_rows), by_remainder)).to_vector() == wanted);
}

TEST_CASE("rows are sorted as words are") {
  const std::string long_word(70, 'a');
  const std::vector<std::string> words{"pear", long_word + "b", "",     "pea",  std::string("pea\0", 4),
                                       "\xff", long_word,       "pear", "apple"};
  expect(es::grade(es::use(words)), {2, 6, 1, 8, 3, 4, 0, 7, 5});
  const Rows rows{{2, -1}, {-5, 0, 0}, {2}, {}, {-5, 0, -1}};
  expect(es::sort(es::use(rows)), sorted(rows));
  expect(es::sort_by(es::use(rows), es::sum), {{-5, 0, -1}, {-5, 0, 0}, {}, {2, -1}, {2}});
}

TEST_CASE("an operator may sort") {
  const auto larger = [](auto a, auto b) { return es::unique(es::sort(es::vector_of(-a, -b, -a)))[0] * -1; };
  expect(es::fold(es::use({3, 9, 4}), larger), 9);
}

TEST_CASE("narrow elements follow their keys") {
  const std::vector<std::int8_t> values{-7, 3, 100, -128};
  expect(es::sort_by(es::use(values), [](auto x) { return -es::cast<int>(x); }), {100, 3, -7, -128});
}

TEST_CASE("a long sort of 16-bit keys counts them" * doctest::test_suite("large")) {
  const Ints numbers = random_ints(270'000, -32768, 32767, 5);
  std::vector<std::int16_t> keys(numbers.begin(), numbers.end());
  const auto sorted = es::sort(es::use(keys));
  std::ranges::sort(keys);
  expect(sorted, keys);
}
