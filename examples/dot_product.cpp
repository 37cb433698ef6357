// A dot product, run directly and as a compiled function.
#include <espalier/espalier.hpp>

#include <iostream>
#include <vector>

namespace es = espalier;

int main() {
  const std::vector<float> x{1, 2, 3};
  const std::vector<float> y{4, 5, 6};

  const auto program = es::sum(es::borrow(x) * es::borrow(y));
  std::cout << es::explain(program).text() << "x . y = " << es::run(program) << '\n';

  const auto dot = es::compile([](es::Vector<float> a, es::Vector<float> b) { return es::sum(a * b); });
  std::cout << "y . y = " << dot(y, y) << '\n';
}
