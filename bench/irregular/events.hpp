// Made-up collision events, and tasks 3 to 8 of the IRIS-HEP ADL benchmarks in plain C++.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace irregular {

struct Particle {
  float pt, eta, phi, mass, btag;
  int charge;
};

/// The particles of one kind in all events, with a column for each member.
struct Particles {
  std::vector<float> pt, eta, phi, mass, btag;
  std::vector<int> charge;
  std::vector<std::int64_t> offsets{0};

  Particle operator[](std::size_t k) const { return {pt[k], eta[k], phi[k], mass[k], btag[k], charge[k]}; }
  [[nodiscard]] std::size_t start(std::size_t event) const { return static_cast<std::size_t>(offsets[event]); }
};

struct Events {
  explicit Events(std::size_t count);

  Particles jets, muons, electrons;
  std::vector<float> missing_pt, missing_phi;
};

// These formulas serve both C++ and Espalier.

template <class F> struct Momentum {
  F x, y, z, e;

  Momentum operator+(const Momentum& other) const { return {x + other.x, y + other.y, z + other.z, e + other.e}; }
  [[nodiscard]] F mass() const {
    using std::fabs, std::sqrt;
    return sqrt(fabs((e * e) - (x * x) - (y * y) - (z * z)));
  }
  [[nodiscard]] F pt() const {
    using std::sqrt;
    return sqrt((x * x) + (y * y));
  }
};

template <class P> auto momentum_of(const P& p) {
  using std::cos, std::sin, std::sinh, std::sqrt;
  auto z = p.pt * sinh(p.eta);
  return Momentum<decltype(z)>{p.pt * cos(p.phi), p.pt * sin(p.phi), z,
                               sqrt((p.pt * p.pt) + (z * z) + (p.mass * p.mass))};
}

template <class P, class Least> auto are_near(const P& a, const P& b, Least least) {
  using std::fabs;
  const auto turn = fabs(a.phi - b.phi);
  const auto phi = least(turn, 6.2831853F - turn);
  const auto eta = a.eta - b.eta;
  return (phi * phi) + (eta * eta) < 0.16F;
}

/// It has 100 bins of width 2, and one more at each end.
using Histogram = std::vector<std::int64_t>;
inline constexpr int bins = 102;

Histogram central_jets_twin(const Events& events);
Histogram two_hard_jets_twin(const Events& events);
Histogram muon_pairs_twin(const Events& events);
Histogram jet_triples_twin(const Events& events);
Histogram isolated_jets_twin(const Events& events);
Histogram third_leptons_twin(const Events& events);

} // namespace irregular
