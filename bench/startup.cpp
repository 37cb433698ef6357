#include "startup.hpp"

#include "command.hpp"
#include "data.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace {

constexpr int rounds = 7;

Comparison compare(const Heading& heading, const std::function<double()>& ours, const std::function<double()>& theirs) {
  std::vector<double> our_samples;
  std::vector<double> their_samples;
  for (int round = 0; round < rounds; ++round) {
    our_samples.push_back(ours());
    if (theirs) their_samples.push_back(theirs());
  }
  return {heading, timing_of(our_samples), theirs ? std::optional(timing_of(their_samples)) : std::nullopt};
}

std::function<double()> printed_by(const std::string& command) {
  return [=] { return std::stod(output_of(command)); };
}

std::function<double()> timing(const std::string& command) {
  return [=] { return seconds_for([&] { output_of(command); }); };
}

std::string readme_example() {
  std::ostringstream readme;
  readme << std::ifstream(SOURCE_FOLDER "/README.md").rdbuf();
  const std::string text = readme.str();
  const std::size_t fence = text.find("```cpp\n");
  if (fence == std::string::npos) throw std::runtime_error("README.md has no C++ example");
  const std::size_t first = text.find('\n', fence) + 1;
  return text.substr(first, text.find("```", first) - first);
}

std::function<double()> compiling(const std::string& source) {
  const std::string command = fmt::format("printf %s {0} | {1} -std=c++20 -O2 -I{2}/runtime/include -I{2}/dsl/include "
                                          "-I{2}/jit/include -c -x c++ - -o /dev/null",
                                          for_shell(source), for_shell(COMPILER), for_shell(SOURCE_FOLDER));
  return timing(command);
}

std::string python(const char* script) { return "python3 " + for_shell(std::string(SOURCE_FOLDER "/bench/") + script); }

Comparison first_prices(const Heading& heading, bool peers) {
  const TemporaryFolder cache;
  const std::string ours = fmt::format("ESPALIER_CACHE_DIR={} exec {}", for_shell(cache.path), for_shell(FIRST_PRICES));
  const std::string numba = fmt::format("NUMBA_CACHE_DIR={} exec {}", for_shell(cache.path), python("first_prices.py"));
  const std::string total = output_of(ours); // The first run of each program fills its cache.
  if (peers) require_close(std::array{std::stod(total)}, std::array{std::stod(output_of(numba))}, 1e-9);
  return compare(heading, timing(ours), peers ? timing(numba) : nullptr);
}

constexpr const char* standard_headers = "#include <vector>\n#include <complex>\n#include <iostream>\n";

Comparison first_passes(const Heading& heading) {
  const auto cold_run = [] {
    const TemporaryFolder cache;
    return timing(fmt::format("ESPALIER_CACHE_DIR={} exec {} --passes fold,prune,flatten,lift {}",
                              for_shell(cache.path), for_shell(TREE_COMMAND),
                              for_shell(SOURCE_FOLDER "/tests/trees/scheme/traps.scm")))();
  };
  return compare(heading, cold_run, compiling(standard_headers));
}

/// Times `compile`, which makes optimized code, for a function of this many reads.
std::function<double()> compiling_reads(int count) {
  const auto follow = [count](es::Vector<std::int64_t> next) {
    return es::map(next, [&](es::Index at) {
      for (int k = 0; k < count; ++k) at = next[at];
      return at;
    });
  };
  return [=] { return seconds_for([&] { es::Engine({.disk_cache = false}).compile(follow); }); };
}

Comparison small_call(const Heading& heading, bool peers) {
  constexpr int calls = 200000;
  const es::Engine engine({.disk_cache = false});
  const auto axpy =
      engine.compile([](es::Exp<double> a, es::Vector<double> x, es::Vector<double> y) { return a * x + y; });
  const std::vector<double> x(16, 1);
  const std::vector<double> y(16, 1);
  const auto many_calls = [&] {
    for (int call = 0; call < calls; ++call) axpy(2.0, x, y);
  };
  settle(many_calls, engine);
  require_close(axpy(2.0, x, y), std::vector<double>(16, 3), 0);
  return compare(
      heading, [&] { return seconds_for(many_calls) / calls; }, peers ? printed_by(python("small_call.py")) : nullptr);
}

} // namespace

std::vector<SeparateRow> ranks_against_threads() {
  std::vector<SeparateRow> rows;
#ifdef ON_RANKS
  for (const auto& [workload, name] :
       {std::pair("jacobi", "32 Jacobi steps"), {"differences", "Sum of squared differences"}}) {
    const std::string program = fmt::format("{} {}", for_shell(ON_RANKS), workload);
    const std::string ranks =
        "OMP_NUM_THREADS=1 mpiexec --allow-run-as-root --use-hwthread-cpus --bind-to hwthread -n 2 " + program;
    rows.push_back(
        {{fmt::format("{}, on 2 MPI ranks of 1 thread", name), "ourselves, 1 process of 2 threads", 1.25, 1.05},
         [=](const Heading& heading) {
           return compare(heading, printed_by(ranks), printed_by("OMP_NUM_THREADS=2 " + program + " alone"));
         }});
  }
#endif
  return rows;
}

std::vector<SeparateRow> startup_costs(bool peers) {
  const auto first_run = [=](const Heading& heading) {
    const std::string jax = "JAX_PLATFORMS=cpu " + python("first_run.py");
    return compare(heading, printed_by(for_shell(FIRST_RUN)), peers ? printed_by(jax) : nullptr);
  };
  const auto build = [](const Heading& heading) {
    return compare(heading, compiling(readme_example()), compiling(standard_headers));
  };
  return {{{"One call of a·x + y on 16 doubles", "NumPy", 1, 0.3},
           [=](const Heading& heading) { return small_call(heading, peers); }},
          {{"A new process prices 1,000 options, warm disk cache", "Numba with `cache=True`", 0.1, 0.02},
           [=](const Heading& heading) { return first_prices(heading, peers); }},
          {{"First run of a dot product, nothing cached", "JAX's first call", 0.2, 0.1}, first_run},
          {{"A new process runs four Scheme passes on a small file, nothing cached",
            "compiling `<vector>`, `<complex>` and `<iostream>`", 1.25, 0.5},
           first_passes},
          {{"Compiling one function of 1,000 checked reads", "one of 100", 12, 10},
           [](const Heading& heading) { return compare(heading, compiling_reads(1000), compiling_reads(100)); }},
          {{"Compiling the README's example at -O2", "`<vector>`, `<complex>` and `<iostream>` alone", 3, 3}, build}};
}
