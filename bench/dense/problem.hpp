// A dense problem: its data, and its twin, which solves it in plain C++.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

using Extents = std::vector<std::int64_t>;

/// A row-major array whose copies share its memory. That memory is a `std::vector`'s, as in most users' programs.
template <class T> class SharedArray : public std::span<T> {
public:
  explicit SharedArray(const Extents& shape, T value = 0)
      : shape_(shape), memory_(std::make_shared<std::vector<T>>(
                           std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{}), value)) {
    std::span<T>::operator=(*memory_);
  }

  [[nodiscard]] const Extents& shape() const { return shape_; }

private:
  Extents shape_;
  std::shared_ptr<std::vector<T>> memory_;
};

using DoubleArray = SharedArray<double>;
using FloatArray = SharedArray<float>;

template <class T> struct Problem {
  std::vector<SharedArray<T>> inputs; ///< In the order of the Espalier program's parameters.
  SharedArray<T> result;
  std::function<void()> twin; ///< Computes `result`, and leaves the inputs unchanged.
  double tolerance = 1e-9;    ///< The largest error that is accepted, as a share of the result's largest magnitude.
};

/// Uniform values in [low, high). It is defined for `double`, `float` and `int`.
template <class T = double>
SharedArray<T> random_array(const Extents& shape, int seed, double low = 0, double high = 1);

/// Throws unless `found` is within the problem's tolerance of its result, which the twin must have computed.
template <class T> void require_solution(const Problem<T>& problem, std::span<const T> found);
