// Made-up columns, and problems on them in plain C++.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace irregular {

/// The columns of TPC-H that queries 1 and 3 read.
struct Sales {
  explicit Sales(std::size_t orders);

  std::vector<int> customer, order, buyer, order_date, line_order, ship_date;
  std::vector<std::uint8_t> segment, flag, status;
  std::vector<double> quantity, price, discount, tax;
};

struct Totals {
  double quantity = 0, price = 0, discounted = 0, charge = 0, discount = 0;
  std::int64_t count = 0;
};

/// Each of `count / 2` keys occurs about twice.
std::vector<int> random_keys(std::size_t count);
std::vector<float> random_floats(std::size_t count);

inline constexpr std::size_t top_count = 100, row_length = 2000, top_in_row = 10, dimensions = 3;

std::vector<int> distinct_keys_twin(const std::vector<int>& keys);
std::vector<float> top_twin(const std::vector<float>& values);
std::vector<float> top_in_rows_twin(const std::vector<float>& values);
/// For each point, the numbers of the `top_in_row` nearest points.
std::vector<std::int64_t> nearest_twin(const std::vector<float>& coordinates);
/// The key is `256 * flag + status`.
std::map<int, Totals> pricing_summary_twin(const Sales& sales);
/// The negated revenue and the key of each of the ten best orders.
std::vector<std::pair<double, int>> shipping_priority_twin(const Sales& sales);
std::vector<std::int64_t> primes_twin(std::int64_t limit);

} // namespace irregular
