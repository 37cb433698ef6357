// Makes a workload of an Espalier program and the problem that it solves.
#pragma once

#include "../workload.hpp"
#include "formulas.hpp"
#include "twins.hpp"

using es::Axis;
using es::Index;
using Matrix = es::Matrix<double>;
using Vector = es::Vector<double>;

/// Calls `f` with each input of the problem, borrowed as an array of the given rank.
template <int... Ranks, class T, class F> auto with_inputs(const Problem<T>& problem, const F& f) {
  const auto borrowed = [&](std::size_t k) {
    const SharedArray<T>& input = problem.inputs.at(k);
    return es::borrow(std::span<const T>(input), input.shape());
  };
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return f(borrowed(K).template as_rank<Ranks>()...);
  }(std::make_index_sequence<sizeof...(Ranks)>{});
}

/// Runs the twin, and returns a function that checks a tensor against its result.
template <class T> auto solving(const Problem<T>& problem) {
  problem.twin();
  return
      [=](const auto& found) { require_solution<T>(problem, {found.data(), static_cast<std::size_t>(found.size())}); };
}

/// A trial in which each call builds the graph and runs it, as a first program does.
template <class T> Trial building_each_time(const Problem<T>& problem, const std::function<es::Array<T>()>& build) {
  const auto compile = [=, check = solving(problem)](const es::Engine& engine) {
    return Program{.run = [=] { engine.run(build()); },
                   .check = [=] { check(engine.run(build())); },
                   .save = {},
                   .explain = [=] { return engine.explain(build()); }};
  };
  return {compile, {problem.twin}};
}

template <class T, int R, int... Ranks>
Workload against_twin(const std::string& name, Problem<T> (*pose)(),
                      es::Array<T, R> (*program)(es::Array<T, Ranks>...)) {
  const auto prepare = [=] {
    const Problem<T> problem = pose();
    return building_each_time<T>(problem, [=] { return with_inputs<Ranks...>(problem, program); });
  };
  return {.heading = {name, "plain C++"}, .prepare = prepare, .runs_unfused = false};
}

std::vector<Workload> first_attempts();
std::vector<Workload> idiomatic_programs();
std::vector<Workload> further_problems();
std::vector<Workload> further_idiomatic_programs();
