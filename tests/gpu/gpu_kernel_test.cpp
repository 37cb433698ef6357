// Each of the GPU's schedules, at the sizes that choose it.
#include "support/configurations.hpp"
#include "support/kernel_kinds.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace {

template <class X> bool is_as_interpreted(const X& program) {
  return gpu().run(program).to_vector() == every_configuration()[0].engine.run(program).to_vector();
}

template <class T> es::Vector<T> random_vector(std::int64_t count, int low, int high, unsigned seed = 1) {
  const Ints values = random_ints(count, low, high, seed);
  return es::use(std::vector<T>(values.begin(), values.end()));
}

template <class X> bool ptx_has(const X& program, const char* text) {
  return gpu().explain(program).assembly().find(text) != std::string::npos;
}

/// LLVM 19 gives the words of an access their type, and LLVM 22 only their size.
template <class X> bool has_four_words(const X& program, const std::string& access) {
  return std::ranges::any_of(std::array{".f32", ".u32", ".b32"},
                             [&](const char* word) { return ptx_has(program, (access + word).c_str()); });
}

/// They need 12 GB on a GPU, and would take the simulator far too long.
bool wants_large_arrays() {
  const char* setting = std::getenv("ESPALIER_TEST_LARGE");
  return setting != nullptr && *setting != '\0';
}

/// Composes the maps x -> a * x + b, the left one first.
constexpr auto compose_maps = [](auto first, auto second) {
  auto [a, b] = first;
  auto [c, d] = second;
  return std::tuple{a * c, (b * c) + d};
};

} // namespace

TEST_CASE_TEMPLATE("vectors of every element size are read and written at any offset", T, bool, std::int8_t,
                   std::uint16_t, float, double) {
  const auto v = random_vector<T>(1100, 0, 100);
  CHECK(is_as_interpreted(es::reverse(v)));
  CHECK(is_as_interpreted(es::reverse(es::drop(v, 12))));
  for (const int offset : {1, 4, 16}) CHECK(is_as_interpreted(es::drop(v, offset)));
}

TEST_CASE("plain accesses are 128 bits wide, and go through the read-only cache") {
  const auto v = random_vector<float>(9999, 0, 9);
  CHECK(has_four_words(2 * v + v, "ld.global.nc.v4"));
  CHECK(has_four_words(2 * v + v, "st.global.v4"));
  CHECK(has_four_words(es::sum(random_vector<std::uint8_t>(9999, 0, 9)), "ld.global.nc.v4"));
  CHECK(ptx_has(es::sum(v), "shfl.sync"));
  CHECK_FALSE(ptx_has(2 * v + v, "fma"));
}

TEST_CASE("ordered folds and scans are right for short rows, long rows and columns") {
  for (const auto& [rows, length] :
       {std::pair(300, 5), {11, 100}, {9, 380}, {3, 1500}, {2, 14001}, {40, 2100}, {5000, 3}, {70, 600}}) {
    INFO(rows, " by ", length);
    const auto m = es::reshape(random_vector<int>(std::int64_t{rows} * length, -99, 99), {rows, length});
    for (const es::Axis axis : {es::Axis{0}, es::Axis{1}}) {
      CHECK(is_as_interpreted(es::fold(es::zip(m | 1, m), std::tuple{1, 0}, compose_maps, axis)));
      CHECK(is_as_interpreted(es::exclusive_scan(es::zip(m | 1, m), std::tuple{3, 4}, compose_maps, axis)));
      CHECK(is_as_interpreted(es::sum(m, axis) * 2));
    }
  }
}

TEST_CASE("a scan and a filter look back over more than two thousand blocks" * doctest::test_suite("large")) {
  constexpr std::int64_t count = 11'000'003;
  const Ints values = random_ints(count, -9, 10);
  Ints sums(values.size());
  Ints positive;
  std::inclusive_scan(values.begin(), values.end(), sums.begin());
  std::ranges::copy_if(values, std::back_inserter(positive), [](int x) { return x > 0; });
  CHECK(gpu().run(es::scan(es::borrow(values), std::plus{})).to_vector() == sums);
  CHECK(gpu().run(es::filter(es::borrow(values), [](auto x) { return x > 0; })).to_vector() == positive);
}

