// The engines that every behavior is tested on, and checks that run on them all.
#pragma once

#include "ranks/support.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <sstream>
#include <string>
#include <vector>

using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;

struct Configuration {
  std::string name;
  es::Engine engine;
};

/// What `Target::cuda` runs on: the simulator, unless `ESPALIER_TEST_GPU` is "real". If that is "none", only the tests
/// that are about the GPU use it.
enum class Gpu : std::uint8_t { simulated, real, none };
extern const Gpu tested_gpu;
/// For the tests that are about the GPU.
const es::Engine& gpu();

/// An engine for an older instruction set, or for this processor if it lacks that one. `ESPALIER_CPU` overrules it.
es::Engine engine_for_cpu(const char* cpu, const es::Options& options);

/// The interpreter, then `compiled_configurations`.
const std::vector<Configuration>& every_configuration();
std::vector<Configuration> compiled_configurations();

void on_each(const std::vector<Configuration>& configurations, const std::function<void(const es::Engine&)>& test);
/// Runs `test` on each engine. Sanitizers do not see into kernels, so a sanitized build leaves out the engines that
/// differ from others only in their kernels.
void on_each(const std::function<void(const es::Engine&)>& test);

using Here = std::source_location;

/// Fails, at the line of the caller, on each engine for which `problem` gives some text or raises.
void require_everywhere(const std::function<std::string(const es::Engine&)>& problem, Here here);

template <class T> std::string shown(const T& value) {
  std::ostringstream text;
  if constexpr (requires { text << +value; }) {
    text << +value;
  } else if constexpr (requires { text << value; }) {
    text << value;
  }
  return "unexpected result " + text.str().substr(0, 300);
}

template <class T>
void expect(const es::Exp<T>& program, const std::type_identity_t<T>& wanted, Here here = Here::current()) {
  require_everywhere(
      [&](const es::Engine& engine) {
        const T result = engine.run(program);
        return result == wanted ? "" : shown(result);
      },
      here);
}

/// `wanted` is flat and row-major, or for a nested array, a vector of rows.
template <class T, int R>
void expect(const es::Array<T, R>& program, const decltype(es::Tensor<T, R>().to_vector())& wanted,
            const Longs& shape = {}, Here here = Here::current()) {
  require_everywhere(
      [&](const es::Engine& engine) {
        const es::Tensor<T, R> result = engine.run(program);
        return result.to_vector() == wanted && (shape.empty() || result.shape() == shape) ? "" : shown(result);
      },
      here);
}

/// The message of the `Error` that `action` raises must contain `text`.
template <class Error> std::string problem_with_error(const std::function<void()>& action, const std::string& text) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.what()).find(text) != std::string::npos
               ? ""
               : std::string("unexpected message: ") + error.what();
  }
  return "nothing was raised";
}

template <class Error, class X>
void expect_error(const X& program, const std::string& text, Here here = Here::current()) {
  require_everywhere(
      [&](const es::Engine& engine) { return problem_with_error<Error>([&] { engine.run(program); }, text); }, here);
}

/// Sizes on both sides of each vector, block and thread boundary.
const Longs& awkward_sizes();

/// Repeatable numbers in [low, high].
Ints random_ints(std::int64_t count, int low, int high, unsigned seed = 1);
