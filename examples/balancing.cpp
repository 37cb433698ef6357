// Balances a dim image in four ways, which must all give the same one.
#include "balancing.hpp"
#include "balancing_by_hand.hpp"
#include "set_up.hpp"

#include <algorithm>
#include <iostream>

int main() {
  set_up();
  for (const int brightest : {90, 0}) {
    const auto dim = es::run(es::cast<std::uint8_t>(es::pow(es::random_uniform({200, 300}, 1), 3) * brightest));
    std::vector<std::uint8_t> sequential(dim.begin(), dim.end());
    std::vector<std::uint8_t> parallel = sequential;
    balance_sequentially(dim, sequential);
    balance_with_openmp(dim, parallel);
    const auto nested = es::run(balance_nested(es::rows(es::use(dim))));
    const auto flat = es::run(balance_flat(es::use(dim)));
    const bool agree =
        parallel == sequential && nested.values().to_vector() == sequential && flat.to_vector() == sequential;
    std::cout << "brightest tone " << +std::ranges::max(dim) << " becomes " << +std::ranges::max(flat)
              << (agree ? "; all four agree\n" : "; they differ\n");
  }
}
