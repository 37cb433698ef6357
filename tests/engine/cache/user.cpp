// A program that uses the default engine, for disk_cache_test.py. Its arguments are what it does, in order. It fails if
// a result is wrong, and otherwise prints its engine's counts as JSON.
#include "../../gpu/simulator/controls.hpp"
#include "../../support/floating_modes.hpp"

#include <espalier/espalier.hpp>

#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

namespace es = espalier;

namespace {

enum class Fault : std::uint8_t { none, full_disk, killed };
Fault fault = Fault::none;

void require(bool is_right) {
  if (!is_right) throw std::runtime_error("a result is wrong");
}

/// Three programs: with a loop and a sort, with a stencil, and with a check that fails.
void run_programs(const es::Engine& engine) {
  const es::Vector<int> v = es::use({3, 1, 2});
  const auto step = [](const es::Vector<int>& x) { return es::scan(es::sort(x), std::plus{}); };
  require(engine.run(es::iterate(2, v, step)).to_vector() == std::vector{1, 4, 10});
  const auto beside = [](auto at) { return at(-1) + at(1); };
  require(engine.run(es::stencil(v, es::boundary::wrap, beside)).to_vector() == std::vector{3, 5, 4});
  try {
    engine.run(es::gather(v, v));
    require(false);
  } catch (const es::BoundsError& error) {
    require(std::string(error.what()).find("user.cpp") != std::string::npos);
  }
}

/// Each `number` gives a different program, but all have the same kernel.
void run_numbered(const es::Engine& engine, int number) {
  es::Exp<int> total = es::sum(es::use({1, 2}));
  for (int bit = 0; bit < 8; ++bit) total = ((number >> bit) & 1) != 0 ? total + 0 : total - 0;
  require(engine.run(total) == 3);
}

/// The optimizer folds the product into a constant, which is subnormal.
void run_tiny_product(const es::Engine& engine) {
  constexpr auto wanted = std::bit_cast<std::uint32_t>(1e-30F * 1e-10F);
  require(std::bit_cast<std::uint32_t>(engine.run(es::Exp<float>(1e-30F) * 1e-10F)) == wanted);
}

/// Has the kernels of a sum, of a scan and of a maximum, and with `is_edited`, of a minimum in place of that.
void run_stages(const es::Engine& engine, bool is_edited) {
  const es::Vector<int> v = es::use({3, 1, 2});
  const es::Vector<int> sums = es::reverse(es::scan(v - es::sum(v), std::plus{}));
  const es::Exp<int> found =
      es::fold(sums, is_edited ? 0 : -99, [&](auto a, auto b) { return is_edited ? es::min(a, b) : es::max(a, b); });
  require(engine.run(found) == (is_edited ? -12 : -3));
}

void run_math(const es::Engine& engine) {
  require(std::abs(engine.run(es::sum(es::sin(es::use(std::vector(20, 1.0))))) - (20 * std::sin(1.0))) < 1e-12);
}

/// Calls with new sizes until it sees a compile thread that may run on this many processors.
void await_compile_thread(const es::Engine& engine, int processors) {
  const auto total = engine.compile([](es::Index n) { return es::sum(es::iota(n)); });
  for (int n = 1; n < 200; ++n) {
    total(n);
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      cpu_set_t allowed{};
      sched_getaffinity(std::stoi(task.path().filename()), sizeof allowed, &allowed);
      if (name == "espalier-jit" && CPU_COUNT(&allowed) == processors) return;
    }
  }
  require(false);
}

/// Drops all capabilities, so that file permissions apply to root too.
void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> none{};
  require(syscall(SYS_capset, &header, none.data()) == 0);
}

void print_counts(const es::Engine& engine) {
  const es::Stats stats = engine.stats();
  const es::CacheUsage usage = engine.cache_usage();
  std::cout << "{\"programs\": " << stats.compilations << ", \"kernels\": " << stats.kernel_compilations
            << ", \"specialized\": " << stats.specializations << ", \"hits\": " << stats.disk_hits
            << ", \"entries\": " << usage.entries << ", \"bytes\": " << usage.bytes << "}\n"
            << usage.problem << std::flush;
}

void obey(const std::vector<std::string>& words) {
  es::Options options = es::options_from_environment();
  options.specialize_after = 1000;
  es::Engine engine(options);
  int number = 0;
  const std::map<std::string, std::function<void()>> actions{
      {"programs", [&] { run_programs(engine); }},
      {"program", [&] { run_numbered(engine, number); }},
      {"literal", [&] { require(engine.run(es::use({2.0}) * (number + 0.5))[0] == (2 * number) + 1); }},
      {"stages", [&] { run_stages(engine, number != 0); }},
      {"length",
       [&] { require(engine.run(es::sum(es::use(std::vector(static_cast<std::size_t>(number), 2)))) == 2 * number); }},
      {"stop", [] { kill(getpid(), SIGSTOP); }},
      {"flush-to-zero", flush_subnormals_to_zero},
      {"tiny-product", [&] { run_tiny_product(engine); }},
      {"math", [&] { run_math(engine); }},
      {"limit", [&] { options.cache_bytes = static_cast<std::size_t>(number), engine = es::Engine(options); }},
      {"eager", [&] { options.specialize_after = 0, engine = es::Engine(options); }},
      {"wait", [&] { engine.wait_idle(); }},
      {"compiling-on", [&] { await_compile_thread(engine, number); }},
      {"clear", [&] { engine.clear_cache(); }},
      {"capability", [&] { simulator::controls().capability = number; }},
      {"unprivileged", drop_capabilities},
      {"full-disk", [] { fault = Fault::full_disk; }},
      {"killed", [] { fault = Fault::killed; }},
      {"exit", [&] { print_counts(engine), std::exit(0); }},
  };
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos) number = std::stoi(word.substr(equals + 1));
    actions.at(word.substr(0, equals))();
  }
  print_counts(engine);
}

} // namespace

// Replaces the C library's `write`. While a fault is injected, only the first 100 bytes of a file get through.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int file, const void* bytes, std::size_t count) {
  struct stat status{};
  if (fault == Fault::none || fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
    return syscall(SYS_write, file, bytes, count);
  if (status.st_size == 0) return syscall(SYS_write, file, bytes, std::min<std::size_t>(count, 100));
  if (fault == Fault::killed) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return -1;
}

int main(int count, char** arguments) {
  try {
    obey({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
