#include "../tables.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <unordered_map>
#include <unordered_set>

namespace irregular {

Sales::Sales(std::size_t orders) {
  std::mt19937 random(static_cast<unsigned>(orders));
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  while (customer.size() < orders / 10) {
    customer.push_back(static_cast<int>(customer.size()) + 1);
    segment.push_back(static_cast<std::uint8_t>(below(5)));
  }
  for (std::size_t k = 0; k < orders; ++k) {
    order.push_back(static_cast<int>((k / 8 * 32) + (k % 8)));
    buyer.push_back(below(customer.size()) + 1);
    order_date.push_back(below(2400));
    for (int line = 0; line < 4; ++line) {
      line_order.push_back(order[k]);
      ship_date.push_back(order_date[k] + 1 + below(121));
      flag.push_back(static_cast<std::uint8_t>("ANR"[below(3)]));
      status.push_back(static_cast<std::uint8_t>("FO"[below(2)]));
      quantity.push_back(1 + below(50));
      price.push_back(900 + (below(10'000'000) / 100.));
      discount.push_back(below(11) / 100.);
      tax.push_back(below(9) / 100.);
    }
  }
}

std::vector<int> random_keys(std::size_t count) {
  std::mt19937 random(static_cast<unsigned>(count));
  std::vector<int> keys(count);
  for (int& key : keys) key = static_cast<int>(random() % (count / 2) * 1009);
  return keys;
}

std::vector<float> random_floats(std::size_t count) {
  std::mt19937 random(static_cast<unsigned>(count));
  std::vector<float> values(count);
  for (float& value : values) value = std::generate_canonical<float, 24>(random);
  return values;
}

std::vector<int> distinct_keys_twin(const std::vector<int>& keys) {
  std::vector<int> table(std::bit_ceil(2 * keys.size()), -1);
  const int shift = 32 - std::countr_zero(table.size());
  std::vector<int> distinct;
  for (const int key : keys) {
    std::size_t slot = static_cast<std::uint32_t>(key) * 2654435761U >> shift;
    while (table[slot] != -1 && table[slot] != key) slot = (slot + 1) & (table.size() - 1);
    if (table[slot] < 0) table[slot] = key, distinct.push_back(key);
  }
  return distinct;
}

std::vector<float> top_twin(const std::vector<float>& values) {
  std::vector<float> top(top_count);
  std::partial_sort_copy(values.begin(), values.end(), top.begin(), top.end(), std::greater{});
  return top;
}

std::vector<float> top_in_rows_twin(const std::vector<float>& values) {
  std::vector<float> top(values.size() / row_length * top_in_row);
#pragma omp parallel for
  for (std::size_t row = 0; row < values.size() / row_length; ++row) {
    const float* const from = values.data() + (row * row_length);
    float* const to = top.data() + (row * top_in_row);
    std::partial_sort_copy(from, from + row_length, to, to + top_in_row, std::greater{});
  }
  return top;
}

std::vector<std::int64_t> nearest_twin(const std::vector<float>& coordinates) {
  const std::size_t n = coordinates.size() / dimensions;
  std::vector<std::int64_t> nearest(n * top_in_row);
#pragma omp parallel for
  for (std::size_t i = 0; i < n; ++i) {
    std::vector<std::pair<float, int>> others(n);
    for (std::size_t j = 0; j < n; ++j) {
      others[j].second = static_cast<int>(j);
      for (std::size_t axis = 0; axis < dimensions; ++axis)
        others[j].first += std::abs(coordinates[(i * dimensions) + axis] - coordinates[(j * dimensions) + axis]);
    }
    std::ranges::partial_sort(others, others.begin() + top_in_row);
    for (std::size_t k = 0; k < top_in_row; ++k) nearest[(i * top_in_row) + k] = others[k].second;
  }
  return nearest;
}

std::map<int, Totals> pricing_summary_twin(const Sales& sales) {
  std::map<int, Totals> all;
#pragma omp parallel
  {
    std::unordered_map<int, Totals> own;
#pragma omp for
    for (std::size_t k = 0; k < sales.price.size(); ++k) {
      if (sales.ship_date[k] > 2400) continue;
      Totals& to = own[(sales.flag[k] * 256) + sales.status[k]];
      const double discounted = sales.price[k] * (1 - sales.discount[k]);
      to.quantity += sales.quantity[k], to.price += sales.price[k], to.discounted += discounted;
      to.charge += discounted * (1 + sales.tax[k]), to.discount += sales.discount[k], ++to.count;
    }
#pragma omp critical
    for (const auto& [key, from] : own) {
      Totals& to = all[key];
      to.quantity += from.quantity, to.price += from.price, to.discounted += from.discounted;
      to.charge += from.charge, to.discount += from.discount, to.count += from.count;
    }
  }
  return all;
}

std::vector<std::pair<double, int>> shipping_priority_twin(const Sales& sales) {
  std::unordered_set<int> buyers;
  for (std::size_t k = 0; k < sales.customer.size(); ++k) {
    if (sales.segment[k] == 1) buyers.insert(sales.customer[k]);
  }
  std::unordered_map<int, double> totals;
  for (std::size_t k = 0; k < sales.order.size(); ++k) {
    if (sales.order_date[k] < 1170 && buyers.contains(sales.buyer[k])) totals[sales.order[k]] = 0;
  }
  for (std::size_t k = 0; k < sales.price.size(); ++k) {
    if (sales.ship_date[k] <= 1170) continue;
    if (const auto total = totals.find(sales.line_order[k]); total != totals.end())
      total->second -= sales.price[k] * (1 - sales.discount[k]);
  }
  std::vector<std::pair<double, int>> best;
  for (const auto& [key, total] : totals) {
    if (total < 0) best.emplace_back(total, key);
  }
  std::ranges::partial_sort(best, best.begin() + 10);
  best.resize(10);
  return best;
}

std::vector<std::int64_t> primes_twin(std::int64_t limit) {
  std::vector<std::uint8_t> is_multiple(static_cast<std::size_t>(limit));
  std::vector<std::int64_t> primes;
  for (std::size_t i = 2; i < is_multiple.size(); ++i) {
    if (is_multiple[i] != 0) continue;
    primes.push_back(static_cast<std::int64_t>(i));
    for (std::size_t j = i * i; j < is_multiple.size(); j += i) is_multiple[j] = 1;
  }
  return primes;
}

} // namespace irregular
