// Each kind of exchange, against plain C++.
#include "ranks/engines.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace {

constexpr int count = 1000;
constexpr int height = 60;
constexpr int width = 13;

int number(int k) { return (k * 7919 % 1013) - 400; }
int cell(int y, int x) { return number((((y + height) % height) * width) + ((x + width) % width)); }
es::Vector<int> numbers() { return split(es::use(listed(count, number))); }
es::Matrix<int> grid() { return split(es::use(listed(height * width, number), {height, width})); }

/// Checks the exchanges that a program makes. With one rank there are none.
template <class X>
void expect_exchanges(const X& program, const std::vector<std::string>& wanted, const es::Engine& engine = tight()) {
  const es::Report report = engine.explain(program);
  INFO(report.text());
  CHECK(report.exchanges().size() == (last_rank() == 0 ? 0 : wanted.size()));
  for (std::size_t k = 0; k < std::min(wanted.size(), report.exchanges().size()); ++k)
    CHECK(report.exchanges()[k].starts_with("exchange: " + wanted[k]));
}

/// The messages that this rank sends.
std::size_t messages_for(const es::Engine& engine, const std::function<void()>& work) {
  const std::size_t before = es::mpi::traffic(engine).messages;
  work();
  return es::mpi::traffic(engine).messages - before;
}

// Functions x -> a * x + b, one after the other. Their order matters.
using Line = std::tuple<unsigned, unsigned>;
constexpr auto then = [](const auto& f, const auto& g) {
  using std::get;
  return std::tuple{get<0>(f) * get<0>(g), (get<1>(f) * get<0>(g)) + get<1>(g)};
};
Line line(int k) { return {static_cast<unsigned>(number(k)) | 1U, static_cast<unsigned>(k)}; }

} // namespace

TEST_CASE("elementwise work sends nothing") {
  const auto program = numbers() * 2 + es::cast<int>(es::iota(count));
  expect_exchanges(program, {});
  es::Tensor<int, 1> result;
  CHECK(messages_for(tight(), [&] { result = tight().run(program); }) == 0);
  CHECK(es::mpi::local(tight(), result).size() <= (count / (last_rank() + 1)) + 1);
  CHECK(es::mpi::collect(tight(), result).to_vector() == listed(count, [](int k) { return (number(k) * 2) + k; }));
}

TEST_CASE("folds and scans combine in order") {
  const std::vector<Line> lines = listed(count, line);
  const auto array = split(es::use(lines));
  const Line start{3, 5};
  CHECK(tight().run(es::fold(array, start, then)) == std::accumulate(lines.begin(), lines.end(), start, then));
  expect_exchanges(es::sum(numbers()), {"ordered combine, 9 bytes"});

  std::vector<Line> wanted(count);
  std::partial_sum(lines.begin(), lines.end(), wanted.begin(), then);
  CHECK(all_of(es::scan(array, then)) == wanted);
  expect_exchanges(es::scan(array, then), {"prefix, 9 bytes"});
  std::exclusive_scan(lines.begin(), lines.end(), wanted.begin(), start, then);
  CHECK(all_of(es::exclusive_scan(array, start, then)) == wanted);
  std::partial_sum(lines.rbegin(), lines.rend(), wanted.rbegin(),
                   [](Line later, Line earlier) { return then(earlier, later); });
  CHECK(all_of(es::scan_right(array, then)) == wanted);
}

TEST_CASE("columns are folded and scanned across ranks, and rows within them") {
  const auto above = [](int rows, int x) { return std::ranges::max(listed(rows, [&](int y) { return cell(y, x); })); };
  const auto larger = [](auto a, auto b) { return es::max(a, b); };
  CHECK(all_of(es::maximum(grid(), es::Axis{0})) == listed(width, [&](int x) { return above(height, x); }));
  CHECK(all_of(es::scan(grid(), larger, es::Axis{0})) ==
        listed(height * width, [&](int k) { return above((k / width) + 1, k % width); }));
  expect_exchanges(es::maximum(grid(), es::Axis{1}), {});
  const auto few_rows = es::generate({6, 20}, [](es::Index y, es::Index x) { return y + x; });
  CHECK(all_of(es::scan(few_rows, std::plus{}, es::Axis{0})) ==
        listed(120, [](int k) { return std::int64_t{((k / 20) + 1) * ((k / 20) + (k % 20 * 2)) / 2}; }));
}

