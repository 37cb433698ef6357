#include "startup.hpp"

#include "command.hpp"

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
  return [=] { return seconds_for([&] { output_of(command); }); };
}

} // namespace

std::vector<SeparateRow> startup_costs(bool peers) {
  const auto first_run = [=](const Heading& heading) {
    const std::string jax = "JAX_PLATFORMS=cpu python3 " + for_shell(SOURCE_FOLDER "/bench/first_run.py");
    return compare(heading, printed_by(for_shell(FIRST_RUN)), peers ? printed_by(jax) : nullptr);
  };
  const auto build = [](const Heading& heading) {
    return compare(heading, compiling(readme_example()),
                   compiling("#include <vector>\n#include <complex>\n#include <iostream>\n"));
  };
  return {{{"First run of a dot product, nothing cached", "JAX's first call", 1.0, 0.3}, first_run},
          {{"Compiling the README's example at -O2", "`<vector>`, `<complex>` and `<iostream>` alone", 3, 3}, build}};
}
