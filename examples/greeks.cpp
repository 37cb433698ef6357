// The Greeks of a call option are derivatives of its Black-Scholes price.
#include "picture.hpp"

#include <iomanip>
#include <numbers>

namespace {

using Real = es::Exp<double>;

struct Market {
  double spot, volatility, rate, years;
};
ESPALIER_STRUCT(Market, spot, volatility, rate, years);

constexpr double strike = 100;

Real call_price(const es::Exp<Market>& market) {
  const auto normal = [](const Real& d) { return 0.5 * es::erfc(-d / std::numbers::sqrt2); };
  const Real spread = market.volatility * es::sqrt(market.years);
  const Real discounted = strike * es::exp(-market.rate * market.years);
  const Real d = (es::log(market.spot / discounted) / spread) + (spread / 2);
  return (market.spot * normal(d)) - (discounted * normal(d - spread));
}

/// The second derivative by the spot price.
Real gamma_of(const es::Exp<Market>& market) {
  return es::grad(market, [](const es::Exp<Market>& at) { return es::grad(at, call_price).spot; }).spot;
}

} // namespace

int main() {
  const Market market{.spot = 100, .volatility = 0.2, .rate = 0.05, .years = 1};
  const Market slope = es::run(es::grad(market, call_price));
  std::cout << std::fixed << std::setprecision(4) << "delta " << slope.spot << ", gamma " << es::run(gamma_of(market))
            << ", vega " << slope.volatility << ", rho " << slope.rate << ", theta " << -slope.years << '\n';

  // The spot price rises to the right, and the time to expiry downward.
  const auto gammas = es::generate({200, 300}, [](es::Index y, es::Index x) {
    return gamma_of({70 + (0.2 * es::cast<double>(x)), 0.2, 0.05, 0.005 * es::cast<double>(y + 1)});
  });
  save_picture("gamma.png", gammas * 15, 2);
}
