// Single dense operations, each against the best that we know: OpenBLAS, JAX, or our own `maximum`.
#include "../data.hpp"
#include "../measure.hpp"
#include "against_twin.hpp"

#include <fmt/format.h>

#include <limits>

namespace {

using FloatMatrix = es::Matrix<float>;

/// A trial in which `program` is compiled once, and then called on the problem's inputs.
template <int... Ranks, class T, class F> Trial compiled_once(const Problem<T>& problem, F program) {
  const auto call = [&](const auto&... inputs) { return calling(program, solving(problem), inputs...); };
  return {with_inputs<Ranks...>(problem, call), {problem.twin}};
}

template <class T> Workload against_openblas(const std::string& name, twins::ProductShape shape, Targets targets) {
  const auto product = [=](es::Matrix<T> a, es::Matrix<T> b) {
    return es::matmul(shape.left_transposed ? es::transpose(a) : a, shape.right_transposed ? es::transpose(b) : b);
  };
  return {.heading = {fmt::format("Dense: matmul of {}, {}", name, std::is_same_v<T, float> ? "float" : "double"),
                      twins::describe_openblas(), targets.must, targets.aim},
          .prepare = [=] { return compiled_once<2, 2>(twins::openblas_product<T>(shape), product); },
          .runs_unfused = false};
}

FloatMatrix relu_layer(FloatMatrix a, FloatMatrix b, es::Vector<float> bias) {
  return es::max(es::matmul(a, b) + es::replicate(bias, a.extent(0)), 0);
}

FloatMatrix attention(FloatMatrix q, FloatMatrix k, FloatMatrix v) {
  const FloatMatrix scores = es::matmul(q, es::transpose(k)) / 8;
  const FloatMatrix e = es::exp(scores - es::replicate(es::maximum(scores, Axis{1}), k.extent(0), Axis{1}));
  return es::matmul(e / es::replicate(es::sum(e, Axis{1}), k.extent(0), Axis{1}), v);
}

FloatMatrix min_plus(FloatMatrix a, FloatMatrix b) {
  return es::inner_product(a, es::transpose(b), std::numeric_limits<float>::infinity(), es::min, std::plus{});
}

/// The twin only checks the result.
Workload against_jax(const std::string& name, const std::string& for_peers, const std::function<Trial()>& prepare) {
  return {.heading = {name, "JAX", 1, 0.7}, .prepare = prepare, .for_peers = for_peers, .runs_unfused = false};
}

Workload argmax_against_maximum(std::size_t size, bool ascends) {
  const auto prepare = [=] {
    const Data<float> values = random_values<float>(size, 0, 1, 1);
    if (ascends) std::iota(values.begin(), values.end(), 0.F);
    const auto check = [wanted = std::ranges::max_element(values) - values.begin()](std::int64_t found) {
      require_close(std::array{static_cast<double>(found)}, std::array{static_cast<double>(wanted)}, 0);
    };
    const es::Engine engine({.disk_cache = false});
    const Work maximum = [=, call = engine.compile([](es::Vector<float> v) { return es::maximum(v); })] {
      call(values);
    };
    settle(maximum, engine);
    return Trial{
        calling([](es::Vector<float> v) { return es::argmax(v); }, check, values), {maximum}, values.size_bytes()};
  };
  const std::string name = fmt::format("Dense: argmax of {} floats", ascends ? "ascending" : "random");
  return {{name, "our `maximum`", 1.25, 1}, prepare};
}

} // namespace

std::vector<Workload> primitive_workloads(std::size_t side) {
  std::vector<Workload> workloads;
  const auto add_product = [&](const std::string& name, twins::ProductShape shape, Targets targets = {1.5, 1}) {
    workloads.push_back(against_openblas<float>(name, shape, targets));
    workloads.push_back(against_openblas<double>(name, shape, targets));
  };
  add_product("1024²", {1024, 1024, 1024}, {1.15, 0.95});
  add_product("64²", {64, 64, 64});
  add_product("257²", {257, 257, 257});
  add_product("4096×64×4096", {4096, 64, 4096});
  add_product("64×65536×64", {64, 65536, 64});
  add_product("1024², left transposed", {1024, 1024, 1024, true, false});
  add_product("1024², right transposed", {1024, 1024, 1024, false, true});
  workloads.push_back(against_jax("Dense: ReLU of a product plus a bias, 1024², float", "relu_layer",
                                  [] { return compiled_once<2, 2, 1>(twins::relu_layer(), relu_layer); }));
  workloads.push_back(against_jax("Dense: attention on 4096 × 64, float", "attention",
                                  [] { return compiled_once<2, 2, 2>(twins::attention(), attention); }));
  workloads.push_back({.heading = {"Dense: min-plus product of 1024², float", "OpenMP SIMD, best loop order", 0.6, 0.4},
                       .prepare = [] { return compiled_once<2, 2>(twins::min_plus(), min_plus); },
                       .runs_unfused = false});
  for (const bool ascends : {false, true}) workloads.push_back(argmax_against_maximum(side * side, ascends));
  return workloads;
}
