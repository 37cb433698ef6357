// A user's first program.
#include <espalier/espalier.hpp>

#include <iostream>
#include <vector>

namespace es = espalier;

int main() {
  const std::vector<float> x{1, 2, 3};
  const std::vector<float> y{4, 5, 6};
  std::cout << "x . y = " << es::run(es::sum(es::borrow(x) * es::borrow(y))) << '\n';
}
