// Makes a workload of an irregular program and its twin, which solves the same problem in plain C++.
#pragma once

#include "../workload.hpp"

#include <algorithm>
#include <memory>

namespace irregular {

using es::Exp;
using es::Index;
using es::Vector;

/// The first attempts are programs as a newcomer wrote them from the manual. They measure the compiler, so never tune
/// them.
struct Problems {
  std::vector<Workload> first_attempts, further;
};

// Each problem has `1 / shrink` of its full size.
Problems event_problems(std::size_t shrink);
Problems graph_problems(std::size_t shrink);
Problems table_problems(std::size_t shrink);
Problems text_problems(std::size_t shrink);

struct AreEqual {
  template <class Found, class Wanted> bool operator()(const Found& found, const Wanted& wanted) const {
    if constexpr (std::is_arithmetic_v<Found>) {
      return found == wanted;
    } else {
      return std::equal(found.begin(), found.end(), wanted.begin(), wanted.end());
    }
  }
};

/// `pose` makes the data that `program` and `twin` take. Each call builds the graph and runs it, as a first program
/// does.
template <class Pose, class Ours, class Twin, class Agree = AreEqual>
Workload against_twin(const std::string& name, Pose pose, Ours program, Twin twin, Agree agree = {}) {
  const auto prepare = [=] {
    const auto data = std::make_shared<const decltype(pose())>(pose());
    const auto wanted = std::make_shared<const decltype(twin(*data))>(twin(*data));
    const auto compile = [=](const es::Engine& engine) {
      const auto run = [=] { return engine.run(program(*data)); };
      const auto check = [=] {
        if (!agree(run(), *wanted)) throw std::runtime_error("the result differs from the twin's");
      };
      const auto save = [=](const std::string& folder) {
        if constexpr (requires { save_arguments(folder, *data); }) {
          save_arguments(folder, *data);
          save_parts(folder + "/result", run());
        }
      };
      return Program{
          .run = run, .check = check, .save = save, .explain = [=] { return engine.explain(program(*data)); }};
    };
    return Trial{compile, {[=] { twin(*data); }}};
  };
  return {.heading = {name, "plain C++"}, .prepare = prepare, .runs_unfused = false};
}

} // namespace irregular