TEST_CASE("floating scans and folds have the same bits on every run") {
  const auto v = es::use(gpu().run(es::random_normal<float>(400000, 1)));
  const auto program =
      std::tuple{es::scan(v, std::plus{}), es::sum(v), es::sum(es::reshape(v, {100000, 4}), es::Axis{0})};
  const auto [running, total, columns] = gpu().run(program);
  for (int run = 0; run < 4; ++run) {
    const auto [again, total_again, columns_again] = gpu().run(program);
    CHECK(again.to_vector() == running.to_vector());
    CHECK(total_again == total);
    CHECK(columns_again.to_vector() == columns.to_vector());
  }
}

TEST_CASE("scans of more columns than shared memory holds") {
  const auto v = random_vector<std::int64_t>(700, -9, 9);
  es::Vector<std::int64_t> total = v;
  for (int k = 0; k < 12; ++k) total = total + es::scan(v + k, std::plus{});
  REQUIRE(gpu().explain(total).kernels() == 1);
  CHECK(is_as_interpreted(total));
}

TEST_CASE("a kernel takes more scalars than fit its parameters") {
  const auto scalars = random_vector<int>(600, -9, 9);
  const auto add_all = [&](es::Exp<int> x) {
    for (int k = 0; k < 600; ++k) x = (x * 3) + scalars[k];
    return x;
  };
  CHECK(is_as_interpreted(es::map(es::iota<int>(9), add_all)));
}

TEST_CASE("a transpose goes through tiles in shared memory") {
  const auto v = random_vector<int>(std::int64_t{17} * 70 * 33, -99, 99);
  const auto m = es::reshape(v, {17 * 33, 70});
  CHECK(ptx_has(es::transpose(m), "ld.shared"));
  CHECK(is_as_interpreted(es::transpose(m)));
  CHECK(is_as_interpreted(es::transpose(es::reshape(v, {17, 70, 33}))));
  CHECK(is_as_interpreted(es::reverse(es::transpose(m)) + es::reshape(v, {70, 17 * 33})));
  CHECK(is_as_interpreted(es::transpose(es::complex(es::cast<double>(m), 1))));
}

TEST_CASE("a small histogram is counted in shared memory") {
  for (const int bins : {1, 256, 2048, 2049}) {
    const auto counts = es::histogram(random_vector<std::int16_t>(40000, 0, bins - 1), bins);
    CHECK(ptx_has(counts, "atom.shared.add.u32") == (bins <= 2048));
    CHECK(is_as_interpreted(counts));
  }
}

TEST_CASE_TEMPLATE("colliding updates of every size are atomic", T, std::int8_t, std::uint16_t, int, std::uint64_t,
                   float, double) {
  const auto values = random_vector<T>(1500, 0, 100);
  // The first is copied into shared memory, where the operator allows.
  for (const int cells : {7, 301}) {
    const auto destination = random_vector<T>(cells, 0, 50, 2);
    const auto at = random_vector<int>(1500, 0, cells - 1, 3);
    const auto updated = [&](auto op) { return es::scatter(destination, at, values, op); };
    CHECK(is_as_interpreted(
        es::zip(updated(std::plus{}), updated(es::max), updated([](auto a, auto b) { return a + b + 1; }))));
  }
}

TEST_CASE("updates that a warp combines give what single ones give") {
  const auto values = random_vector<int>(3000, 0, 99);
  for (const int targets : {1, 5, 300, 9000}) {
    const auto places = random_vector<int>(3000, 0, targets - 1, 2);
    const auto zeros = es::fill(9000, 0);
    CHECK(is_as_interpreted(es::scatter_if(zeros, places, values, values % 3 != 0, std::plus{})));
    CHECK(is_as_interpreted(es::scatter(zeros + 1, places, (2 * values) + 1, std::multiplies{})));
    CHECK(is_as_interpreted(es::scatter(es::zip(zeros, zeros), places, es::zip(values, es::iota<int>(3000)),
                                        [](auto a, auto b) { return es::cond(a < b, b, a); })));
  }
}

