// Reads the x86 assembly of kernels, to see that their main loops are vector code.
#include "support/configurations.hpp"

#include "../../bench/small_matrices.hpp"
#include "../../examples/black_scholes.hpp"
#include "../../examples/mandelbrot.hpp"

#include <algorithm>
#include <regex>
#include <set>

namespace {

/// The instructions of a kernel's first loop along its last axis, without the blocks that only a rare case reaches.
std::vector<std::string> main_loop(const std::string& assembly, int rank) {
  const std::regex block_start(R"(^(?:\.L(BB\w+)|# %bb\.\d+):.*)");
  const std::regex membership(R"((?:Header=|Parent Loop )(BB\w+))");
  struct Block {
    std::string label, comments;
    std::vector<std::string> instructions;
  };
  std::vector<Block> blocks(1);
  std::istringstream lines(assembly.substr(0, assembly.find(".Lfunc_end0")));
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (std::regex_match(line, match, block_start)) blocks.push_back({match[1], {}, {}});
    if (line.size() > 1 && line[0] == '\t' && std::isalpha(line[1]) != 0) {
      blocks.back().instructions.push_back(line.substr(1, line.find('#') - 1));
    } else {
      blocks.back().comments += line;
    }
  }
  std::set<std::string> loops;
  for (const Block& block : blocks) {
    const bool is_inner = std::regex_search(block.comments, match, membership) && loops.contains(match[1]);
    const std::string header = loops.empty() ? "Loop Header: Depth=" + std::to_string(rank) : "Loop Header";
    if (block.comments.find(header) != std::string::npos && (loops.empty() || is_inner)) loops.insert(block.label);
  }
  std::vector<std::string> instructions;
  for (const Block& block : blocks) {
    const bool is_member = std::regex_search(block.comments, match, membership) && loops.contains(match[1]);
    if ((loops.contains(block.label) || is_member) && block.comments.find("%rare") == std::string::npos)
      instructions.insert(instructions.end(), block.instructions.begin(), block.instructions.end());
  }
  return instructions;
}

/// What keeps a main loop from being vector code, or "".
std::string flaw_in(const es::Report& report, int rank = 1) {
  const std::vector<std::string> loop = main_loop(report.assembly(), rank);
  const auto count = [&](const char* pattern) {
    const std::regex wanted(pattern);
    return std::ranges::count_if(loop, [&](const std::string& line) { return std::regex_search(line, wanted); });
  };
  if (count("%[yz]mm") == 0) return "no vectors";
  // There are at least 8 lanes.
  if (count("^j(?!mp)") >= 8) return "a branch per lane";
  if (count("^call") != count("^call.*Sleef_.*(d4|d8|f8|f16)_")) return "a scalar call";
  return count("^(i?div[bwlq]|v(add|sub|mul|div|sqrt|min|max|u?comi)s[sd])\\b") > 0 ? "scalar arithmetic" : "";
}

std::vector<Configuration> wide_configurations() { return {every_configuration()[1], every_configuration()[4]}; }

template <class X> void check_vectorized(const X& program, int rank = 1, Here here = Here::current()) {
  INFO("line ", here.line());
  on_each(wide_configurations(), [&](const es::Engine& engine) {
    const es::Report report = engine.explain(program);
    REQUIRE(report.kernels() == 1);
    CHECK(flaw_in(report, rank) == "");
  });
}

template <class T> es::Vector<T> input() { return es::use(std::vector<T>(100000, 1)); }

#if defined(__x86_64__)
const bool lacks_avx2 = __builtin_cpu_supports("avx2") == 0;
const bool lacks_avx512 = __builtin_cpu_supports("avx512vl") == 0;
#else
const bool lacks_avx2 = true;
const bool lacks_avx512 = true;
#endif

} // namespace

TEST_SUITE_BEGIN("assembly" * doctest::skip(lacks_avx2));

TEST_CASE("conditions are vector code") {
  check_vectorized(es::map(input<float>(), [](auto x) { return es::cond(x > 0, es::sqrt(x), x * x); }));
  check_vectorized(es::map(input<std::uint8_t>(), [](auto x) { return es::cond(x > 9 && x < 99, x / 3, x); }));
  check_vectorized(es::cast<int>(input<float>()) / input<int>());
  check_vectorized(es::filter(input<int>(), [](auto x) { return x > 0; }));
}

TEST_CASE("bounds checks and gathers are vector code") {
  const auto v = input<double>();
  const auto bytes = input<std::uint8_t>();
  check_vectorized(es::generate(v.size(), [&](es::Index i) { return v[i + 1]; }), 2);
  check_vectorized(es::gather(v, input<int>()));
  check_vectorized(es::sum(es::gather(bytes, input<std::int64_t>())));
  check_vectorized(es::gather_or(input<float>(), input<int>(), 0));
  check_vectorized(es::map(input<int>(), [&](auto i) { return es::cond(i < v.size(), v[i], 0); }));
}

TEST_CASE("a checked read at a small stride loads whole vectors") {
  const auto v = input<float>();
  on_each(wide_configurations(), [&](const es::Engine& engine) {
    const es::Report report = engine.explain(es::generate(20000, [&](es::Index i) { return v[i * 4]; }));
    const std::vector<std::string> loop = main_loop(report.assembly(), 1);
    const auto mentions_any = [&](const char* pattern) {
      return std::ranges::any_of(loop, [&](const auto& line) { return std::regex_search(line, std::regex(pattern)); });
    };
    CHECK(mentions_any("vperm"));
    CHECK(!mentions_any("gather|insertps"));
  });
}

