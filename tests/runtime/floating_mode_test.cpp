// No result depends on the caller's floating-point mode, and the caller keeps that mode.
#include "support/floating_modes.hpp"
#include "support/kernel_kinds.hpp"

#include <omp.h>

#include <cmath>
#include <thread>

namespace {

// The compiler works these out, in the default mode.
constexpr float tiny_product = 1e-30F * 1e-10F;
constexpr float one_third = 1.F / 3.F;
constexpr double two_thirds = 2. / 3.;

/// Gives what `work` does in `mode`, and checks that the mode is still set afterward.
template <class Work> auto in_mode(const FloatingMode& mode, const Work& work) {
  std::optional<ModeInForce> in_force(mode);
  const std::uint64_t before = floating_controls();
  auto result = work();
  const std::uint64_t after = floating_controls();
  in_force.reset();
  CHECK(after == before);
  return result;
}

/// The engines are new, so that each mode meets the optimizer and the code generator too.
void in_each_mode(const std::function<void(const FloatingMode&, const es::Engine&)>& test) {
  for (const FloatingMode& mode : floating_modes) {
    for (const es::Target target : {es::Target::interpreter, es::Target::cpu, es::Target::cuda}) {
      if (target == es::Target::cuda && tested_gpu == Gpu::none) continue;
      INFO(std::string(mode.name), ", target ", static_cast<int>(target));
      test(mode, in_mode(mode, [&] { return es::Engine({.target = target, .threads = 3, .disk_cache = false}); }));
    }
  }
}

/// The controls of each thread in a parallel region of the caller's.
std::vector<std::uint64_t> controls_of_own_threads() {
  std::vector<std::uint64_t> controls(3, floating_controls());
#pragma omp parallel num_threads(3) default(none) shared(controls)
  controls[static_cast<std::size_t>(omp_get_thread_num())] = floating_controls();
  return controls;
}

} // namespace

TEST_CASE("kernels keep subnormal numbers, round to nearest and never trap, whatever the caller's mode") {
  in_each_mode([](const FloatingMode& mode, const es::Engine& engine) {
    const std::size_t size = engine.options().target == es::Target::cpu ? 4'000'000 : 100;
    const std::vector<float> small(size, 1e-30F);
    const auto function = [](es::Vector<float> a, es::Exp<float> k, es::Exp<float> three) {
      const auto counted = [](auto values, float wanted) {
        return es::count(es::bit_cast<int>(values) == std::bit_cast<int>(wanted));
      };
      return std::tuple{counted(a * k, tiny_product), es::count(a * k > 0), counted(a / a / three, one_third),
                        counted(-a / a / three, -one_third), es::count(es::isnan((a - a) / (a - a)))};
    };
    const auto all = static_cast<std::int64_t>(size);
    CHECK(in_mode(mode, [&] { return engine.compile(function)(small, 1e-10F, 3.F); }) ==
          std::tuple{all, all, all, all, all});
    const auto halves = es::sum(1 / es::use({2.0, 2.0, 2.0}));
    CHECK(in_mode(mode, [&] { return engine.run(halves); }) == 1.5);
  });
}

TEST_CASE("constants, literals and arguments are converted and folded in the default mode") {
  in_each_mode([](const FloatingMode& mode, const es::Engine& engine) {
    using Float = es::Exp<float>;
    using Double = es::Exp<double>;
    CHECK(in_mode(mode, [&] {
            return engine.run(Float(1e-30F) * 1e-10F, Double(2) / 3, Double(-2) / 3, es::rint(Double(2.5)),
                              es::rint(Double(-2.5)), 1 / Double(0), es::cast<int>(es::sqrt(Double(-1))));
          }) == std::tuple{tiny_product, two_thirds, -two_thirds, 2., -2., HUGE_VAL, 0});
    CHECK(in_mode(mode, [&] {
            return engine.run(Float(1) * 0.1, Float(1) * 0.7, Float(1) * 1e-40, Float(1) * 16'777'217,
                              Double(1) * 1e-40F, Float(1) * 1e300);
          }) == std::tuple{0.1F, 0.7F, 1e-40F, 16'777'216.F, double{1e-40F}, HUGE_VALF});
    CHECK(in_mode(mode, [&] {
            const auto same = engine.compile([](Float x) { return x; });
            return std::tuple{same(0.1), same(0.7), same(1e-40)};
          }) == std::tuple{0.1F, 0.7F, 1e-40F});
  });
}

TEST_CASE("math functions give the same bits in every mode, also where the C library computes them") {
  const auto x = es::use({-100.0, 0.3, 709.5, 1e-310});
  const auto program = es::zip(es::exp(x), es::sinh(x), es::log(es::abs(x)), es::lgamma(x - 0.25));
  for (const es::Target target : {es::Target::interpreter, es::Target::cpu}) {
    const auto run = [&] { return es::Engine({.target = target, .disk_cache = false}).run(program).to_vector(); };
    const auto wanted = run();
    for (const FloatingMode& mode : floating_modes) CHECK_MESSAGE(in_mode(mode, run) == wanted, std::string(mode.name));
  }
}

