// Specialization: kernels that are recompiled in the background for values that recur.
#include "support/plain_grid.hpp"

#include "../../bench/small_matrices.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

es::Options eager(es::Options options = {}) {
  options.disk_cache = false;
  options.specialize_after = 0;
  return options;
}

void on_eager_engines(const std::function<void(const es::Engine&)>& test) {
  std::vector<Configuration> all{{"this processor", es::Engine(eager({.threads = 3}))},
                                 {"AVX2", engine_for_cpu("x86-64-v3", eager({.threads = 1}))}};
  all[1].engine.wait_idle();
  if (tested_gpu != Gpu::none) all.push_back({"GPU", es::Engine(eager({.target = es::Target::cuda}))});
  on_each(all, test);
}

Ints plain_products(const Ints& a, const Ints& b, std::size_t count, std::size_t n, std::size_t inner, std::size_t m) {
  Ints out(count * n * m);
  for (std::size_t at = 0; at < out.size(); ++at) {
    for (std::size_t k = 0; k < inner; ++k)
      out[at] += a[(at / m * inner) + k] * b[(((at / (n * m) * inner) + k) * m) + (at % m)];
  }
  return out;
}

/// Up to three stencils, for up to three steps, on a grid with short rows.
template <class T> void expect_stencils_on_short_rows(const es::Engine& engine, unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  Longs shape{1 + below(150), 1 + below(below(2) == 0 ? 4 : 33)};
  if (below(2) == 0) shape.insert(shape.begin(), 1 + below(9));
  if (below(8) == 0) shape[0] *= 100;
  std::vector<WeightedSum> sums(below(2) == 0 ? 1 : 1 + below(3));
  for (WeightedSum& sum : sums) sum = WeightedSum::random(random, shape.size(), 1 + below(2));
  const int steps = 1 + (below(2) * below(3));
  WeightedSum::Values wanted = random_grid(shape, seed);
  const es::Array<T> start = es::use(std::vector<T>(wanted.begin(), wanted.end()), shape);
  for (std::size_t k = 0; k < sums.size() * steps; ++k) wanted = sums[k % sums.size()].plain(wanted, shape);
  const auto step = [&](es::Array<T> grid) {
    for (const WeightedSum& sum : sums) grid = sum.stencil(grid);
    return grid;
  };
  const auto compiled =
      engine.compile([&](es::Array<T> grid) { return steps == 1 ? step(grid) : es::iterate(steps, grid, step); });
  for (int call = 0; call < 2; ++call) {
    engine.wait_idle();
    CHECK(compiled(start).to_vector() == std::vector<T>(wanted.begin(), wanted.end()));
  }
}

const auto scaled_total = [](es::Index n, es::Index factor) { return es::sum(es::iota(n) * factor); };

std::int64_t plain_total(std::int64_t n, std::int64_t factor) { return n * (n - 1) / 2 * factor; }

/// Takes a tenth of a second or more to compile.
es::Vector<double> long_chain(es::Vector<double> x) {
  for (int k = 0; k < 40; ++k) x = es::exp(-x * x);
  return x;
}

int compile_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "espalier-jit" ? 1 : 0;
  }
  return count;
}

int status_of_child(const std::function<int()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(work());
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

} // namespace

TEST_CASE("short rows whose elements share costly work are alike before and after they are specialized") {
  const auto turned = [](const es::Vector<double>& p, es::Index last) {
    const es::Exp<double> angle = es::pow(p[0], p[last]);
    return es::generate(3, [&](es::Index k) { return (es::sin(angle) * p[k]) + es::erf(angle); });
  };
  on_eager_engines([&](const es::Engine& engine) {
    const auto all = engine.compile([&](es::Matrix<double> points, es::Vector<std::int64_t> lasts) {
      return es::stack(es::zip_with(es::rows(points), lasts, turned));
    });
    for (const std::size_t count : {1001, 70}) {
      std::vector<double> points;
      for (const int each : random_ints(static_cast<std::int64_t>(3 * count), 1, 9)) points.push_back(each / 4.0);
      Longs lasts(count, 2);
      for (int call = 0; call < 2; ++call) {
        const std::vector<double> found = all(es::borrow(points, {count, std::size_t{3}}), lasts).to_vector();
        double error = 0;
        for (std::size_t at = 0; at < points.size(); ++at) {
          const double angle = std::pow(points[at / 3 * 3], points[(at / 3 * 3) + 2]);
          error += std::abs((std::sin(angle) * points[at]) + std::erf(angle) - found[at]);
        }
        CHECK(error < 1e-10);
        engine.wait_idle();
      }
      lasts[count - 1] = 3;
      CHECK(problem_with_error<es::BoundsError>([&] { all(es::borrow(points, {count, std::size_t{3}}), lasts); },
                                                "index 3")
                .empty());
    }
  });
}

