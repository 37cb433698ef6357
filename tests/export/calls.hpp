// Calls functions, and prints every bit of their results and their errors. The exporter does so with compiled
// functions, and a program that has only the runtime with exported ones.
#pragma once

#include "random/types.hpp"

#include <fstream>
#include <iostream>
#include <typeinfo>

namespace calls {

using random_programs::Point;

template <class T> void show(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    std::cout << std::hexfloat << +value << ' ';
  } else if constexpr (std::is_same_v<T, Point>) {
    show(std::tuple{value.x, value.y});
  } else if constexpr (requires { value.imag(); }) {
    show(std::tuple{value.real(), value.imag()});
  } else if constexpr (requires { value.to_vector(); }) {
    show(value.shape());
    show(value.to_vector());
  } else if constexpr (std::ranges::range<T>) {
    std::cout << '[';
    for (const std::ranges::range_value_t<T>& each : value) show(each);
    std::cout << ']';
  } else {
    std::apply([](const auto&... members) { (show(members), ...); }, value);
  }
}

template <class Call> void report(const Call& call) {
  try {
    show(call());
  } catch (const es::Error& error) {
    std::cout << typeid(error).name() << ": " << error.what();
  }
  std::cout << '\n';
}

inline std::vector<float> some_floats(std::int64_t count) {
  std::vector<float> values;
  for (std::int64_t k = 0; k < count; ++k) values.push_back(static_cast<float>((k * 7919 % 2003) - 1000) / 333);
  return values;
}

void without_arguments(const auto& function) { report(function); }

/// The shapes choose between all schedules of a fold.
void on_matrices(const auto& function) {
  using Shape = std::vector<std::int64_t>;
  for (const Shape& shape :
       {Shape{0, 3}, {1, 1}, {5, 3}, {3, 40}, {40, 20}, {70, 66}, {2, 9000}, {5000, 16}, {180'000, 3}})
    report([&] { return function(es::use(some_floats(shape[0] * shape[1]), shape)); });
}

void on_layouts(const auto& function) {
  std::vector<float> memory = some_floats(24);
  report([&] { return function(es::View<const float>{memory.data(), {3, 4}, {1, 3}}); });
  report([&] { return function(es::View<const float>{memory.data() + 23, {3, 4}, {-8, -2}}); });
  report([&] { return function(es::use(memory, {4, 6}) * 2); });
  report([&] {
    function.into(es::View<float>{memory.data(), {3, 4}, {1, 3}}, es::use(some_floats(12), {3, 4}));
    function.into(memory, es::borrow(memory, {2, 12}));
    return memory;
  });
}

void on_structs(const auto& function) {
  const std::vector<Point> points{{1, 2}, {3, -4}};
  const std::vector<std::complex<double>> numbers{{1, 2}, {-3, 0.5}};
  report([&] { return function(points, numbers, Point{5, 6}); });
  report([&] { return function(es::use(points), es::use(numbers), Point{0, 1}); });
}

void on_positions(const auto& function) {
  for (const std::vector<int>& positions : {std::vector{1, 0, 2}, {}, {2, 7, 0}, {0, -1, 2}}) {
    for (const int divisor : {2, 0}) report([&] { return function(positions, divisor); });
  }
}

void on_ranks(const auto& function) {
  report([&] { return function(some_floats(5)); });
  report([&] { return function(es::use(some_floats(6), {3, 2})); });
}

/// A file holds the data sets of a random program. Each input is its width and its rows, with their counts first.
void on_data_sets(const auto& function, const std::string& path) {
  using Rows = std::vector<std::vector<int>>;
  for (std::ifstream file(path); file >> std::ws && !file.eof();) {
    std::array<Rows, 7> inputs;
    std::array<std::int64_t, 7> widths{};
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      std::size_t count = 0;
      file >> widths.at(k) >> count;
      inputs.at(k).resize(count);
      for (std::vector<int>& row : inputs.at(k)) {
        file >> count;
        row.resize(count);
        for (int& value : row) file >> value;
      }
    }
    std::vector<int> matrix;
    for (const std::vector<int>& row : inputs[3]) matrix.insert(matrix.end(), row.begin(), row.end());
    std::vector<Point> points;
    for (const int x : inputs[6][0]) points.push_back({x, static_cast<std::int16_t>(x * x % 7)});
    report([&] {
      return function(inputs[0][0][0], inputs[1][0], inputs[2][0], es::use(matrix, {std::ssize(inputs[3]), widths[3]}),
                      inputs[4], es::use(inputs[5]), points);
    });
  }
}

} // namespace calls