TEST_CASE("a stencil gets its halo, around the ends too") {
  const auto lopsided = es::stencil(grid(), es::boundary::wrap, [](auto at) { return at(-2, 0) - at(1, 1); });
  CHECK(all_of(lopsided) == listed(height * width, [](int k) {
          return cell((k / width) - 2, k % width) - cell((k / width) + 1, (k % width) + 1);
        }));
  expect_exchanges(lopsided, {"halo of input0, " + std::to_string(3 * width * 4) + " bytes"});
}

TEST_CASE("a long halo arrives while the interior runs") {
  const auto rows = es::materialize(es::generate({40, 50000}, [](es::Index y, es::Index x) { return (y * y) + x; }));
  const auto bends =
      es::stencil(rows, es::boundary::clamp, [](auto at) { return at(-1, 0) + at(1, 0) - (2 * at(0, 0)); });
  CHECK(tight().run(es::count(bends == 2)) == 38 * 50000);
}

TEST_CASE("several steps on a tile take one deeper halo") {
  constexpr int steps = 9;
  const auto drift = [](const es::Matrix<int>& old) {
    return es::stencil(old, es::boundary::wrap, [](auto at) { return at(-1, 0) + at(1, 0) - at(1, 0) + 1; });
  };
  const auto start = es::use(listed(height * width, number), {height, width});
  std::map<int, std::size_t> messages;
  for (const int depth : {1, 3}) {
    const es::Engine engine =
        es::mpi::engine(MPI_COMM_WORLD, {.time_depth = depth}, {.small_size = 16, .smallest_split = 0});
    es::Tensor<int, 2> result;
    const auto program = es::iterate(steps, split(start, engine), drift);
    messages[depth] = messages_for(engine, [&] { result = engine.run(program); });
    CHECK(es::mpi::collect(engine, result).to_vector() ==
          listed(height * width, [](int k) { return cell((k / width) - steps, k % width) + steps; }));
  }
  CHECK(messages[1] == 3 * messages[3]);
  CHECK((messages[3] > 0) == (last_rank() > 0));
}

TEST_CASE("idle lanes at a tile's edge touch no row that another rank has" * doctest::test_suite("large")) {
  const es::Engine engine = engine_for_cpu("x86-64-v3", {}); // It has no masked gather.
  const auto step = [](const es::Matrix<float>& old) {
    return es::stencil(old, es::boundary::clamp,
                       [](auto at) { return (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) / 2; });
  };
  CHECK(engine.run(es::minimum(es::iterate(8, es::fill({4096, 4096}, 1.f), step))) == 256);
}

TEST_CASE("a filter leaves uneven parts, which later work follows") {
  const auto indices = split(es::cast<int>(es::iota(count)));
  const auto early = es::filter(indices, [](auto k) { return k < 150 && k % 3 == 0; });
  const auto kept = tight().run(early);
  CHECK(es::mpi::local(tight(), kept).size() == (my_rank() == 0 ? 50 : 0));
  CHECK(messages_for(tight(), [&] { tight().run(es::use(kept) + 1); }) == 0);
  CHECK(all_of(es::scan(early, std::plus{})) == listed(50, [](int k) { return 3 * k * (k + 1) / 2; }));
  CHECK(all_of(es::use(kept) + es::take(numbers(), 50)) == listed(50, [](int k) { return (3 * k) + number(k); }));
}

