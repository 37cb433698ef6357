// What `compare_fusion` measures, and when it says that results agree.
#include "support/configurations.hpp"

#include <complex>
#include <limits>

TEST_CASE("a comparison has the kernels, bytes and memory of each side") {
  constexpr std::size_t size = 100'000;
  constexpr std::size_t array_bytes = size * sizeof(double);
  const auto v = es::use(std::vector<double>(size, 4));
  // The engine's own choice of `fuse` does not matter.
  const es::Engine engine({.fuse = false});
  const es::FusionComparison comparison = engine.compare_fusion(es::sum(es::map(es::map(v, es::sqrt), es::abs)));
  CHECK(comparison.fused.kernels == 1);
  CHECK(comparison.unfused.kernels == 3);
  CHECK(comparison.fused.bytes_moved == array_bytes + sizeof(double));
  CHECK(comparison.unfused.bytes_moved == (5 * array_bytes) + sizeof(double));
  CHECK(comparison.fused.peak_bytes < array_bytes / 10);
  CHECK(comparison.unfused.peak_bytes >= array_bytes);
  CHECK(comparison.fused.seconds > 0);
  CHECK(comparison.unfused.seconds > 0);
  CHECK(comparison.agree);
  CHECK(comparison.largest_difference == 0);
  CHECK(engine.stats().launches == 0);
}

TEST_CASE("a comparison counts the launches of one run") {
  const auto step = [](auto v) { return es::reverse(v) + 1; };
  const es::FusionComparison comparison = es::compare_fusion(es::iterate(10, es::use({1, 2, 3}), step));
  CHECK(comparison.fused.launches <= 10);
  CHECK(comparison.unfused.launches == 20);
}

TEST_CASE("every kind of result agrees with itself on every target") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto odd = es::use({1.F, infinity, -infinity, std::numeric_limits<float>::quiet_NaN()});
  const auto complex = es::use({std::complex{1.0, 2.0}, std::complex{3.0, 4.0}});
  const auto rows = es::filter(es::iota({3, 4}), [](auto i) { return i % 3 == 0; });
  for (const es::Target target : {es::Target::cpu, es::Target::cuda, es::Target::interpreter}) {
    const es::Engine engine({.target = target, .specialize = false});
    CHECK(engine.compare_fusion(odd * 2, -complex, rows, es::count(odd > 0), es::take(odd, 0)).agree);
  }
}

TEST_CASE("results agree within rounding, and no further") {
  // Borrowed data is read by each run. The fused program runs first, and the unfused one sees the new value.
  const auto compare_with_change = []<class T>(T before, T after) {
    std::vector<T> data{1, before};
    int steps = 0;
    const auto change_after_first_run = [&](const es::Progress&) {
      if (++steps > 1) data[1] = after;
      return true;
    };
    const es::Engine engine({.specialize = false, .progress = change_after_first_run});
    const auto zeros = es::iterate(1, es::fill(2, T{0}), [](auto v) { return es::reverse(v); });
    return engine.compare_fusion(zeros + es::borrow(data));
  };
  const es::FusionComparison close = compare_with_change(0.0, 0x1p-40);
  CHECK(close.agree);
  CHECK(close.largest_difference == 0x1p-40);
  CHECK_FALSE(compare_with_change(0.0, 1e-6).agree);
  CHECK(compare_with_change(0.F, 1e-6F).agree);
  CHECK_FALSE(compare_with_change(0.0, std::numeric_limits<double>::quiet_NaN()).agree);
  CHECK_FALSE(compare_with_change(1'000'000'000, 1'000'000'001).agree);
}

TEST_CASE("a comparison is shown as a table") {
  es::FusionComparison comparison{.fused = {0.002, 1, 1, 8'000'000, 1000},
                                  .unfused = {0.005, 3, 30, 40'000'000, 16'000'000}};
  CHECK(comparison.text() == "                ms  kernels  launches    MB moved     peak MB\n"
                             "fused        2.000        1         1       8.000       0.001\n"
                             "unfused      5.000        3        30      40.000      16.000\n"
                             "Fused, the program is 2.50 times as fast. The results agree.\n");
  comparison.agree = false;
  comparison.largest_difference = 0.25;
  CHECK(comparison.text().ends_with("The results do not agree; floating-point values differ by at most 0.25.\n"));
}

TEST_CASE("a comparison raises what the program raises, and says if only fusion makes it fit") {
  CHECK(problem_with_error<es::BoundsError>([] { (void)es::compare_fusion(es::use({1, 2})[5]); }, "index 5") == "");
  const auto vast = es::iota(std::int64_t{1} << 55) * 2;
  CHECK(problem_with_error<es::MemoryError>([&] { (void)es::compare_fusion(es::take(vast, 3)); },
                                            "only the fused program fits") == "");
}
