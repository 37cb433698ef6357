// Nearest smaller values, against a plain search.
#include "support/rows.hpp"

#include <cmath>
#include <random>

namespace {

constexpr std::array searches{es::previous_smaller, es::previous_smaller_equal, es::next_smaller,
                              es::next_smaller_equal};

/// `form` is a position in `searches`.
template <class T> Longs nearest(const std::vector<T>& keys, std::size_t form) {
  Longs found(keys.size());
  std::vector<std::size_t> candidates;
  for (std::size_t step = 0; step < keys.size(); ++step) {
    const std::size_t k = form < 2 ? step : keys.size() - 1 - step;
    while (!candidates.empty() &&
           (form % 2 == 0 ? keys[candidates.back()] >= keys[k] : keys[candidates.back()] > keys[k]))
      candidates.pop_back();
    found[k] = !candidates.empty() ? static_cast<std::int64_t>(candidates.back()) : form < 2 ? -1 : std::ssize(keys);
    candidates.push_back(k);
  }
  return found;
}

template <class T> void expect_all(const std::vector<T>& keys) {
  for (std::size_t form = 0; form < searches.size(); ++form) {
    INFO("form ", form, " of ", keys.size(), " keys");
    const Longs wanted = nearest(keys, form);
    if (form % 2 == keys.size() % 2) {
      expect(searches.at(form)(es::use(keys)), wanted);
    } else {
      expect(es::cast<int>(searches.at(form)(es::use(keys))), Ints(wanted.begin(), wanted.end()));
    }
  }
}

Ints shaped(int count, const std::function<int(int)>& key) {
  Ints keys;
  for (int k = 0; k < count; ++k) keys.push_back(key(k));
  return keys;
}

} // namespace

TEST_CASE("the four searches on a small vector") {
  const auto v = es::use({3, 1, 4, 1, 5, 2, 2});
  expect(es::previous_smaller(v), {-1, -1, 1, -1, 3, 3, 3});
  expect(es::previous_smaller_equal(v), {-1, -1, 1, 1, 3, 3, 5});
  expect(es::next_smaller(v), {1, 7, 3, 7, 5, 7, 7});
  expect(es::next_smaller_equal(v), {1, 3, 3, 7, 5, 6, 7});
}

TEST_CASE("sizes around each group and block, with close and distant keys") {
  for (const int size : {0, 1, 2, 15, 16, 17, 256, 257, 4095, 4096, 4097, 70001}) expect_all(random_ints(size, -5, 30));
  expect_all(random_ints(40000, INT32_MIN, INT32_MAX));
  const Ints keys = random_ints(9001, 0, 8000);
  expect_all(keys);
  expect_all(Longs(keys.begin(), keys.end()));
}

TEST_CASE("runs of the least and the greatest key, and falls of every length") {
  expect_all(shaped(9000, [](int k) { return k / 50 % 3 == 0 ? INT32_MIN : k / 50 % 3 == 1 ? INT32_MAX : k % 7; }));
  expect_all(shaped(9000, [](int k) { return k % (1 + (k / 100)); }));
  expect_all(shaped(9000, [](int k) { return -(k % (1 + (k / 100))); }));
}

TEST_CASE("answers that lie in other blocks") {
  constexpr int size = 33000;
  expect_all(shaped(size, [](int k) { return k == 0 || k == size - 1 ? 0 : 1; }));
  expect_all(shaped(size + 1, [](int k) { return std::min(k, size - k); }));
  expect_all(shaped(size, [](int k) { return 3 * std::abs(k - (size / 2)); }));
  expect_all(shaped(size + 1, [](int k) { return k % 5000 == 17 ? -k : k % 61; }));
}

TEST_CASE("keys are searched alike in vectors of every width" * doctest::skip(tests_ranks())) {
  constexpr int size = 8300;
  for (const char* cpu : {"x86-64", "x86-64-v3", "x86-64-v4"}) {
    const es::Engine engine = engine_for_cpu(cpu, {});
    for (const Ints& keys : {random_ints(size, 0, 3), random_ints(size, INT32_MIN, INT32_MAX),
                             shaped(size, [](int k) { return k % (1 + (k / 50)); }),
                             shaped(size, [](int k) { return std::abs(k - (size / 2)) / 11; }),
                             shaped(size, [](int k) { return k / 30 % 5 == 0 ? INT32_MIN : INT32_MAX; })}) {
      for (std::size_t form = 0; form < searches.size(); ++form) {
        INFO(cpu, ", form ", form);
        const auto search = [&](const auto& values) {
          return engine.run(searches.at(form)(es::use(values))).to_vector();
        };
        CHECK(search(keys) == nearest(keys, form));
        CHECK(search(Longs(keys.begin(), keys.end())) == nearest(keys, form));
      }
    }
  }
}

TEST_CASE("keys of other types are in the order of a sort") {
  expect_all(std::vector<std::uint32_t>{5, UINT32_MAX, 0, 1U << 31U, 0, UINT32_MAX});
  expect_all(Longs{0, INT64_MAX, INT64_MIN, INT64_MIN + 1, -1, INT64_MAX, INT64_MIN});
  expect_all(std::vector<std::uint64_t>{UINT64_MAX, 0, UINT64_MAX - 1, 1, UINT64_MAX});
  expect_all(std::vector<std::int8_t>{3, -128, 127, -1, -1});
  expect_all(std::vector<std::tuple<std::int64_t, double>>{{1, 2.5}, {1, -1}, {0, 9}, {1, -1}, {2, 0}});
  expect_all(std::vector<std::string>{"pear", "pea", "", "peas", "pea", "plum"});
  expect(es::previous_smaller(es::use({1.0, std::nan(""), 2.0, 0.0, -0.0, std::nan("")})), {-1, 0, 0, -1, -1, 4});
}

TEST_CASE("each row is searched alone") {
  const std::vector<Ints> rows{{}, {0, 2, 1}, {5}, {}, random_ints(5000, 0, 9), {9, 9, -1}, {}};
  for (std::size_t form = 0; form < searches.size(); ++form) {
    std::vector<Longs> wanted;
    for (const Ints& row : rows) wanted.push_back(nearest(row, form));
    expect(es::map(es::use(rows), searches.at(form)), wanted);
  }
}

TEST_CASE("a search can depend on the operands of an operator") {
  // Both searches give 1 just where a < b, so this is a maximum.
  const auto larger = [](es::Exp<int> a, es::Exp<int> b) {
    return es::cond(es::previous_smaller(es::vector_of(b, a, b))[2] == 1 &&
                        es::next_smaller_equal(es::vector_of(b, a))[0] == 1,
                    b, a);
  };
  expect(es::scan(es::use({3, 1, 4, 4, 2, 9}), larger), {3, 3, 4, 4, 4, 9});
}

TEST_CASE("a cast to 32 bits takes no kernel of its own") {
  CHECK(es::explain(es::cast<int>(es::previous_smaller(es::use({1, 2})))).kernels() == 1);
  CHECK(es::Engine({.fuse = false}).explain(es::cast<int>(es::previous_smaller(es::use({1, 2})))).kernels() == 1);
}
