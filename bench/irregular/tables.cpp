// Distinct keys and nearest neighbors, from PBBS; the largest values; TPC-H queries 1 and 3; and a sieve of primes.
#include "tables.hpp"

#include "against_twin.hpp"

namespace irregular {
namespace {

using es::borrow;

Vector<int> distinct_keys(const std::vector<int>& keys) { return es::unique(borrow(keys)); }

Vector<float> top_of(const Vector<float>& values, std::size_t count) {
  return es::take(es::reverse(es::sort(values)), count);
}

Vector<float> top(const std::vector<float>& values) { return top_of(borrow(values), top_count); }

Vector<float> top_in_rows(const std::vector<float>& values) {
  const auto rows = es::unconcat(borrow(values), es::fill(values.size() / row_length, std::int64_t{row_length}));
  return es::concat(es::map(rows, [](const Vector<float>& row) { return top_of(row, top_in_row); }));
}

Vector<std::int64_t> nearest(const std::vector<float>& coordinates) {
  const auto points = es::rows(es::reshape(borrow(coordinates), {coordinates.size() / dimensions, dimensions}));
  return es::concat(es::map(points, [&](auto point) {
    const auto distances = es::map(points, [&](auto other) { return es::sum(es::abs(other - point)); });
    return es::take(es::grade(distances), top_in_row);
  }));
}

auto pricing_summary(const Sales& s) {
  const auto is_shipped = borrow(s.ship_date) <= 2400;
  const auto lines = es::zip(borrow(s.quantity), borrow(s.price), borrow(s.discount), borrow(s.tax));
  const auto summary = [](auto key, auto group) {
    auto [quantity, price, discount, tax] = es::unzip(group);
    return std::tuple{es::get<0>(key),
                      es::get<1>(key),
                      es::sum(quantity),
                      es::sum(price),
                      es::sum(price * (1 - discount)),
                      es::sum(price * (1 - discount) * (1 + tax)),
                      es::mean(quantity),
                      es::mean(price),
                      es::mean(discount),
                      group.size()};
  };
  return es::key(es::compact(es::zip(borrow(s.flag), borrow(s.status)), is_shipped), es::compact(lines, is_shipped),
                 summary);
}

auto shipping_priority(const Sales& s) {
  const auto buyers = es::compact(borrow(s.customer), borrow(s.segment) == 1);
  const auto orders =
      es::compact(borrow(s.order), borrow(s.order_date) < 1170 && es::index_of(buyers, borrow(s.buyer)) >= 0);
  const auto lines = es::zip(borrow(s.line_order), borrow(s.price) * (1 - borrow(s.discount)));
  auto [keys, revenue] = es::unzip(es::compact(lines, borrow(s.ship_date) > 1170));
  const auto is_wanted = es::index_of(orders, keys) >= 0;
  const auto totals = es::key(es::compact(keys, is_wanted), es::compact(revenue, is_wanted),
                              [](auto key, auto group) { return std::tuple{-es::sum(group), key}; });
  return es::take(es::sort(totals), 10);
}

/// `limit` is at most 5,478 squared.
Vector<std::int64_t> primes(std::int64_t limit) {
  const auto sieve = [](const Vector<std::int64_t>& small, std::int64_t n) {
    const auto multiples = es::concat(es::map(small, [&](auto p) {
      return es::generate(es::max((n - 1) / p - p + 1, 0), [&](const Index& k) { return p * (p + k); });
    }));
    return es::drop(es::where(es::scatter(es::fill(n, true), multiples, false)), 2);
  };
  return sieve(sieve(sieve(es::use(std::vector<std::int64_t>{2, 3, 5, 7}), 80), 5478), limit);
}

bool is_near(double found, double wanted) { return std::abs(found - wanted) <= 1e-9 * std::abs(wanted); }

constexpr auto are_same_summary = [](const auto& found, const std::map<int, Totals>& wanted) {
  return found.size() == std::ssize(wanted) && std::all_of(found.begin(), found.end(), [&](const auto& row) {
           const auto [flag, status, quantity, price, discounted, charge, mean_quantity, mean_price, mean_discount, n] =
               row;
           const Totals& all = wanted.at((flag * 256) + status);
           const auto count = static_cast<double>(n);
           return n == all.count && is_near(quantity, all.quantity) && is_near(price, all.price) &&
                  is_near(discounted, all.discounted) && is_near(charge, all.charge) &&
                  is_near(mean_quantity * count, all.quantity) && is_near(mean_price * count, all.price) &&
                  is_near(mean_discount * count, all.discount);
         });
};

constexpr auto are_same_orders = [](const auto& found, const std::vector<std::pair<double, int>>& wanted) {
  return std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), [](const auto& a, const auto& b) {
    return std::get<1>(a) == b.second && is_near(std::get<0>(a), b.first);
  });
};

} // namespace

Problems table_problems(std::size_t shrink) {
  const auto keys = [=] { return random_keys(4'000'000 / shrink); };
  const auto floats = [=] { return random_floats(20'000'000 / shrink); };
  const auto points = [=] { return random_floats(8000 / shrink * dimensions); };
  const auto sales = [=] { return Sales(1'500'000 / shrink); };
  const auto limit = [=] { return static_cast<std::int64_t>(30'000'000 / shrink); };
  return {{against_twin("distinct keys", keys, distinct_keys, distinct_keys_twin),
           against_twin("the 100 largest values", floats, top, top_twin),
           against_twin("TPC-H query 1", sales, pricing_summary, pricing_summary_twin, are_same_summary),
           against_twin("TPC-H query 3", sales, shipping_priority, shipping_priority_twin, are_same_orders),
           against_twin("primes", limit, primes, primes_twin)},
          {against_twin("the 10 largest of each row", floats, top_in_rows, top_in_rows_twin),
           against_twin("10 nearest neighbors", points, nearest, nearest_twin)}};
}

} // namespace irregular
