// Describes a benchmark: an Espalier program, its data, and the baselines that it is timed against.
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
  Work check;                                          ///< Runs it, and throws if the result is wrong.
  std::function<void(const std::string& folder)> save; ///< Writes its arguments and results, for the peers.
  std::function<es::Report()> explain;
};

/// A workload with its data.
struct Trial {
  std::function<Program(const es::Engine&)> compile;
  std::vector<Work> baselines; ///< The fastest is reported. If empty, the unfused program is the baseline.
  std::size_t bytes = 0;       ///< The least memory traffic of one call, or 0 if bandwidth is not the limit.
};

/// How a workload appears in the tables.
struct Heading {
  std::string name;
  std::string baseline; ///< If this is the name of a peer, that peer is the baseline.
  /// The highest acceptable ratio of our time to the baseline's, and the ratio that we work toward. 0 means no target.
  double must = 0, aim = 0;
  /// The workload's title in the chart and the short table of docs/performance.md. Empty if it is not shown there.
  std::string headline = {};
};

struct Workload {
  Heading heading;
  std::function<Trial()> prepare;
  std::string for_peers = {}; ///< The name of its function in peers/, or empty if no peer implements it.
  bool specialize = true;
  bool runs_unfused = true; ///< False where the unfused program could take gigabytes, as that of a matrix product does.
};

/// The two ratios of a `Heading`.
struct Targets {
  double must = 0, aim = 0;
};

/// Workloads that are judged together, by the geometric mean of their ratios and by the worst one.
struct Suite {
  std::string name; ///< It is put before the name of each workload.
  std::vector<Workload> workloads;
  Targets mean, worst;
  std::string apart = {}; ///< The name of a workload that counts in the mean, but not as the worst.
};

/// Writes a `.npy` file for each number or array in `value`. Sorting the file names gives the order of the parts.
template <class X> void save_parts(const std::string& name, const X& value) {
  if constexpr (std::is_arithmetic_v<X>) {
    es::save_npy(name + ".npy", std::array{value});
  } else if constexpr (requires { std::tuple_size<X>::value; }) {
    std::apply([&, k = 0](const auto&... parts) mutable { (save_parts(name + std::to_string(k++), parts), ...); },
               value);
  } else if constexpr (requires { value.data(); }) {
    es::save_npy(name + ".npy", value);
  } else if constexpr (requires { value.to_vector(); }) {
    save_parts(name, std::tuple{value.template field<0>(), value.template field<1>()});
  } else {
    save_parts(name, es::run(value));
  }
}

/// Makes a `Trial::compile` whose program calls `function` on `arguments`, and has its result verified by `check`.
template <class F, class Check, class... X> auto calling(F function, Check check, X... arguments) {
  // The check is shared because it may hold a large array, and copying that would be counted as compile time.
  return [=, shared_check = std::make_shared<Check>(std::move(check))](const es::Engine& engine) {
    const auto compiled = engine.compile(function);
    const auto call = [=] { return compiled(arguments...); };
    const auto save = [=](const std::string& folder) {
      save_parts(folder + "/argument", std::tuple{arguments...});
      save_parts(folder + "/result", call());
    };
    return Program{.run = call,
                   .check = [=] { (*shared_check)(call()); },
                   .save = save,
                   .explain = [=] { return compiled.explain(arguments...); }};
  };
}

/// Square matrices are `side` by `side`, and vectors have the same number of elements.
std::vector<Workload> core_workloads(std::size_t side);
std::vector<Workload> nested_workloads(std::size_t side);
std::vector<Workload> tree_workloads(std::size_t side);
std::vector<Workload> expression_workloads(std::size_t side);
std::vector<Workload> grid_workloads(std::size_t side);
std::vector<Workload> adaptive_workloads(std::size_t side);
std::vector<Workload> primitive_workloads(std::size_t side);
std::vector<Workload> derivative_workloads(std::size_t side);
std::vector<Suite> derivative_suites(std::size_t side);
std::vector<Suite> irregular_suites(std::size_t side);
/// These have fixed sizes.
std::vector<Suite> dense_suites();