TEST_CASE("scans down columns that several threads share") {
  for (const auto& [rows, columns] : {std::pair(100, 600), {700, 600}, {9000, 9}}) {
    const auto a = es::reshape(random_vector<int>(std::int64_t{rows} * columns, -9, 9), {rows, columns});
    CHECK(is_as_interpreted(es::exclusive_scan(a, 5, std::plus{}, es::Axis{0}) * a));
    CHECK(is_as_interpreted(es::scan_right(es::cast<float>(a), std::plus{}, es::Axis{0})));
    CHECK(is_as_interpreted(es::scan(es::zip((2 * a) + 1, a), compose_maps, es::Axis{0})));
  }
}

TEST_CASE_TEMPLATE("the floating sums of keys need no sort, and have the same bits in any order", T, float, double) {
  using Limits = std::numeric_limits<T>;
  const auto sums = [](const Ints& keys, const std::vector<T>& values) {
    return es::key(es::use(keys), es::use(values), [](auto, auto group) { return es::sum(group); });
  };
  const T infinity = Limits::infinity();
  const T tiny = Limits::denorm_min();
  const auto edges = sums({0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6},
                          {infinity, 1, -infinity, 1, Limits::max(), Limits::max() / -2, 0, tiny, 2 * tiny,
                           Limits::max(), Limits::max(), 3, -3, infinity, -infinity});
  CHECK_FALSE(gpu().explain(edges).text().find(": sort") != std::string::npos);
  std::vector<T> found = gpu().run(edges).to_vector();
  CHECK(std::isnan(found.back()));
  found.pop_back();
  CHECK(found == std::vector<T>{infinity, -infinity, Limits::max() / 2, 3 * tiny, infinity, 0});

  std::vector<T> terms;
  long double exact = 0;
  for (const int k : random_ints(5000, 1, 1 << 20, 3))
    exact += terms.emplace_back(T(k % 2 == 0 ? 1 : -1) / T(k % 997 + 1));
  const T total = gpu().run(sums(Ints(terms.size()), terms))[0];
  CHECK(std::abs(total - exact) <= 2 * Limits::epsilon() * std::abs(exact));
  std::ranges::sort(terms);
  CHECK(gpu().run(sums(Ints(terms.size()), terms))[0] == total);
}

TEST_CASE("a scattered sum keeps subnormal numbers") {
  constexpr float tiny = 0x1p-140F;
  CHECK(gpu().run(es::scatter(es::use({tiny, 0.F}), es::use({0, 0, 1}), tiny, std::plus{})).to_vector() ==
        std::vector{3 * tiny, tiny});
}

TEST_CASE("of many failures, the one at the lowest position is reported") {
  const auto v = es::iota(20001);
  const auto beyond = es::gather(v, es::iota(100000));
  const auto message = [](const auto& program) {
    return problem_with_error<es::BoundsError>([&] { gpu().run(program); }, "index 20001 ");
  };
  CHECK(message(beyond) == "");
  CHECK(message(es::scan(beyond, std::plus{})) == "");
  CHECK(message(es::sum(es::reshape(beyond, {20, 5000}), es::Axis{1})) == "");
}

TEST_CASE("a kernel's failure is reported before any later one, and nothing runs on its results") {
  const auto failed = es::materialize(es::gather(es::use({1, 2}), es::iota(5000) + 1));
  const auto message = [](const auto& program) {
    return problem_with_error<es::BoundsError>([&] { gpu().run(program); }, "index 2 ");
  };
  CHECK(message(es::gather(es::use({5}), es::reverse(failed) + 7)) == "");
  CHECK(message(es::sort(failed)) == "");
  CHECK(message(es::iota(es::sum(failed))) == "");
  // The host fails to allocate the second array before it has heard of the kernel's failure.
  CHECK(message(es::iterate(2, failed, [](auto v) { return es::flatten(es::replicate(v, 1 << 30)); })) == "");
  CHECK(message(es::iterate(std::int64_t{1} << 40, failed, [](auto v) { return es::reverse(v); })) == "");
  const auto never_ends = [](es::Exp<int> x) {
    return es::while_loop(x, [](auto s) { return s != -1; }, [](auto s) { return s & 3; });
  };
  CHECK(message(es::map(es::reverse(failed), never_ends)) == "");
}

