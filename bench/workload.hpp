// A row of the table: what is timed against what.
#pragma once

#include <espalier/espalier.hpp>

#include <functional>
#include <string>
#include <vector>

namespace es = espalier;

using Work = std::function<void()>;

/// A workload, compiled for one engine.
struct Program {
  Work run;
  Work check; ///< Runs it, and raises if the result is wrong.
};

/// A workload with its data.
struct Trial {
  std::function<Program(const es::Engine&)> compile;
  std::vector<Work> baselines; ///< The fastest counts. With none, the baseline is the unfused program.
  std::size_t bytes = 0;       ///< What must be read and written, if that bounds the speed.
};

/// Targets are our time over the baseline's.
struct Heading {
  std::string name, baseline;
  double must = 0, aim = 0; ///< 0 if there is none.
};

struct Workload {
  Heading heading;
  std::function<Trial()> prepare;
  bool specialize = true;
};

/// Compiles `function` for each engine, calls it on `arguments`, and gives its result to `check`.
template <class F, class Check, class... X> auto calling(F function, Check check, X... arguments) {
  // A check may hold a large array, whose copy would count as compile time.
  return [=, shared_check = std::make_shared<Check>(std::move(check))](const es::Engine& engine) {
    const auto call = [=, compiled = engine.compile(function)] { return compiled(arguments...); };
    return Program{.run = call, .check = [=] { (*shared_check)(call()); }};
  };
}

/// `side` is that of the square matrices; vectors have its square.
std::vector<Workload> core_workloads(std::size_t side);
std::vector<Workload> nested_workloads(std::size_t side);
std::vector<Workload> tree_workloads(std::size_t side);
std::vector<Workload> grid_workloads(std::size_t side);
std::vector<Workload> adaptive_workloads(std::size_t side);
