// Calls exported functions. It links only `espalier::runtime`.
#include "saxpy.hpp"
#include "total.hpp"

#include <iostream>
#include <vector>

int main() {
  const std::vector<float> x{1, 2, 3};
  std::vector<float> y{4, 5, 6};
  saxpy.into(y, 10.0F, x, y);
  std::cout << "the total is " << total(y) << '\n';
}
