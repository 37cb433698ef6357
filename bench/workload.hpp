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
  Work check;                                          ///< Runs it, and raises if the result is wrong.
  std::function<void(const std::string& folder)> save; ///< Writes its arguments and results, for the peers.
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
  std::string for_peers = {}; ///< Its name among the peers' programs, if it has one.
  bool specialize = true;
};

/// Writes a `.npy` file for each number or array in `value`. Their names sort in that order.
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

/// Compiles `function` for each engine, calls it on `arguments`, and gives its result to `check`.
template <class F, class Check, class... X> auto calling(F function, Check check, X... arguments) {
  // A check may hold a large array, whose copy would count as compile time.
  return [=, shared_check = std::make_shared<Check>(std::move(check))](const es::Engine& engine) {
    const auto call = [=, compiled = engine.compile(function)] { return compiled(arguments...); };
    const auto save = [=](const std::string& folder) {
      save_parts(folder + "/argument", std::tuple{arguments...});
      save_parts(folder + "/result", call());
    };
    return Program{.run = call, .check = [=] { (*shared_check)(call()); }, .save = save};
  };
}

/// `side` is that of the square matrices; vectors have its square.
std::vector<Workload> core_workloads(std::size_t side);
std::vector<Workload> nested_workloads(std::size_t side);
std::vector<Workload> tree_workloads(std::size_t side);
std::vector<Workload> grid_workloads(std::size_t side);
std::vector<Workload> adaptive_workloads(std::size_t side);
