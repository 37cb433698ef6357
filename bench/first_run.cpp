// Prints the seconds that a new process takes to compile and run a dot product, not counting making the data.
#include <espalier/espalier.hpp>

#include <chrono>
#include <iostream>
#include <vector>

namespace es = espalier;

int main() {
  const std::vector<float> x(1 << 24, 1);
  const std::vector<float> y(1 << 24, 2);
  const auto start = std::chrono::steady_clock::now();
  const float dot = es::Engine({.disk_cache = false}).run(es::sum(es::borrow(x) * es::borrow(y)));
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
  return dot == 0x1p25F ? 0 : 1;
}
