// Compiled functions, the caches, and what an engine promises to threads and processes.
#include "support/configurations.hpp"

#include <atomic>
#include <complex>
#include <numeric>
#include <thread>

namespace {

using Floats = std::vector<float>;

const auto axpy = [](es::Exp<float> a, es::Vector<float> x, es::Vector<float> y) { return a * x + y; };

template <class Error> void check_raises(const std::function<void()>& action, const std::string& text) {
  CHECK(problem_with_error<Error>(action, text) == "");
}

/// Sets a variable of the environment while it lives.
struct Setting {
  Setting(const char* variable, const char* value) : name(variable) { setenv(name, value, 1); }
  Setting(const Setting&) = delete;
  ~Setting() { unsetenv(name); }
  const char* name;
};

} // namespace

TEST_CASE("a compiled function takes scalars, ranges, tensors and arrays") {
  on_each([](const es::Engine& engine) {
    const auto f = engine.compile(axpy);
    const Floats x{1, 2, 3};
    const std::array<float, 3> y{4, 5, 6};
    const es::Tensor<float, 1> z = f(2.F, x, y);
    CHECK(z.to_vector() == Floats{6, 9, 12});
    CHECK(f(1, z, es::use(x)).to_vector() == Floats{7, 11, 15});
    CHECK(f(1, es::borrow(x) * 2, std::span(x)).to_vector() == Floats{3, 6, 9});
    CHECK(f(1, Floats{}, Floats{}).empty());
    check_raises<es::ShapeError>([&] { f(1, x, Floats{1}); }, "[3] and [1]");
  });
}

TEST_CASE("a compiled function takes matrices, tuples and any rank") {
  on_each([](const es::Engine& engine) {
    const Ints values{1, 2, 3, 4, 5, 6};
    const auto both = engine.compile([](es::Matrix<int> m) { return std::tuple{es::sum(m), es::sum(m, es::Axis{0})}; });
    const auto [total, columns] = both(es::borrow(values, {2, 3}));
    CHECK(total == 21);
    CHECK(columns.to_vector() == Ints{5, 7, 9});
    const auto last_axis = engine.compile([](es::Array<int> a) { return es::sum(a, es::Axis{-1}); });
    CHECK(last_axis(es::borrow(values, {3, 2})).to_vector() == Ints{3, 7, 11});
    CHECK(last_axis(es::borrow(values, {1, 2, 3})).shape() == Longs{1, 2});
    using Complex = std::complex<double>;
    const auto turn = engine.compile([](es::Exp<Complex> by, es::Vector<Complex> z) { return z * by; });
    CHECK(turn(Complex(0, 1), std::vector{Complex(1, 2)})[0] == Complex(-2, 1));
  });
}

TEST_CASE("a function is compiled once, and outlives its engine") {
  std::optional<es::Engine> engine(std::in_place, es::Options{.disk_cache = false});
  const auto f = engine->compile(axpy);
  for (std::size_t n = 0; n < 50; ++n) f(static_cast<float>(n), Floats(n), Floats(n));
  CHECK(engine->stats().compilations == 1);
  CHECK(engine->stats().compile_seconds > 0);
  engine.reset();
  CHECK(f(3, Floats{1}, Floats{1})[0] == 4);
}

TEST_CASE("into writes to the caller's memory, which may also be an argument") {
  on_each([](const es::Engine& engine) {
    Ints v(20000);
    std::iota(v.begin(), v.end(), 0);
    Ints out(v.size());
    const auto mirror = engine.compile([](es::Vector<int> a) { return es::reverse(a) + a[0]; });
    mirror.into(out, v);
    CHECK(out == Ints(v.rbegin(), v.rend()));
    mirror.into(v, v);
    CHECK(v == out);
    Ints a{1, 2};
    Ints b{3, 4};
    engine.compile([](es::Vector<int> x, es::Vector<int> y) { return std::tuple{y, x}; }).into(std::tie(a, b), a, b);
    CHECK(std::tuple(a, b) == std::tuple(Ints{3, 4}, Ints{1, 2}));
    check_raises<es::ShapeError>([&] { mirror.into(a, v); }, "the destination has 2 elements");
    CHECK(a == Ints{3, 4});
  });
}

TEST_CASE("into writes the numbers among the results to variables") {
  using Complex = std::complex<double>;
  on_each([](const es::Engine& engine) {
    const auto summarize = engine.compile([](es::Vector<int> v) {
      const auto real = es::cast<double>(v);
      return std::tuple{es::sum(v), es::complex(real, -real), es::complex(es::mean(real), 1), v * 2, v.size()};
    });
    Ints v{1, 2, 6};
    Ints doubled(3);
    std::vector<Complex> turned(3);
    int total = 0;
    Complex mean;
    std::int64_t size = 0;
    summarize.into(std::tie(total, turned, mean, doubled, size), v);
    CHECK(std::tuple(total, mean, size) == std::tuple(9, Complex(3, 1), std::int64_t{3}));
    CHECK(turned == std::vector<Complex>{{1, -1}, {2, -2}, {6, -6}});
    CHECK(doubled == Ints{2, 4, 12});
    summarize.into(std::tie(total, turned, mean, doubled, size), doubled);
    CHECK(total == 18);
    CHECK(doubled == Ints{4, 8, 24});
  });
}

