// Runs every kind of kernel beside a caller's own threads, processes and OpenMP settings.
#include "support/kernel_kinds.hpp"

#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace {

/// The names of the programs that give a wrong result.
std::string wrong_kinds(const es::Engine& engine) {
  std::string names;
  for (const KernelKind& kind : kernel_kinds())
    names += engine.run(kind.program).to_vector() == kind.wanted ? "" : kind.name + "; ";
  return names;
}

} // namespace

TEST_CASE("every kind of kernel ends with far more threads than cores") {
  CHECK(wrong_kinds(es::Engine({.threads = std::min(16 * omp_get_num_procs(), 256)})) == "");
}

TEST_CASE("every kind of kernel runs inside the caller's parallel region") {
  const es::Engine engine({.threads = 4});
  std::array<std::string, 3> wrong{"not run", "not run", "not run"};
#pragma omp parallel for num_threads(3) default(none) shared(engine, wrong)
  for (std::string& each : wrong) each = wrong_kinds(engine);
  for (const std::string& each : wrong) CHECK(each == "");
}

TEST_CASE("every kind of kernel ends when OpenMP gives fewer threads than it was asked for") {
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(0);
  CHECK(wrong_kinds(es::Engine({.threads = 7})) == "");
  omp_set_max_active_levels(levels);
}

TEST_CASE("every kind of kernel runs in a team that an earlier launch has gathered, for several callers and engines") {
  const es::Engine shared({.threads = 3});
  const auto large = es::materialize(es::iota<int>(1 << 20));
  const es::Exp<int> zero = es::minimum(es::reverse(large));
  std::array<std::string, 3> wrong;
  const auto run_all = [&](const es::Engine& engine, std::string& names) {
    for (const KernelKind& kind : kernel_kinds()) {
      const es::Vector<int> later = es::cond(zero == 0, kind.program, es::use({0}));
      names += engine.run(later).to_vector() == kind.wanted ? "" : kind.name + "; ";
    }
  };
  {
    const std::jthread first([&] { run_all(shared, wrong[0]); });
    const std::jthread second([&] { run_all(shared, wrong[1]); });
    run_all(es::Engine({.threads = 2}), wrong[2]);
  }
  for (const std::string& each : wrong) CHECK(each == "");
}

TEST_CASE("a progress callback runs outside the engine's parallel region, and may use an engine itself") {
  std::vector<int> levels;
  const auto callback = [&](const es::Progress&) {
    levels.push_back(omp_get_level());
    return es::Engine({.threads = 2}).run(es::sum(es::iota(1 << 20))) == (std::int64_t{1} << 19) * ((1 << 20) - 1);
  };
  const auto step = [](const es::Vector<int>& v) -> es::Vector<int> { return v + es::maximum(v); };
  const auto program = es::minimum(es::iterate(3, es::fill(1 << 20, 1), step));
  CHECK(es::Engine({.threads = 3, .progress = callback}).run(program) == 8);
  CHECK(levels == std::vector{0, 0, 0});
}

TEST_CASE("a forked child runs every kind of kernel, with its parent's engine and with a new one") {
  const es::Engine engine({.threads = 2, .specialize_after = 0});
  REQUIRE(wrong_kinds(engine) == "");
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    _exit(wrong_kinds(engine).empty() && wrong_kinds(es::Engine({.threads = 2})).empty() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("keys are numbered by hundreds of threads whose shares do not come out even" * doctest::test_suite("large")) {
  Longs keys(std::size_t{256} * 32769);
  for (std::size_t k = 0; k < keys.size(); ++k) keys[k] = static_cast<std::int64_t>(k % 3) << 40U;
  CHECK(es::Engine({.threads = 256}).run(es::unique(es::borrow(keys))).to_vector() ==
        Longs{0, std::int64_t{1} << 40U, std::int64_t{2} << 40U});
}
