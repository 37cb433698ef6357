// An analysis of events from a particle collider: it finds the Z boson in the masses of pairs of muons.
#include <espalier/espalier.hpp>

#include <iostream>
#include <numbers>

namespace es = espalier;

namespace {

struct Muon {
  double pt, eta, phi;
  int charge;
};
ESPALIER_STRUCT(Muon, pt, eta, phi, charge);

using Event = es::Vector<Muon>;

/// Events of 0 to 5 made-up muons. In every tenth event, the first two fly apart from a particle of mass 91.2.
es::Vector<Event> made_up_events(std::int64_t count) {
  const auto noise = es::random_uniform({count, 5, 3}, 1);
  return es::generate(count, [&](const es::Index& event) {
    return es::generate(event % 6, [&](const es::Index& k) {
      const auto charge = es::cast<int>(k % 2 * 2 - 1);
      const auto angle = [](auto turns) { return turns * 2 * std::numbers::pi; };
      const es::Exp<Muon> stray{5 + 60 * noise(event, k, 0), 4 * noise(event, k, 1) - 2, angle(noise(event, k, 2)),
                                charge};
      const es::Exp<Muon> decayed{45.6, 0., angle(noise(event, 0, 2) + es::cast<double>(k) / 2), charge};
      return es::cond(event % 10 == 0 && k < 2, decayed, stray);
    });
  });
}

/// The mass of the particle that would decay into the two, if their own masses are negligible.
es::Exp<double> mass_of(const es::Exp<std::tuple<Muon, Muon>>& pair) {
  const auto [a, b] = pair;
  return es::sqrt(2 * a.pt * b.pt * (es::cosh(a.eta - b.eta) - es::cos(a.phi - b.phi)));
}

/// The mass of each pair of opposite charge in an event.
es::Vector<double> pair_masses(const Event& muons) {
  const auto is_neutral = [](auto pair) { return es::get<0>(pair).charge != es::get<1>(pair).charge; };
  return es::map(es::filter(es::combinations<2>(muons), is_neutral), mass_of);
}

} // namespace

int main() {
  const auto events = es::use(es::run(made_up_events(300'000)));
  const auto candidates = es::filter(events, [](const Event& muons) { return muons.size() >= 2; });
  const auto heaviest = es::map(candidates, [](const Event& muons) { return es::maximum(pair_masses(muons)); });
  const auto counts = es::histogram(es::min(es::cast<int>(heaviest), 999), 1000);
  const auto [total, peak] = es::run(candidates.size(), es::argmax(counts));
  std::cout << total << " events have a pair, and the masses peak at " << peak << " GeV\n";
}