TEST_CASE("every kind of kernel gives its result on the GPU") {
  for (const KernelKind& kind : kernel_kinds())
    CHECK_MESSAGE(gpu().run(kind.program).to_vector() == kind.wanted, kind.name);
}

TEST_CASE("a check keeps its details out of the path that succeeds") {
  const auto v = random_vector<int>(9999, 0, 9);
  CHECK_FALSE(ptx_has(es::gather(v, v), "local.u8"));
}

TEST_CASE_TEMPLATE("large sorts skip the digits that all keys share, and stay stable", T, std::int32_t, std::int64_t) {
  constexpr std::int64_t count = (std::int64_t{1} << 19) + 4321;
  std::vector<T> keys;
  for (const int x : random_ints(count, 0, 0xffff)) keys.push_back((x & 0xff) + 0x4200 + ((x >> 8) << 16));
  Longs order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t k) { return std::pair(keys[static_cast<std::size_t>(k)], k); });
  CHECK(gpu().run(es::grade(es::borrow(keys))).to_vector() == order);
  const std::vector<T> found = gpu().run(es::sort(es::borrow(keys))).to_vector();
  std::ranges::sort(keys);
  CHECK(found == keys);
  const std::vector<T> equal(keys.size(), -7);
  CHECK(gpu().run(es::sort(es::borrow(equal))).to_vector() == equal);
}

TEST_CASE("a sort of more than 2^30 keys" * doctest::skip(!wants_large_arrays())) {
  // Multiplying by an odd number permutes the numbers below a power of two.
  constexpr std::int64_t count = std::int64_t{1} << 30;
  const auto keys = es::concat(es::cast<int>(es::iota(count) * 0x3779b1 % count), es::use({-1}));
  CHECK(gpu().run(es::all(es::sort(keys) == es::iota<int>(count + 1) - 1)));
}

TEST_CASE("large arrays cross the bus in parts") {
  for (const std::size_t count : {std::size_t{1} << 20, std::size_t{1} << 22, (std::size_t{5} << 20) + 3}) {
    Ints values(count);
    std::iota(values.begin(), values.end(), 0);
    CHECK(gpu().run(es::borrow(values)).to_vector() == values);
  }
}

TEST_CASE("a loop on the result of a failed scan ends") {
  // Each element is 2, except that the failed one is 1, after which no total is even.
  const auto running =
      es::scan(es::map(es::iota(9000), [](es::Index i) { return 1 + ((i - 1) / (i - 1)); }), std::plus{});
  const auto to_zero = [](es::Index x) {
    return es::while_loop(x % 4, [](auto s) { return s != 0; }, [](auto s) { return s - 2; });
  };
  CHECK_THROWS_AS(gpu().run(es::map(running, to_zero)), es::ArithmeticError);
  CHECK_THROWS_AS(gpu().run(es::sum(es::map(running, to_zero))), es::ArithmeticError);
}

TEST_CASE("arrays of more than 2^32 elements" * doctest::skip(!wants_large_arrays())) {
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 1024;
  const auto bytes = es::use(gpu().run(es::iota<std::uint8_t>(count)));
  CHECK(gpu().run(es::sum(bytes)) == count / 2 * 255);
  CHECK(gpu().run(es::last(es::materialize(es::scan(bytes, std::bit_xor{})))) == 0);
  CHECK(gpu().run(es::last(es::where(bytes == 0))) == count - 256);
}

TEST_CASE("a clamped index needs no check, and keeps its vectors") {
  const auto v = random_vector<float>(4096, 0, 9);
  const auto ahead = es::generate(v.size(), [&](es::Index i) { return v[es::clamp(i + 4, 0, v.size() - 1)]; });
  CHECK_FALSE(ptx_has(ahead, "atom"));
  CHECK(has_four_words(ahead, "ld.global.nc.v4"));
}

TEST_CASE("a report has the code of a sort, of a key and of a search for nearest smaller values") {
  const es::Vector<int> v = es::use({3, 1, 2});
  for (const es::Vector<int>& program : {es::sort(v), es::unique(v), es::cast<int>(es::previous_smaller(v))})
    CHECK(ptx_has(program, ".entry kernel0_1"));
}
