// The prices of European options, by the Black-Scholes formula.
#pragma once

#include <espalier/espalier.hpp>

#include <numbers>

namespace es = espalier;

/// The cumulative normal distribution, by the polynomial of Abramowitz and Stegun (26.2.17).
inline es::Exp<double> normal_distribution(const es::Exp<double>& d) {
  const auto k = 1 / (1 + 0.2316419 * es::abs(d));
  const auto series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  const auto tail = es::exp(-0.5 * d * d) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) * series;
  return es::cond(d < 0, tail, 1 - tail);
}

/// The call prices and the put prices.
inline auto black_scholes(const es::Vector<double>& price, const es::Vector<double>& strike,
                          const es::Vector<double>& years) {
  constexpr double rate = 0.02;
  constexpr double volatility = 0.03;
  const auto spread = volatility * es::sqrt(years);
  const auto d1 = (es::log(price / strike) + (rate + volatility * volatility / 2) * years) / spread;
  const auto p1 = es::map(d1, normal_distribution);
  const auto p2 = es::map(d1 - spread, normal_distribution);
  const auto discounted = strike * es::exp(-rate * years);
  return std::tuple{price * p1 - discounted * p2, discounted * (1 - p2) - price * (1 - p1)};
}