TEST_CASE("folds and scans of tuples are vector code") {
  const auto compose = [](auto f, auto g) {
    return std::tuple{es::get<0>(f) * es::get<0>(g), es::get<1>(f) * es::get<0>(g) + es::get<1>(g)};
  };
  const auto pairs = es::zip(input<int>(), input<int>());
  check_vectorized(es::fold(pairs, std::tuple{1, 0}, compose));
  check_vectorized(es::scan(pairs, compose));
  check_vectorized(es::argmin(input<float>()));
}

TEST_CASE("a floating fold moves no totals between registers, and prefetches each line once") {
  const auto v = input<float>();
  const es::Report report = every_configuration()[4].engine.explain(es::sum(v), es::minimum(v), es::maximum(v));
  const std::vector<std::string> loop = main_loop(report.assembly(), 1);
  const auto count = [&](const char* start) {
    return std::ranges::count_if(loop, [&](const std::string& line) { return line.starts_with(start); });
  };
  CHECK(count("vaddps") == 4);
  CHECK(count("prefetch") == 2);
  CHECK(count("vmovaps\t%ymm") < 4);
}

TEST_CASE("inner loops and math are vector code") {
  check_vectorized(mandelbrot(500, 500, 100), 2);
  check_vectorized(black_scholes(input<double>(), input<double>(), input<double>()));
  check_vectorized(es::sin(input<float>()) + es::pow(input<float>(), 1.5));
}

TEST_CASE("the interior of a grid has no test for an edge") {
  const auto grid = es::reshape(input<float>(), {200, 500});
  const auto neighbors = [](auto at) { return 0.25F * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); };
  const auto stored = es::use(es::run(grid));
  const auto by_subscripts = es::generate({200, 500}, [&](es::Index i, es::Index j) {
    return es::cond(i > 0 && j < 499, stored(i - 1, j) + stored(i, j + 1), 0);
  });
  for (const es::Matrix<float>& program :
       {es::stencil(stored, es::boundary::mirror, neighbors), es::stencil(stored, es::boundary::constant(1), neighbors),
        es::rotate(stored, 1) + es::rotate(stored, -3, es::Axis{1}), by_subscripts}) {
    on_each(wide_configurations(), [&](const es::Engine& engine) {
      // Rows, their regions, the parts of a run, and its vectors.
      const std::vector<std::string> loop = main_loop(engine.explain(program).assembly(), 4);
      CHECK(std::ranges::any_of(loop, [](const std::string& line) { return line.starts_with("vaddps"); }));
      CHECK(std::ranges::none_of(loop, [](const std::string& line) {
        return std::regex_search(line, std::regex("vpcmp|gather|blend|mask|cmov|%k"));
      }));
    });
  }
}

TEST_CASE("the specialized product of 4x4 matrices has no inner loop") {
  const auto matrices = es::use(std::vector<double>(16000, 1), {1000, 4, 4});
  const auto by_subscripts = es::generate(matrices.shape(), [&](es::Index m, es::Index i, es::Index j) {
    return es::sum(
        es::generate(matrices.extent(2), [&](es::Index k) { return matrices(m, i, k) * matrices(m, k, j); }));
  });
  for (const es::Array<double, 3>& program : {products(matrices, matrices), by_subscripts}) {
    on_each(wide_configurations(), [&](const es::Engine& engine) {
      const es::Report generic = engine.explain(program);
      CHECK(generic.assembly().find("Depth=2") != std::string::npos);
      CHECK(generic.specialized().assembly().find("Depth=2") == std::string::npos);
      CHECK(flaw_in(generic.specialized()) == "");
    });
  }
}

TEST_CASE("a specialized stencil takes several short rows in one vector") {
  const auto pixels = es::use(std::vector<std::uint8_t>(300000, 1), {100, 1000, 3});
  const auto mixed = es::stencil(pixels, es::boundary::clamp, [](auto at) { return at(0, -1, 1) + at(1, 0, -1); });
  on_each(wide_configurations(), [&](const es::Engine& engine) {
    const std::string assembly = engine.explain(mixed).specialized().assembly();
    CHECK(std::regex_search(assembly, std::regex(R"(vpshufb.*%[yz]mm|vperm\w*b)")));
    CHECK(std::regex_search(assembly, std::regex(R"(vpaddb.*%[yz]mm)")));
  });
}

TEST_CASE("a loop that gathers does not stream its stores" * doctest::skip(lacks_avx512)) {
  const es::Engine engine = engine_for_cpu("x86-64-v4", {});
  const auto streams = [&](const es::Vector<float>& program) {
    return std::ranges::any_of(main_loop(engine.explain(program).assembly(), 1),
                               [](const std::string& line) { return line.starts_with("vmovnt"); });
  };
  CHECK(streams(input<float>() + 1));
  CHECK_FALSE(streams(es::gather(input<float>(), input<int>())));
}

TEST_CASE("the reader of assembly notices scalar code") {
  const auto step = [](const es::Vector<float>& v) { return es::update(v, 0, es::sin(v[0])); };
  CHECK(flaw_in(es::explain(es::iterate(100, input<float>(), step))) == "no vectors");
}

TEST_SUITE_END();