TEST_CASE("into allocates nothing for a result that overlaps no argument") {
  const es::Engine engine;
  const Floats x(1 << 20, 1);
  Floats out(x.size());
  engine.compile(axpy).into(out, 2, x, x);
  CHECK(out == Floats(x.size(), 3));
  CHECK(engine.stats().peak_bytes < 4096);
}

TEST_CASE("the cache tells programs apart by their wiring") {
  const auto a = es::use({5});
  const auto b = es::use({2});
  expect((a + b) * a, {35});
  expect((a + b) * b, {14});
  expect((a + a) * b, {20});
}

TEST_CASE("a loop over values or sizes compiles at most three times") {
  for (const bool fuse : {true, false}) {
    const es::Engine engine({.fuse = fuse, .disk_cache = false});
    for (std::int64_t k = 0; k < 1000; ++k) {
      REQUIRE(engine.run(es::sum(es::iota(k / 3) * (k / 100) + k / 500)) ==
              (k / 3) * (k / 3 - 1) / 2 * (k / 100) + (k / 500) * (k / 3));
    }
    CHECK(engine.stats().compilations <= 3);
  }
}

TEST_CASE("the cache ignores where a program was written and which memory it reads") {
  const es::Engine engine({.disk_cache = false});
  CHECK(engine.run(es::sum(es::use({1, 2}))) == 3);
  CHECK(engine.run(es::sum(es::use({4, 5, 6}))) == 15);
  CHECK(engine.stats().compilations == 1);
}

TEST_CASE("the cache forgets the programs that were used longest ago") {
  const es::Engine engine({.disk_cache = false});
  const auto run_chain = [&](int length) {
    es::Exp<int> x = 0;
    for (int k = 0; k < length; ++k) x = x + 1;
    REQUIRE(engine.run(x) == length);
  };
  for (int length = 1; length <= 300; ++length) run_chain(length);
  run_chain(300);
  CHECK(engine.stats().compilations == 300);
  run_chain(1);
  CHECK(engine.stats().compilations == 301);
}

TEST_CASE("floating results have the same bits on any threads") {
  const es::Tensor<float, 1> data = es::run(es::random_normal<float>(840000, 3));
  const auto results = [&](const es::Options& options) {
    const es::Engine engine(options);
    std::vector<Floats> all;
    for (const int width : {1, 3, 4, 12, 1000}) {
      const auto m = es::exp(es::use(data, {data.size() / width, width}));
      const auto [total, rows, columns, running] =
          engine.run(es::sum(m), es::sum(m, es::Axis{1}), es::sum(m, es::Axis{0}), es::scan(m, std::plus{}, {0}));
      all.insert(all.end(), {{total}, rows.to_vector(), columns.to_vector(), running.to_vector()});
    }
    return all;
  };
  const auto wanted = results({.threads = 1});
  CHECK((results({.threads = 2}) == wanted));
  CHECK((results({.threads = 7}) == wanted));
}

TEST_CASE("threads may share an engine and a compiled function") {
  const es::Engine engine({.threads = 2});
  const auto total = engine.compile([](es::Index n) { return es::sum(es::iota(n)); });
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (std::int64_t thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::int64_t n = 200000 + thread; n < 200100; n += 6) {
        const std::int64_t wanted = n * (n - 1) / 2;
        right += total(n) == wanted && engine.run(es::scan(es::iota(n), std::plus{}))[n - 1] == wanted ? 1 : 0;
      }
    });
  }
  threads.clear();
  CHECK(right == 100);
}

TEST_CASE("the environment chooses the default options") {
  const Setting target("ESPALIER_TARGET", "interpreter");
  const Setting threads("ESPALIER_THREADS", "3");
  const Setting fuse("ESPALIER_FUSE", "0");
  const Setting specialize("ESPALIER_SPECIALIZE", "off");
  const Setting folder("ESPALIER_CACHE_DIR", "somewhere");
  const es::Options options = es::options_from_environment();
  CHECK(options.target == es::Target::interpreter);
  CHECK(options.threads == 3);
  CHECK(!options.fuse);
  CHECK(!options.specialize);
  CHECK(options.cache_dir == "somewhere");
}

TEST_CASE("a setting that means nothing is refused by name") {
  for (const auto& [name, value] : {std::pair("ESPALIER_TARGET", "gpu"), std::pair("ESPALIER_THREADS", "2x"),
                                    std::pair("ESPALIER_THREADS", "-1"), std::pair("ESPALIER_FUSE", "maybe")}) {
    const Setting setting(name, value);
    check_raises<es::FormatError>(es::options_from_environment, std::string(name) + " is \"" + value);
  }
  check_raises<es::Error>([] { es::Engine({.threads = -2}); }, "threads is -2");
  check_raises<es::Error>([] { es::Engine({.specialize_after = -1}); }, "specialize_after is -1");
  const Setting cpu("ESPALIER_CPU", "z80");
  check_raises<es::DeviceError>([] { es::Engine().run(es::iota(3)); }, "ESPALIER_CPU is \"z80\"");
}
