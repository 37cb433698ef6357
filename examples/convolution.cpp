// One compiled function for arrays of every rank. It is traced when a rank first turns up.
#include "convolution.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

namespace {

using Shape = std::vector<std::int64_t>;

std::vector<double> plain_step(const std::vector<double>& a, const Shape& shape) {
  std::vector<double> total = a;
  for (std::int64_t k = 0; k < std::ssize(a); ++k) {
    std::int64_t stride = std::ssize(a);
    for (const std::int64_t extent : shape) {
      stride /= extent;
      const std::int64_t index = k / stride % extent;
      const auto at = [&](std::int64_t other) { return a[k + (((other % extent) - index) * stride)]; };
      total[k] = total[k] + at(index + extent - 1) + at(index + 1);
    }
    total[k] /= static_cast<double>((2 * shape.size()) + 1);
  }
  return total;
}

std::vector<double> by_plain_loops(std::vector<double> a, const Shape& shape, double epsilon) {
  const auto is_near = [&](double x, double y) { return std::abs(x - y) < epsilon; };
  while (true) {
    const std::vector<double> old = std::exchange(a, plain_step(a, shape));
    if (std::ranges::equal(a, old, is_near)) return a;
  }
}

} // namespace

int main() {
  int traces = 0;
  const auto smooth = es::compile([&](const es::Array<double>& start, const es::Exp<double>& epsilon) {
    ++traces;
    return convolve(start, epsilon);
  });

  constexpr double epsilon = 1e-3;
  bool all_agree = true;
  for (const Shape& shape : {Shape{100}, {20, 30}, {7, 8, 9}, {3, 4, 5, 6}, {2, 3, 4, 5, 6}, {45, 5}}) {
    const es::Tensor<double> start = es::run(es::random_uniform(shape, 1));
    const bool agrees = smooth(start, epsilon).to_vector() == by_plain_loops(start.to_vector(), shape, epsilon);
    std::cout << "rank " << start.rank() << (agrees ? " agrees" : " DIFFERS") << " with plain C++\n";
    all_agree = all_agree && agrees;
  }
  std::cout << "6 calls, " << traces << " traces\n";
  return all_agree ? 0 : 1;
}