TEST_CASE("every kind of kernel is explained, compiled, specialized and profiled with all traps on") {
  const es::Engine engine({.threads = 2, .disk_cache = false, .specialize_after = 0, .profile = true});
  for (const KernelKind& kind : kernel_kinds()) {
    INFO(kind.name);
    CHECK(in_mode(floating_modes.back(), [&] {
            const es::Report report = engine.explain(kind.program).specialized();
            std::ignore = report.text() + report.dot();
            return engine.run(kind.program).to_vector();
          }) == kind.wanted);
  }
  CHECK(in_mode(floating_modes.back(), [&] {
    engine.wait_idle();
    return engine.stats().specializations > 0 && !engine.profile().text().empty();
  }));
}

TEST_CASE("code that is specialized in the background does not inherit the caller's mode") {
  const auto function = [](es::Vector<float> v, es::Exp<float> k) { return v * 0 + es::exp(v * 0) * k * 1e-10F; };
  const std::vector<float> ones(20, 1);
  for (const FloatingMode& mode : floating_modes) {
    const es::Engine engine({.disk_cache = false, .specialize_after = 0});
    CHECK(in_mode(mode, [&] {
            const auto compiled = engine.compile(function);
            compiled(ones, 1e-30F);
            engine.wait_idle();
            return compiled(ones, 1e-30F).to_vector();
          }) == std::vector(20, tiny_product));
    CHECK(engine.stats().specializations == 1);
  }
}

TEST_CASE("numbers are printed alike in every mode") {
  const auto numbers = es::run(es::use({1e-40F, 0.7F, NAN}));
  const auto failing =
      es::check(es::Exp<bool>(false), es::Exp<int>(1), "{} {:.2f}", es::Exp<float>(1e-40F), es::Exp<double>(0.126));
  for (const FloatingMode& mode : floating_modes) {
    INFO(std::string(mode.name));
    CHECK(in_mode(mode, [&] { return (std::ostringstream() << numbers).str(); }) == "[1.e-40 7.e-01    nan]");
    CHECK(in_mode(mode, [&] { return problem_with_error<es::CheckError>([&] { es::run(failing); }, "1e-40 0.13"); }) ==
          "");
  }
}

TEST_CASE("the caller has its mode after a failure, while its function is traced, and in its callback") {
  for (const FloatingMode& mode : floating_modes) {
    for (const es::Target target : {es::Target::interpreter, es::Target::cpu}) {
      INFO(std::string(mode.name));
      std::vector<std::uint64_t> seen;
      const auto look = [&](const es::Progress& progress) {
        seen.push_back(floating_controls());
        return progress.steps < 2;
      };
      const es::Engine engine({.target = target, .progress = look});
      const auto function = [&](es::Array<int> a) {
        seen.push_back(floating_controls());
        return es::iterate(5, es::flatten(a), [](const es::Vector<int>& v) { return es::scan(v, std::plus{}); });
      };
      const auto [controls, problem] = in_mode(mode, [&] {
        return std::pair(floating_controls(),
                         problem_with_error<es::CanceledError>([&] { engine.compile(function)(Ints{1, 2}); }, "2"));
      });
      CHECK(problem == "");
      CHECK(seen == std::vector(3, controls));
    }
  }
}

TEST_CASE("a mode that a callback sets is the caller's, and does not reach the rest of the run") {
  const auto set_mode = [](const es::Progress&) { return std::fesetround(FE_DOWNWARD) == 0; };
  const auto step = [](const es::Vector<float>& v) -> es::Vector<float> { return es::reverse(v / v / 3); };
  const auto result = es::Engine({.progress = set_mode}).run(es::iterate(3, es::use({1.F, 2.F}), step));
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(rounding == FE_DOWNWARD);
  CHECK(result.to_vector() == std::vector{one_third, one_third});
}

TEST_CASE("OpenMP's threads have the caller's mode in its own regions, whoever started them") {
  const auto ones = es::fill(1 << 20, 1e-30F);
  const auto program = es::count(es::materialize(ones * 1e-10F) > 0);
  for (const bool starts_them_first : {false, true}) {
    // Each thread of the caller's has OpenMP threads of its own.
    std::jthread([&] {
      const auto [count, own, others] = in_mode(floating_modes.front(), [&] {
        if (starts_them_first) controls_of_own_threads();
        const std::int64_t found = es::Engine({.threads = 3}).run(program);
        return std::tuple{found, floating_controls(), controls_of_own_threads()};
      });
      CHECK(count == 1 << 20);
      CHECK(others == std::vector(3, own));
    }).join();
  }
}
