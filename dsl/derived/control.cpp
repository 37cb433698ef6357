// Loops that count.
#include "derived/scalar.hpp"

namespace espalier::detail::derived {

Fields iterate(const Value& count, const Fields& state, Tracer step, Site site) {
  const auto test = [&](const Fields& counted) { return Fields{Scalar(counted[0]) < count}; };
  const auto next = [&](const Fields& counted) { return Fields{Scalar(counted[0]) + 1} + step(counted.from(1)); };
  return graph::loop(Fields{index_constant(0)} + state, test, next, site).from(1);
}

} // namespace espalier::detail::derived
