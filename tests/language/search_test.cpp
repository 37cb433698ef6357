// Choosing and searching, beside the standard library.
#include "support/rows.hpp"

#include <cmath>
#include <map>
#include <numeric>

namespace {
namespace searches {

template <class T, class Less = std::less<>>
std::vector<T> first_sorted(std::vector<T> v, std::size_t k, Less less = {}) {
  std::ranges::sort(v, less);
  v.resize(std::min(k, v.size()));
  return v;
}

/// The positions of `keys`, from the largest key down, and in their own order among equal keys.
Longs falling_positions(const Ints& keys) {
  Longs order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t k) { return std::pair{-keys[static_cast<std::size_t>(k)], k}; });
  return order;
}

/// One formula for C++ and for Espalier.
template <class T> T wave(const T& x) {
  using std::abs, std::sqrt, std::floor, std::pow;
  return floor(sqrt(abs(x))) + pow(x, T(2));
}

TEST_CASE("the smallest and the largest elements are those that a sort puts first") {
  const Ints noise = random_ints(70'000, -1'000'000, 1'000'000);
  Ints rising(noise.size());
  std::iota(rising.begin(), rising.end(), 0);
  for (const Ints& values : {Ints{}, Ints{3, 1, 2}, noise, rising, random_ints(70'000, 0, 1)}) {
    for (const std::size_t k : {0, 5, 3000}) {
      const auto count = static_cast<std::int64_t>(k);
      expect(es::smallest(es::use(values), count), first_sorted(values, k));
      expect(es::largest(es::use(values), count), first_sorted(values, k, std::greater{}));
    }
  }
  expect_for_each_row([](const es::Vector<int>& row) { return es::largest(row, 3); },
                      [](const Ints& row) { return first_sorted(row, 3, std::greater{}); });
}

TEST_CASE("the start of a sort keeps equal keys in order, and sorts only some of the elements") {
  const Ints keys = random_ints(200'000, 0, 5000);
  const auto v = es::use(keys);
  Longs wanted = falling_positions(keys);
  wanted.resize(100);
  expect(es::take(es::grade(v, es::descending), 100), wanted);
  expect(es::take(es::sort_by(es::iota(v.size()), [&](auto k) { return -v[k]; }), 100), wanted);
  const es::Engine engine;
  CHECK(engine.run(es::take(es::reverse(es::sort(v)), 100)).to_vector() == first_sorted(keys, 100, std::greater{}));
  CHECK(engine.stats().peak_bytes < 3 * sizeof(int) * keys.size() / 2);
}

TEST_CASE("the start of a reversed sort has equal keys in reverse order, whatever their type") {
  const Ints keys = random_ints(30'000, 0, 700);
  Longs wanted(keys.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  std::ranges::sort(wanted, std::greater{},
                    [&](std::int64_t k) { return std::pair{keys[static_cast<std::size_t>(k)], k}; });
  wanted.resize(100);
  const auto v = es::use(keys);
  const auto check = [&](const auto& by) { expect(es::take(es::reverse(es::grade(by)), 100), wanted); };
  check(es::cast<double>(v) - 350);
  check(es::zip(v / 26, es::cast<float>(v % 26)));
  check(es::map(v, [](auto x) { return es::concat(es::fill(1, x / 3), es::fill(x % 3, 0)); }));
}

TEST_CASE("a descending sort is stable, and right for unsigned keys, tuples and rows") {
  const Ints keys = random_ints(3000, -20, 20);
  expect(es::grade(es::use(keys), es::descending), falling_positions(keys));
  expect(es::sort(es::use({0U, 4'000'000'000U, 7U}), es::descending), {4'000'000'000U, 7U, 0U});
  expect(es::sort(es::use({0, INT_MIN, INT_MAX}), es::descending), {INT_MAX, 0, INT_MIN});
  expect(es::grade(es::zip(es::use({1, 2, 1, 1}), es::use({5., 0., 6., 5.})), es::descending), {1, 2, 0, 3});
  expect(es::grade(es::use(Rows{{1}, {1, 0}, {}, {2}, {1}}), es::descending), {3, 1, 0, 4, 2});
  expect(es::grade(es::use({1., std::nan(""), 2.}), es::descending), {1, 2, 0});
}

TEST_CASE("min_by and max_by give the first best element") {
  const auto v = es::use({14, 27, 31, 11, 7});
  const auto last_digit = [](auto x) { return x % 10; };
  expect(es::min_by(v, last_digit), 31);
  expect(es::max_by(v, last_digit), 27);
  expect(es::max_by(es::use(Rows{{1}, {2, 3}, {4, 5}}), [](auto row) { return row.size(); }), {2, 3});
  expect_error<es::ShapeError>(es::min_by(es::take(v, 0), last_digit), "min_by");
}

TEST_CASE("find gives the first true position") {
  for (const std::int64_t at : {0, 9, 8192, 139'999}) expect(es::find(es::iota(140'000) >= at), at);
  expect(es::find(es::iota(140'000) < 0), -1);
  expect_for_each_row([](const es::Vector<int>& row) { return es::find(row > 37); },
                      [](const Ints& row) -> std::int64_t {
                        const auto hit = std::ranges::find_if(row, [](int x) { return x > 37; });
                        return hit == row.end() ? -1 : hit - row.begin();
                      });
}

// Each of these would take hours if it went on to the end.
TEST_CASE("find, any and all stop early") {
  const auto is_hit = es::iota(std::int64_t{1} << 46) % 100'003 == 100'000;
  for (const int threads : {1, 3}) {
    const es::Engine engine({.threads = threads});
    CHECK(engine.run(es::find(is_hit)) == 100'000);
    CHECK(engine.run(es::any(is_hit)));
    CHECK_FALSE(engine.run(es::all(!is_hit)));
  }
}

TEST_CASE("bounds are those of the standard library") {
  const Ints sought = random_ints(300, -3, 53, 2);
  for (const std::int64_t size : {0, 1, 2, 7, 64, 1000}) {
    const Ints sorted = first_sorted(random_ints(size, 0, 50), 1000);
    Longs lower;
    Longs upper;
    for (const int x : sought) {
      lower.push_back(std::ranges::lower_bound(sorted, x) - sorted.begin());
      upper.push_back(std::ranges::upper_bound(sorted, x) - sorted.begin());
    }
    expect(es::lower_bound(es::use(sorted), es::use(sought)), lower);
    expect(es::upper_bound(es::use(sorted), es::use(sought)), upper);
    expect(es::lower_bound(es::use(sorted), sought[0]), lower[0]);
  }
}

TEST_CASE("combinations come in dictionary order") {
  using Triple = std::tuple<int, int, int>;
  expect(es::combinations<3>(es::use({4, 3, 2, 1})), {Triple{4, 3, 2}, {4, 3, 1}, {4, 2, 1}, {3, 2, 1}});
  expect(es::combinations<3>(es::use({4, 3})).size(), 0);
  expect(es::combinations<4>(es::iota(20)).size(), 4845);
}

TEST_CASE("a fold of combinations stores none") {
  constexpr std::int64_t n = 4000;
  const es::Engine engine;
  const auto gaps = es::map(es::combinations<2>(es::iota(n)), [](auto p) { return es::get<1>(p) - es::get<0>(p); });
  CHECK(engine.run(es::sum(gaps)) == (n - 1) * n * (n + 1) / 6);
  CHECK(engine.stats().peak_bytes < n * 100);
}

TEST_CASE("all suffixes of a text are sorted and grouped in linear memory" * doctest::test_suite("large")) {
  std::string text;
  for (const int letter : random_ints(20'000, 0, 2)) text += static_cast<char>('a' + letter);
  text += text.substr(0, 300);
  Longs wanted(text.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  std::ranges::sort(wanted, {},
                    [&](std::int64_t k) { return std::string_view(text).substr(static_cast<std::size_t>(k)); });
  const auto bytes = es::use(text);
  const auto suffixes = es::generate(bytes.size(), [&](const es::Index& k) { return es::drop(bytes, k); });
  const es::Engine engine;
  CHECK(engine.run(es::grade(suffixes)).to_vector() == wanted);
  CHECK(engine.run(es::unique(suffixes).size()) == std::ssize(text));
  CHECK(engine.stats().peak_bytes < 400 * text.size());
}

TEST_CASE("strings that differ only in length or far from their start are different keys") {
  std::vector<std::string> words;
  for (const int k : random_ints(3000, 0, 299))
    words.push_back(std::string(static_cast<std::size_t>(k % 30), '\0') + std::string(k / 30 % 2, 'a') +
                    std::string(static_cast<std::size_t>(k / 60), 'b'));
  std::map<std::string, std::size_t> places;
  Longs wanted;
  for (const std::string& word : words) {
    if (places.try_emplace(word, wanted.size()).second) wanted.push_back(0);
    ++wanted[places[word]];
  }
  expect(es::key(es::use(words), es::use(words), [](auto, auto same) { return same.size(); }), wanted);
}

TEST_CASE("rows of numbers are exact keys, whether or not they fit in two words") {
  const auto check = []<class T>(T one) {
    std::vector<std::vector<T>> rows;
    for (std::size_t length = 0; length < 19; ++length) {
      for (std::size_t place = 0; place <= length; ++place) {
        rows.emplace_back(length);
        if (place < length) rows.back()[place] = one;
      }
    }
    const auto nested = es::use(rows);
    expect(es::unique(es::concat(nested, es::reverse(nested))), rows);
  };
  check(std::uint8_t{128});
  check(INT_MIN);
  check(-0.5);
  expect(es::unique(es::use(std::vector<std::vector<float>>{{0.F, NAN}, {-0.F, -NAN}})).size(), 1);
}

// These would collide under a hash whose weight for a position is often twice that for half of the position.
TEST_CASE("strings that are nearly equal are told apart in one round") {
  constexpr std::size_t pairs = 200;
  std::vector<std::string> words(2 * pairs, std::string(2 * pairs, 'a'));
  for (std::size_t k = 0; k < pairs; ++k) {
    words[2 * k][k] = 'c';
    words[(2 * k) + 1][(2 * k) + 1] = 'b';
  }
  const auto launches_for = [](const std::vector<std::string>& keys) {
    const es::Engine engine;
    CHECK(engine.run(es::unique(es::use(keys)).size()) == std::ssize(keys));
    return engine.stats().launches;
  };
  CHECK(launches_for(words) == launches_for({words[0]}));
}

TEST_CASE("one template of math serves C++ and Espalier") {
  expect(wave(es::Exp<double>(-10)), 103);
  CHECK(wave(-10.) == 103);
  const auto limited = []<class T>(const T& x, const T& low, const T& high) -> T {
    using std::clamp, std::max, std::min;
    return clamp(x, low, high) + max(x, low) + min(x, high);
  };
  CHECK(limited(9, 1, 5) == 19);
  expect(limited(es::Exp<int>(9), es::Exp<int>(1), es::Exp<int>(5)), 19);
  expect(limited(es::use({9, 0}), es::use({1, 1}), es::use({5, 5})), {19, 2});
}

} // namespace searches
} // namespace