TEST_CASE("small matrices multiply alike before and after they are specialized") {
  on_eager_engines([](const es::Engine& engine) {
    const auto multiply = engine.compile(products<int>);
    using Sizes = std::array<std::size_t, 4>;
    for (const auto [count, n, inner, m] : {Sizes{1001, 4, 4, 4}, {333, 3, 3, 3}, {77, 1, 2, 3}, {5, 9, 12, 2}}) {
      CAPTURE(count);
      const Ints a = random_ints(static_cast<std::int64_t>(count * n * inner), -9, 9, 1);
      const Ints b = random_ints(static_cast<std::int64_t>(count * inner * m), -9, 9, 2);
      const std::size_t before = engine.stats().specializations;
      for (int call = 0; call < 2; ++call) {
        CHECK(multiply(es::borrow(a, {count, n, inner}), es::borrow(b, {count, inner, m})).to_vector() ==
              plain_products(a, b, count, n, inner, m));
        engine.wait_idle();
      }
      CHECK(engine.stats().specializations > before);
    }
  });
}

TEST_CASE("stencils on short rows give the results of plain loops, before and after they are specialized") {
  const auto [first, count] = grid_seeds(12);
  const std::vector<Configuration> configurations{{"this processor", es::Engine(eager({.threads = 3}))},
                                                  {"AVX2", engine_for_cpu("x86-64-v3", eager({.threads = 1}))}};
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    const es::Engine& engine = configurations[seed / 2 % 2].engine;
    const std::size_t before = engine.stats().specializations;
    (seed % 2 == 0 ? expect_stencils_on_short_rows<std::uint8_t> : expect_stencils_on_short_rows<std::uint32_t>)(engine,
                                                                                                                 seed);
    CHECK(engine.stats().specializations > before);
  }
}

TEST_CASE("a specialized kernel still checks its bounds") {
  on_eager_engines([](const es::Engine& engine) {
    const auto shifted = engine.compile([](es::Matrix<int> m, es::Vector<std::int64_t> by) {
      return es::generate(m.shape(),
                          [&](es::Index i, es::Index j) { return m(i + by[0], j / 2 * 2) + m(i + by[0], j); });
    });
    const Ints values = random_ints(303, 0, 9);
    for (int call = 0; call < 2; ++call) {
      CHECK(shifted(es::borrow(values, {101, 3}), Longs{0})(100, 1) == values[300] + values[301]);
      CHECK(problem_with_error<es::BoundsError>([&] { shifted(es::borrow(values, {101, 3}), Longs{1}); }, "[101, ") ==
            "");
      engine.wait_idle();
    }
  });
}

TEST_CASE("floating results keep their bits when extents and scalars are compiled in") {
  const es::Tensor<float, 1> data = es::run(es::random_normal<float>(60000, 3));
  const auto program = [](es::Matrix<float> m, es::Exp<float> by) {
    const auto x = es::pow(es::abs(m), by) / by + m * by;
    return std::tuple{es::fill(1, es::sum(x)), es::sum(x, es::Axis{1}), es::sum(x, es::Axis{0}),
                      es::scan(x, std::plus{}, {0})};
  };
  on_eager_engines([&](const es::Engine& engine) {
    const auto compiled = engine.compile(program);
    for (const auto& [width, by] : {std::pair(3, 2.F), {12000, 3.F}}) {
      const auto results = [&, w = width, factor = by] {
        const auto [total, rows, columns, running] = compiled(es::use(data, {data.size() / w, w}), factor);
        return std::vector{total.to_vector(), rows.to_vector(), columns.to_vector(), running.to_vector()};
      };
      const auto generic = results();
      engine.wait_idle();
      CHECK((results() == generic));
    }
  });
}

TEST_CASE("code is swapped in the middle of a loop") {
  std::optional<es::Engine> engine;
  std::size_t halfway = 0;
  const auto wait_at_step_five = [&](const es::Progress& progress) {
    if (progress.steps != 5) return true;
    engine->wait_idle();
    halfway = engine->stats().specializations;
    return true;
  };
  engine.emplace(eager({.time_depth = 1, .progress = wait_at_step_five}));
  const auto is_small = [](const es::Vector<int>& v) { return v[0] < 10; };
  const auto count_up = [](const es::Vector<int>& v) { return es::reverse(v) + 1; };
  CHECK(engine->run(es::while_loop(es::use({0, 0, 0}), is_small, count_up)).to_vector() == Ints{10, 10, 10});
  CHECK(halfway > 0);
}

