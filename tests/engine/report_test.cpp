// What reports and profiles say.
#include "support/configurations.hpp"

#include <algorithm>
#include <regex>

namespace {

std::string line_here(Here here = Here::current()) { return "report_test.cpp:" + std::to_string(here.line()); }

template <class... X> std::string reasons_for(const X&... program) {
  std::string all;
  for (const std::string& reason : es::Engine().explain(program...).not_fused()) all += reason + '\n';
  return std::regex_replace(all, std::regex(R"( (at|for) report_test.cpp:\d+| \(kernel\d+\))"), "");
}

es::Vector<double> thousand() { return es::use(std::vector<double>(1000, 1)); }

es::Exp<double> in_oddly_named_file(const es::Vector<double>& v);

} // namespace

TEST_CASE("a report gives the plan, and why its kernels are apart, with their lines") {
  const auto a = thousand();
  const auto [top, first] = std::pair(es::maximum(a), line_here());
  const auto [scaled, second] = std::pair(es::map(a, [&, t = top](auto x) { return x / t; }), line_here());
  const es::Report report = es::Engine().explain(scaled);
  CHECK(report.text() == "2 kernels, 0 temporaries\n"
                         "kernel0: fold over [1000]: input0 -> scalar0 (double); work O(n), depth O(log n)\n"
                         "kernel1: map over [1000]: input0 -> result0 (double); work O(n), depth O(1)\n"
                         "not fused:\n  maximum at " +
                             first + " (kernel0) and map at " + second +
                             " (kernel1): the fold's result is complete only when its pass ends\n");
  CHECK(report.llvm_ir().find("fdiv <") != std::string::npos);
}

TEST_CASE("each obstacle to fusion is named") {
  const auto a = thousand();
  const auto at = es::iota(1000);
  const auto costly = es::map(a, [](auto x) { return es::sin(es::exp(x)); });
  const auto sums = es::scan(a, std::plus{});
  CHECK(reasons_for(es::sum(costly * a), es::maximum(sums)) == "");
  CHECK(reasons_for(es::sum(es::reverse(es::materialize(costly))))
            .starts_with("materialize and reverse: materialize keeps the first"));
  CHECK(
      reasons_for(es::gather(costly, at / 2)).starts_with("map and gather: the second may read an element many times"));
  CHECK(reasons_for(es::scan(sums, es::max)).starts_with("scan and scan: a scan cannot take"));
  CHECK(reasons_for(es::filter(sums, es::isnan)).starts_with("scan and filter: a filter cannot take"));
  CHECK(reasons_for(es::reverse(sums)).starts_with("scan and reverse: the second reads other positions"));
  CHECK(reasons_for(es::sum(es::scatter(a, at, 1.0))).starts_with("scatter and sum: the scatter's result"));
  CHECK(reasons_for(es::reverse(es::filter(a, es::isnan)))
            .starts_with("filter and reverse: the second needs the positions"));
  CHECK(reasons_for(es::sum(es::sort(es::iota<unsigned>(9)))).find("sort and sum: the first works on whole arrays") !=
        std::string::npos);
  CHECK(reasons_for(es::iterate(3, a, [&](auto v) {
          return es::reverse(v) + costly;
        })).find("map and operator+: a loop begins or ends") != std::string::npos);
  CHECK(reasons_for(es::sum(es::iterate(3, costly, [](auto v) { return es::reverse(v); }))) ==
        "map and iterate: a loop begins or ends between them\niterate and sum: a loop begins or ends between them\n");
  CHECK(reasons_for(es::sum(a), es::maximum(thousand())).ends_with("their shapes are not known to be equal\n"));
  CHECK(reasons_for(sums, es::scan_right(a, std::plus{})).ends_with(": they combine in different directions\n"));
  CHECK(es::Engine({.fuse = false}).explain(es::sum(costly)).not_fused() ==
        std::vector<std::string>{"the option fuse is off"});
}

TEST_CASE("a report gives the one cause that applies") {
  const auto a = thousand();
  const auto m = es::use(std::vector<double>(900, 1), {30, 30});
  const auto has_cause = [](const std::string& cause, const auto&... program) {
    const std::string reasons = reasons_for(program...);
    CHECK_MESSAGE(reasons.find(": " + cause) != std::string::npos, cause, " is not in: ", reasons);
    CHECK_MESSAGE(reasons.find(" or ") == std::string::npos, reasons);
  };
  has_cause("materialize keeps the first", es::sum(es::materialize(es::transpose(m))));
  has_cause("the first is transposed in memory", es::scan(es::transpose(m) * 2, std::plus{}));
  const auto places = es::use({5, 1, 3});
  const auto move = [&](auto v) { return es::scatter(v, places, es::gather(v, places - 1)); };
  has_cause("the first reads a loop's state", es::iterate(3, a, move));
  has_cause("the second needs the filter's length", a * es::cast<double>(es::filter(a, es::isnan).size()));
  const auto counts = es::iota({30, 30});
  has_cause("they combine along different axes", es::sum(counts, es::Axis{0}), es::sum(counts, es::Axis{1}));
  has_cause("a contraction shares its kernel only", es::matmul(m, m), es::matmul(m, m + 1));
  has_cause("a fold along an axis may split", es::sum(m, es::Axis{1}), es::scan(m, std::plus{}));
}

