// Sums the multiples of each number up to a limit, as a matrix whose first row is full and whose last are nearly empty.
#include "sparse_matrix.hpp"

#include <iostream>

int main() {
  constexpr int limit = 5000;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> wanted;
  for (int divisor = 1; divisor <= limit; ++divisor) {
    wanted.push_back(0);
    for (int multiple = divisor; multiple < limit; multiple += divisor) {
      columns.push_back(multiple);
      wanted.back() += 0.5 * multiple;
    }
    offsets.push_back(std::ssize(columns));
  }
  const auto product =
      sparse_product(es::borrow(offsets), es::borrow(columns), es::fill(columns.size(), 0.5), es::iota<double>(limit));
  std::cout << es::explain(product).text();
  std::cout << (es::run(product).to_vector() == wanted ? "agrees with plain C++\n" : "differs from plain C++\n");
}