TEST_CASE("nothing is specialized before it has taken enough time, or when that is off") {
  for (const es::Options& options : {es::Options{.specialize_after = 1000}, eager({.specialize = false})}) {
    const es::Engine engine(options);
    const auto total = engine.compile(scaled_total);
    for (int call = 0; call < 1000; ++call) REQUIRE(total(100, 3) == plain_total(100, 3));
    engine.wait_idle();
    CHECK(engine.stats().specializations == 0);
  }
}

TEST_CASE("equal requests are merged, and a scalar that keeps changing stays a parameter") {
  const es::Engine engine({.threads = 1, .disk_cache = false, .specialize_after = 1e-5});
  const auto total = engine.compile(scaled_total);
  for (std::int64_t factor = 0; factor < 3000; ++factor) REQUIRE(total(20000, factor) == plain_total(20000, factor));
  engine.wait_idle();
  CHECK(engine.stats().specializations == 1);
  CHECK(engine.stats().kernel_compilations == 1);
  CHECK(total(20001, 2) == plain_total(20001, 2));
}

TEST_CASE("a kernel is still specialized after it has outlived many sizes") {
  const es::Engine engine({.threads = 1, .disk_cache = false, .specialize_after = 1e-7});
  const auto total = engine.compile([](es::Vector<int> v) { return es::sum(v); });
  const Ints ones(200000, 1);
  for (std::size_t fewer = 0; fewer < 40; ++fewer) {
    const std::size_t before = engine.stats().specializations;
    for (int call = 0; call < 200; ++call) total(std::span(ones).subspan(fewer));
    engine.wait_idle();
    REQUIRE(engine.stats().specializations > before);
  }
}

TEST_CASE("a kernel keeps the eight versions that it used last") {
  const es::Engine engine(eager());
  const auto total = engine.compile(scaled_total);
  const auto compilations_for = [&](std::int64_t n) {
    const std::size_t before = engine.stats().specializations;
    CHECK(total(n, 2) == plain_total(n, 2));
    engine.wait_idle();
    return engine.stats().specializations - before;
  };
  for (std::int64_t n = 1; n <= 9; ++n) CHECK(compilations_for(n) == 1);
  CHECK(compilations_for(2) == 0);
  CHECK(compilations_for(1) == 1);
}

TEST_CASE("equal kernels compile once, in a program and between programs") {
  const es::Engine engine({.fuse = false, .disk_cache = false});
  const auto v = es::use({1, 2, 3});
  const auto added = [&](int times) {
    es::Vector<int> total = v * 2;
    for (int k = 0; k < times; ++k) total = total + v;
    return total;
  };
  CHECK(engine.explain(added(4)).kernels() == 5);
  CHECK(engine.run(added(4)).to_vector() == Ints{6, 12, 18});
  CHECK(engine.run(added(1)).to_vector() == Ints{3, 6, 9});
  CHECK(engine.stats().compilations == 2);
  CHECK(engine.stats().kernel_compilations == 2);
}

TEST_CASE("the compile threads come with work and go without it") {
  const es::Engine engine(eager());
  const auto chain = engine.compile(long_chain);
  chain(std::vector{1.0});
  CHECK(compile_threads() + static_cast<int>(engine.stats().specializations) > 0);
  engine.wait_idle();
  for (int wait = 0; wait < 3000 && compile_threads() > 0; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(compile_threads() == 0);
}

TEST_CASE("an engine may be destroyed, and a process forked, while it compiles") {
  const std::vector<double> zeros(5);
  std::optional<es::Engine> engine(std::in_place, eager());
  std::optional chain = engine->compile(long_chain);
  const double wanted = (*chain)(zeros)[0];
  for (std::size_t size = 1; size < 5; ++size) (*chain)(std::span(zeros).first(size));
  CHECK(status_of_child([&] {
          engine->wait_idle();
          const bool is_right = (*chain)(std::vector<double>(6))[5] == wanted;
          engine->wait_idle();
          return is_right && engine->stats().specializations == 6 && engine->run(es::sum(es::iota(4))) == 6 ? 0 : 1;
        }) == 0);
  const es::Tensor<double, 1> result = (*chain)(std::vector<double>(7));
  chain.reset();
  engine.reset();
  CHECK(result[6] == wanted);
}

TEST_CASE("a forked child gets the versions that its parent had asked for, without waiting") {
  const es::Engine engine(eager({.threads = 1}));
  const auto total = engine.compile(scaled_total);
  const auto call_with_eight_sizes = [&] {
    for (std::int64_t n = 1; n <= 8; ++n) total(n, 2);
  };
  call_with_eight_sizes();
  CHECK(status_of_child([&] {
          for (; engine.stats().specializations < 8; usleep(1000)) call_with_eight_sizes();
          return 0;
        }) == 0);
}
