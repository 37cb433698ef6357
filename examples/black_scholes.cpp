// Prices some options. Both outputs come from one pass.
#include "black_scholes.hpp"

#include <iomanip>
#include <iostream>
#include <vector>

int main() {
  const std::vector<double> price{100, 100, 100};
  const std::vector<double> strike{95, 100, 110};
  const std::vector<double> years{1, 1, 2};

  const auto [call, put] = es::compile(black_scholes)(price, strike, years);
  std::cout << std::fixed << std::setprecision(2);
  for (std::int64_t k = 0; k < call.size(); ++k) std::cout << "call " << call[k] << ", put " << put[k] << '\n';
}
