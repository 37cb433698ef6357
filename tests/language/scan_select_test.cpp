// Scans and filters, which both carry a prefix from block to block.
#include "support/configurations.hpp"

#include <algorithm>
#include <numeric>

namespace {

constexpr auto last_nonzero = [](auto earlier, auto later) { return es::cond(later != 0, later, earlier); };
constexpr auto is_odd = [](auto x) { return x % 2 != 0; };

} // namespace

TEST_CASE("scans agree with the standard algorithms") {
  for (const std::int64_t size : awkward_sizes()) {
    const Ints values = random_ints(size, -2, 2);
    const auto v = es::borrow(values);
    Ints wanted(values.size());
    std::inclusive_scan(values.begin(), values.end(), wanted.begin());
    expect(es::scan(v, std::plus{}), wanted);
    std::exclusive_scan(values.begin(), values.end(), wanted.begin(), 9, [](int a, int b) { return b != 0 ? b : a; });
    expect(es::exclusive_scan(v, 9, last_nonzero), wanted);
    std::exclusive_scan(values.rbegin(), values.rend(), wanted.rbegin(), 7);
    expect(es::exclusive_scan_right(v, 7, std::plus{}), wanted);
  }
}

TEST_CASE("a scan from the right keeps its operands in array order") {
  expect(es::scan_right(es::use({1, 0, 2, 0}), last_nonzero), {2, 2, 2, 0});
  expect(es::exclusive_scan_right(es::use({1, 0, 2, 0}), 5, [](auto a, auto) { return a; }), {0, 2, 0, 5});
}

TEST_CASE("scans along either axis of a matrix") {
  for (const auto& [height, width] : std::vector<std::pair<std::size_t, std::size_t>>{
           {0, 3}, {3, 0}, {2, 3}, {40, 20}, {3, 9000}, {9000, 3}, {100, 300}}) {
    const Ints values = random_ints(static_cast<std::int64_t>(height * width), -9, 9);
    Ints along_rows = values;
    Ints up_columns(values.size(), 1);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (k % width > 0) along_rows[k] += along_rows[k - 1];
      if (const std::size_t back = values.size() - 1 - k; k >= width)
        up_columns[back] = up_columns[back + width] + values[back + width];
    }
    const auto m = es::borrow(values, {height, width});
    expect(es::scan(m, std::plus{}), along_rows);
    expect(es::exclusive_scan_right(m, 1, std::plus{}, es::Axis{0}), up_columns);
  }
}

TEST_CASE_TEMPLATE("filter agrees with copy_if", T, std::int8_t, std::int32_t, std::int64_t) {
  for (const std::int64_t size : awkward_sizes()) {
    const Ints source = random_ints(size, -99, 99);
    const std::vector<T> values(source.begin(), source.end());
    std::vector<T> wanted;
    std::ranges::copy_if(values, std::back_inserter(wanted), is_odd);
    expect(es::filter(es::borrow(values), is_odd), wanted);
  }
}

TEST_CASE("a filter may keep next to nothing, and then everything") {
  const auto is_kept = [](auto x) { return x % 1021 == 1020 || (x > 6000 && x < 6100) || x == 19'999; };
  Ints wanted;
  for (int x = 0; x < 20'000; ++x) {
    if (is_kept(x)) wanted.push_back(x);
  }
  expect(es::filter(es::iota<int>(20'000), is_kept), wanted);
}

TEST_CASE("where, compact and partition keep order") {
  const auto v = es::use({5, 2, 7, 4, 1});
  expect(es::where(v > 3), {0, 2, 3});
  expect(es::compact(es::zip(v, v > 4), v != 7), {{5, true}, {2, false}, {4, false}, {1, false}});
  const auto [odd, even] = es::partition(v, is_odd);
  expect(es::concat(odd, even), {5, 7, 1, 2, 4});
  expect(es::scan(es::filter(odd, [](auto x) { return x > 1; }), std::plus{}), {5, 12});
}

TEST_CASE("work after a filter never sees what was dropped") {
  const auto nonzero = es::filter(es::use({0, 5, 0, 20}), [](auto x) { return x != 0; });
  expect(100 / nonzero, {20, 5});
  expect(es::sum(100 / nonzero), 25);
  expect(es::mean(nonzero), 12.5);
  expect(es::imap(nonzero, [](auto i, auto x) { return i * x; }), {0, 20});
  expect(es::fold(nonzero, [](auto first, auto) { return first; }), 5);
}

TEST_CASE("a costly value that is needed before and after a scan") {
  const Ints values = random_ints(20000, 1, 999);
  Ints wanted;
  for (int total = 0; const int value : values) wanted.push_back((total += 1000 / value) - (1000 / value));
  const auto shares = 1000 / es::borrow(values);
  expect(es::scan(shares, std::plus{}) - shares, wanted);
}