TEST_CASE("a report blames no fold that the user has not written, and says nothing twice") {
  const auto kept = es::filter(es::iota(1000), [](auto i) { return i % 3 == 0; });
  CHECK(reasons_for(es::unique(kept), es::histogram(kept, 1000)).find("fold") == std::string::npos);
  const auto rows = es::unconcat(thousand(), es::use({400, 600}));
  CHECK(reasons_for(es::sort(es::concat(es::gather(rows, es::use({1, 0}))))).find("fold") == std::string::npos);
  const auto top = es::maximum(thousand());
  CHECK(es::Engine().explain(es::fill(9, top), es::fill(9, top + 1)).not_fused().size() == 1);
}

TEST_CASE("stencils that share tiles are not said to be apart") {
  const auto blur = [](const es::Matrix<float>& m) {
    return es::stencil(m, es::boundary::clamp, [](auto at) { return es::sin(at(0, 1) + at(1, 0) + at(-1, -1)); });
  };
  const es::Report report =
      es::Engine().explain(es::stencil(blur(es::use(std::vector<float>(1 << 20), {1024, 1024})), es::boundary::clamp,
                                       [](auto at) { return at(0, 1) + at(0, -1) + at(1, 0); }));
  CHECK(report.kernels() == 1);
  CHECK(report.not_fused().empty());
}

TEST_CASE("a report shows the tiles that the next run has, and changes nothing about that run") {
  const auto grid = es::use(std::vector<float>(1 << 16), {256, 256});
  const auto shifts = [&](int by) {
    return es::iterate(9, grid, [&](const es::Matrix<float>& m) { return m + es::rotate(m, by); });
  };
  const auto is_shown_in_tiles = [&](const es::Engine& engine, int by) {
    return engine.explain(shifts(by)).text().find("in tiles") != std::string::npos;
  };
  // Tiles take several steps in one launch.
  const auto runs_in_tiles = [&](const es::Engine& engine, int by) {
    const std::size_t before = engine.stats().launches;
    engine.run(shifts(by));
    return engine.stats().launches - before < 9;
  };
  const es::Engine engine({.disk_cache = false, .time_depth = 3});
  CHECK(is_shown_in_tiles(engine, 1));
  CHECK(is_shown_in_tiles(engine, 2));
  CHECK(runs_in_tiles(engine, 1));
  CHECK_FALSE(is_shown_in_tiles(engine, 2));
  CHECK(is_shown_in_tiles(engine, 1));
  CHECK_FALSE(runs_in_tiles(engine, 2));
  CHECK_FALSE(is_shown_in_tiles(engine, 1));
  CHECK_FALSE(runs_in_tiles(engine, 1));
  CHECK(engine.stats().compilations == 2);

  // A number may also have varied between the processes that share a disk cache.
  const auto another = [] { return es::Engine({.time_depth = 2}); };
  CHECK(runs_in_tiles(another(), 17));
  CHECK(is_shown_in_tiles(another(), 17));
  CHECK_FALSE(is_shown_in_tiles(another(), 18));
  CHECK_FALSE(runs_in_tiles(another(), 18));
  CHECK_FALSE(is_shown_in_tiles(another(), 17));
  CHECK_FALSE(runs_in_tiles(another(), 17));
}

TEST_CASE("a compiled function explains its own program, in which an argument is no constant") {
  const auto grid = es::use(std::vector<float>(1 << 16), {256, 256});
  const auto shifts = [](es::Matrix<float> start, es::Index by) {
    return es::iterate(9, start, [&](const es::Matrix<float>& m) { return m + es::rotate(m, by); });
  };
  for (const es::Target target : {es::Target::cpu, es::Target::interpreter}) {
    const es::Engine engine({.target = target, .disk_cache = false});
    const std::string general = engine.compile(shifts).explain(grid, 1).text();
    CHECK(general.find("map over [256, 256]") != std::string::npos);
    CHECK(general.find("in tiles") == std::string::npos);
    const auto by_one = engine.compile([&](es::Matrix<float> start) { return shifts(start, 1); });
    CHECK(by_one.explain(grid).text().find("in tiles") != std::string::npos);
    CHECK(engine.stats().launches == 0);
  }
}

