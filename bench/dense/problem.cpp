#include "problem.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <string>

template <class T> SharedArray<T> random_array(const Extents& shape, int seed, double low, double high) {
  std::mt19937_64 random(seed);
  SharedArray<T> array(shape);
  for (T& value : array) value = static_cast<T>(low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53);
  return array;
}

template <class T> void require_solution(const Problem<T>& problem, std::span<const T> found) {
  double largest = 0;
  for (const double value : problem.result) largest = std::max(largest, std::abs(value));
  if (!std::isfinite(largest) || largest == 0) throw std::runtime_error("the twin's result is zero or not finite");
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= problem.tolerance * largest; };
  const auto [ours, theirs] = std::ranges::mismatch(found, problem.result, is_close);
  if (ours == found.end() && theirs == problem.result.end()) return;
  throw std::runtime_error("the result differs from the twin's at position " + std::to_string(ours - found.begin()));
}

template SharedArray<double> random_array(const Extents&, int, double, double);
template SharedArray<float> random_array(const Extents&, int, double, double);
template SharedArray<int> random_array(const Extents&, int, double, double);
template void require_solution(const Problem<double>&, std::span<const double>);
template void require_solution(const Problem<float>&, std::span<const float>);
template void require_solution(const Problem<int>&, std::span<const int>);