TEST_CASE("scatters into a small destination are merged") {
  Longs counts(8);
  std::vector<std::tuple<int, int>> best(8, {-999, -1});
  for (int k = 0; k < count; ++k) {
    const auto bin = static_cast<std::size_t>(number(k) & 7);
    ++counts[bin];
    best[bin] = std::max(best[bin], {number(k), k});
  }
  const auto values = numbers();
  CHECK(tight().run(es::histogram(values & 7, 8)).to_vector() == counts);
  CHECK(tight().explain(es::histogram(values & 7, 8)).text().find("all-to-all") == std::string::npos);
  const auto greater = [](auto a, auto b) { return es::cond(a < b, b, a); };
  CHECK(tight()
            .run(es::scatter(es::fill(8, std::tuple{-999, -1}), values & 7,
                             es::zip(values, es::cast<int>(es::iota(count))), greater))
            .to_vector() == best);
}

TEST_CASE("a transpose and a sort go from all to all") {
  const auto square = split(es::use(listed(40 * 50, number), {40, 50}));
  CHECK(all_of(es::transpose(square) + 1) ==
        listed(40 * 50, [](int k) { return number((k % 40 * 50) + (k / 40)) + 1; }));
  expect_exchanges(es::transpose(square), {"all-to-all of input0"});

  Longs order = listed(count, [](int k) { return std::int64_t{k}; });
  std::ranges::sort(order, {}, [](std::int64_t k) { return std::pair(number(static_cast<int>(k)) & 3, k); });
  CHECK(all_of(es::grade(numbers() & 3)) == order);
  Ints sorted = listed(count, number);
  std::ranges::sort(sorted);
  CHECK(all_of(es::sort(numbers())) == sorted);
  expect_exchanges(es::sort(numbers()), {"all-to-all of input0"});
  CHECK(es::mpi::local(tight(), tight().run(es::sort(numbers() * 0))).size() <= 1.2 * count / (last_rank() + 1));
}

TEST_CASE("long sorted runs are merged stably") {
  const Ints keys = random_ints(400003, -5000, 5000);
  std::vector<std::pair<int, std::int64_t>> ranked;
  for (const int key : keys) ranked.emplace_back(key, std::ssize(ranked));
  std::ranges::sort(ranked);
  CHECK(all_of(es::grade(split(es::use(keys)))) == listed(400003, [&](int k) { return ranked[k].second; }));
  CHECK(all_of(es::sort(split(es::use(keys)))) == listed(400003, [&](int k) { return ranked[k].first; }));
}

TEST_CASE("all ranks leave a loop at the same step") {
  const auto start = split(es::cast<double>(es::iota(count) == count - 1) * 1024);
  const auto [end, steps] =
      tight().run(es::iterate_until(start, es::converged(0.75), [](const es::Vector<double>& old) { return old / 2; }));
  CHECK(steps == 11);
  CHECK(es::mpi::collect(tight(), end)[count - 1] == 0.5);
}

TEST_CASE("gathers and scatters reach any element of a large array") {
  const auto place = [](int k) { return k * 37 % count; };
  const auto places = split(es::use(listed(count, place)));
  CHECK(all_of(es::gather(numbers(), places)) == listed(count, [&](int k) { return number(place(k)); }));
  Ints sums(count, 1);
  for (int k = 0; k < count; ++k) sums[static_cast<std::size_t>(place(k) / 2)] += number(k);
  CHECK(all_of(es::scatter(es::fill(count, 1), places / 2, numbers(), std::plus{})) == sums);
  CHECK(all_of(es::update(numbers(), 777, 5)) == listed(count, [](int k) { return k == 777 ? 5 : number(k); }));
  CHECK(tight().run(numbers()[777]) == number(777));
}

TEST_CASE("key sums groups that span the ranks") {
  Ints sums(100);
  for (int k = 0; k < count; ++k) sums[static_cast<std::size_t>(k % 100)] += number(k);
  const auto keys = split(es::iota(count) % 100 * 12345);
  CHECK(all_of(es::key(keys, numbers(), [](auto, auto group) { return es::sum(group); })) == sums);
}

TEST_CASE("a sparse matrix is split by rows") {
  constexpr int rows = 200;
  const Longs lengths = listed(rows, [](int row) { return std::int64_t{row < 100 ? row % 3 * 2 : 8}; });
  const auto total = static_cast<int>(std::reduce(lengths.begin(), lengths.end()));
  Ints wanted(rows);
  for (int row = 0, k = 0; row < rows; ++row) {
    for (const int end = k + static_cast<int>(lengths[row]); k < end; ++k) wanted[row] += number(k * 37 % count);
  }
  const auto x = numbers();
  const auto columns = es::unconcat(split(es::iota(total) * 37 % count), split(es::use(lengths)));
  CHECK(all_of(es::map(columns, [&](auto row) { return es::sum(es::gather(x, row)); })) == wanted);
}

