// A whole process that prices 1,000 options, and prints the sum of the prices.
#include "../examples/black_scholes.hpp"

#include <cstdio>

int main() {
  std::vector<double> price;
  std::vector<double> strike;
  std::vector<double> years;
  for (int k = 0; k < 1000; ++k) {
    price.push_back(50 + (0.1 * k));
    strike.push_back(150 - (0.1 * k));
    years.push_back(0.5 + (0.0045 * k));
  }
  const auto [calls, puts] = es::run(black_scholes(es::borrow(price), es::borrow(strike), es::borrow(years)));
  double total = 0;
  for (std::int64_t k = 0; k < calls.size(); ++k) total += calls[k] + puts[k];
  std::printf("%.6f\n", total);
}