TEST_CASE("the picture has the operations in a cluster for each kernel") {
  const auto squares = es::map(thousand(), [](auto x) { return x * x; });
  const std::string dot = es::Engine().explain(squares / es::sum(squares)).dot();
  const std::string node = R"(\s+call\w+ \[label=")";
  CHECK(std::regex_search(dot, std::regex(R"(subgraph cluster_kernel0 \{\s+label="kernel0: fold[^}]*)" + node +
                                          R"(map\\nreport_test.cpp:\d+"\];)" + node + "sum")));
  CHECK(std::regex_search(dot, std::regex("cluster_kernel1[^}]*" + node + "map[^}]*" + node + "operator/")));
  // The input, the map in both kernels, the sum and the division.
  for (const char* edge : {"call0 -> call1_0;", "call0 -> call1_1;", "call1_0 -> call2_0;", "call1_1 -> call3_1;",
                           "call2_0 -> call3_1 [style=bold];", "call3_1 -> result0"})
    CHECK_MESSAGE(dot.find(edge) != std::string::npos, dot);
  CHECK(es::explain(in_oddly_named_file(squares)).dot().find(R"(sum\na\"];&amp;\\N.cpp:1"])") != std::string::npos);
}

TEST_CASE("the picture keeps the uses of one line apart") {
  const auto total = [](const auto& a) { return es::sum(a); };
  const auto a = thousand();
  const std::string dot = es::Engine().explain(total(a - total(a))).dot();
  // The input, the sum in both kernels, and the subtraction between them.
  for (const char* edge : {"call0 -> call1_0;", "call0 -> call2_1;", "call1_0 -> call2_1 [style=bold];",
                           "call2_1 -> call1_1;", "call1_1 -> result0"})
    CHECK_MESSAGE(dot.find(edge) != std::string::npos, dot);
  CHECK_MESSAGE(std::ranges::count(dot, '>') == 5, dot);
}

TEST_CASE("a profile has the launches, bytes and time of each kernel") {
  for (const es::Target target : {es::Target::cpu, es::Target::cuda}) {
    const es::Engine engine({.target = target, .profile = true});
    const auto a = thousand();
    const auto [part, line] = std::pair(es::sum(es::take(a, 10)), line_here());
    const std::string operations = std::string("take at ").append(line).append(", sum at ").append(line);
    for (int round = 0; round < 3; ++round) engine.run(es::cast<float>(a * part));
    const es::RunProfile profile = engine.profile();
    REQUIRE(profile.kernels.size() == 2);
    CHECK(profile.kernels[0].seconds >= profile.kernels[1].seconds);
    for (const es::KernelProfile& kernel : profile.kernels) {
      const bool is_sum = kernel.work == "fold over [10]";
      CHECK(kernel.launches == 3);
      CHECK(kernel.bytes == (is_sum ? 3 * 88 : 3 * 12000));
      CHECK(kernel.bandwidth() * kernel.seconds == doctest::Approx(static_cast<double>(kernel.bytes)));
      CHECK((kernel.operations == operations) == is_sum);
      CHECK(profile.text().find(kernel.name + ": " + kernel.work) != std::string::npos);
    }
    engine.reset_profile();
    CHECK(engine.profile().kernels.empty());
  }
  CHECK(problem_with_error<es::Error>([] { (void)es::Engine().profile(); }, "set the option profile") == "");
}

TEST_CASE("a profile shows the range of an extent that differs between launches") {
  const es::Engine engine({.profile = true});
  const auto sum_rows = [&](int rows) {
    engine.run(es::sum(es::use(std::vector<float>(std::size_t{8} * rows), {rows, 8}), es::Axis{1}));
  };
  const auto work = [&] { return engine.profile().kernels.at(0).work; };
  for (const int rows : {50, 900, 20}) sum_rows(rows);
  CHECK(work() == "fold over [20..900, 8]");
  engine.reset_profile();
  sum_rows(70);
  CHECK(work() == "fold over [70, 8]");
}

namespace {
#line 1 "a\"];&\\N.cpp"
es::Exp<double> in_oddly_named_file(const es::Vector<double>& v) { return es::sum(v); }
} // namespace

TEST_CASE("the steps that record a history belong to the user's call") {
  const auto twice = [](auto v) { return v * 2; };
  const auto [last, log] = es::iterate_until(es::use({1.F}), es::n_times(3), es::largest_change(), twice);
  CHECK(es::Engine({.fuse = false}).explain(log).dot().find("reducer.hpp") == std::string::npos);
}