TEST_CASE("a small product of tall matrices is cut along their rows") {
  const auto tall = split(es::use(listed(300, number), {100, 3}));
  Ints wanted(9);
  for (int k = 0; k < 900; ++k) wanted[k % 9] += number((k / 9 * 3) + (k % 9 / 3)) * number((k / 9 * 3) + (k % 3));
  CHECK(all_of(es::matmul(es::transpose(tall), tall)) == wanted);
  expect_exchanges(es::matmul(es::transpose(tall), tall), {"ordered combine"});
}

TEST_CASE("a rank's memory falls with the number of ranks") {
  using Floats = es::Matrix<float>;
  const auto start = es::random_uniform<float>({2048, 2048}, 1);
  const auto jacobi = [](const Floats& old) {
    return es::stencil(old, es::boundary::wrap,
                       [](auto at) { return (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) / 4; });
  };
  const es::Vector<float> flat = es::materialize(es::flatten(start));
  for (const es::Array<float>& program :
       std::vector<es::Array<float>>{es::iterate(8, start, jacobi), es::scan(flat, std::plus{}), es::sort(flat)}) {
    const es::Engine together = es::mpi::engine(MPI_COMM_WORLD, {.threads = 1});
    const es::Engine alone({.threads = 1});
    together.run(program);
    alone.run(program);
    CHECK(together.stats().peak_bytes <= 1.3 * static_cast<double>(alone.stats().peak_bytes) / (last_rank() + 1));
  }
}

TEST_CASE("positions that crowd into one part go there once for each place") {
  const auto places = split(es::iota(count) % 5);
  const auto values = numbers();
  // Each position that is sent costs 8 bytes.
  const auto sends_little = [](const auto& program) {
    const std::size_t before = es::mpi::traffic(tight()).bytes;
    const auto result = tight().run(program);
    CHECK(es::mpi::traffic(tight()).bytes - before < 8 * count / (last_rank() + 1));
    return es::mpi::collect(tight(), result).to_vector();
  };
  CHECK(sends_little(es::gather(values, places)) == listed(count, [](int k) { return number(k % 5); }));
  std::vector<std::tuple<int, double>> totals(count, {1, -999});
  for (int k = 0; k < count; ++k) {
    auto& [sum, most] = totals[static_cast<std::size_t>(k % 5)];
    sum += number(k);
    most = std::max<double>(most, number(k));
  }
  const auto sum_and_most = [](auto a, auto b) {
    using std::get;
    return std::tuple{get<0>(a) + get<0>(b), es::max(get<1>(a), get<1>(b))};
  };
  CHECK(sends_little(es::scatter(es::fill(count, std::tuple{1, -999.0}), places,
                                 es::zip(values, es::cast<double>(values)), sum_and_most)) == totals);
  CHECK(sends_little(es::scatter(es::fill(count, 0), places, es::cast<int>(places) + 1)) ==
        listed(count, [](int k) { return k < 5 ? k + 1 : 0; }));
}

TEST_CASE("long rows that lie together are spread over the ranks") {
  constexpr int rows = 120;
  constexpr int long_rows = 20;
  constexpr int length = count / long_rows;
  const auto lengths = split(es::cast<std::int64_t>(es::iota(rows) < long_rows) * length);
  const auto sums = tight().run(es::map(es::unconcat(split(es::iota(count)), lengths), es::sum));
  CHECK(es::mpi::collect(tight(), sums).to_vector() == listed(rows, [](int row) {
          return std::int64_t{row < long_rows ? (row * length * length) + (length * (length - 1) / 2) : 0};
        }));
  if (last_rank() > 0) CHECK(es::mpi::own_rows(tight(), sums).begin < long_rows);
}
