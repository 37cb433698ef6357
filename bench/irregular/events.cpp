// Tasks 3 to 8 of the IRIS-HEP ADL benchmarks.
#include "events.hpp"

#include "against_twin.hpp"

namespace irregular {

ESPALIER_STRUCT(Particle, pt, eta, phi, mass, btag, charge);

/// The order is that of `Events` in peers/formulas.py.
void save_arguments(const std::string& folder, const Events& events) { // NOLINT(misc-use-internal-linkage)
  const auto columns = [](const Particles& p) { return std::tie(p.offsets, p.pt, p.eta, p.phi, p.mass, p.charge); };
  save_parts(folder + "/argument", std::tuple{columns(events.jets), columns(events.muons), columns(events.electrons),
                                              std::tie(events.missing_pt, events.missing_phi)});
}

namespace {

using Event = Vector<Particle>;

Vector<Event> events_of(const Particles& p) {
  return es::from_offsets(es::zip_with(es::borrow(p.pt), es::borrow(p.eta), es::borrow(p.phi), es::borrow(p.mass),
                                       es::borrow(p.btag), es::borrow(p.charge),
                                       [](auto... member) { return Exp<Particle>{member...}; }),
                          es::borrow(p.offsets));
}

Vector<std::int64_t> binned(const Vector<float>& x) {
  return es::histogram(es::clamp(es::cast<int>(es::floor(x * 0.5F)) + 1, 0, bins - 1), bins);
}

auto index_pairs(const Index& n) {
  return es::expand(
      es::iota(n), [&](auto i) { return n - 1 - i; }, [](auto i, auto k) { return std::tuple{i, i + 1 + k}; });
}

auto index_triples(const Index& n) {
  return es::expand(
      index_pairs(n), [&](auto pair) { return n - 1 - es::get<1>(pair); },
      [](auto pair, auto k) {
        auto [i, j] = pair;
        return std::tuple{i, j, j + 1 + k};
      });
}

Exp<bool> is_z_boson(const Exp<Particle>& a, const Exp<Particle>& b) {
  const auto mass = (momentum_of(a) + momentum_of(b)).mass();
  return a.charge != b.charge && mass > 60 && mass < 120;
}

auto cartesian(const Exp<Particle>& jet) {
  const auto p = momentum_of(jet);
  return std::tuple{p.x, p.y, p.z, p.e};
}

Momentum<Exp<float>> from_tuple(const Exp<std::tuple<float, float, float, float>>& members) {
  auto [x, y, z, e] = members;
  return {x, y, z, e};
}

auto central_jets(const Events& events) {
  return binned(es::concat(es::map(events_of(events.jets), [](const Event& jets) {
    return es::map(es::filter(jets, [](auto jet) { return es::abs(jet.eta) < 1; }), [](auto jet) { return jet.pt; });
  })));
}

auto two_hard_jets(const Events& events) {
  return binned(es::compact(es::borrow(events.missing_pt), es::map(events_of(events.jets), [](const Event& jets) {
                              return es::count(es::map(jets, [](auto jet) { return jet.pt > 40; })) >= 2;
                            })));
}

auto muon_pairs(const Events& events) {
  const auto has_z_boson = [](const Event& muons) {
    return es::any(es::map(index_pairs(muons.size()), [&](auto pair) {
      auto [i, j] = pair;
      return is_z_boson(muons[i], muons[j]);
    }));
  };
  return binned(es::compact(es::borrow(events.missing_pt), es::map(events_of(events.muons), has_z_boson)));
}

auto muon_combinations(const Events& events) {
  const auto has_z_boson = [](const Event& muons) {
    return es::any(
        es::map(es::combinations<2>(muons), [](auto pair) { return is_z_boson(es::get<0>(pair), es::get<1>(pair)); }));
  };
  return binned(es::compact(es::borrow(events.missing_pt), es::map(events_of(events.muons), has_z_boson)));
}

auto with_three_jets(const Events& events) {
  return es::filter(events_of(events.jets), [](const Event& jets) { return jets.size() >= 3; });
}

auto jet_triples(const Events& events) {
  return binned(es::map(with_three_jets(events), [](const Event& jets) {
    const auto p = es::map(jets, cartesian);
    const auto triples = index_triples(jets.size());
    const auto total = [&](auto triple) {
      auto [i, j, k] = triple;
      return from_tuple(p[i]) + from_tuple(p[j]) + from_tuple(p[k]);
    };
    const auto distances = es::map(triples, [&](auto triple) { return es::abs(total(triple).mass() - 172.5F); });
    return total(triples[es::argmin(distances)]).pt();
  }));
}

auto jet_combinations(const Events& events) {
  return binned(es::map(with_three_jets(events), [](const Event& jets) {
    const auto total = [](auto triple) {
      auto [a, b, c] = triple;
      return from_tuple(a) + from_tuple(b) + from_tuple(c);
    };
    const auto distance = [&](auto triple) { return es::abs(total(triple).mass() - 172.5F); };
    return total(es::min_by(es::combinations<3>(es::map(jets, cartesian)), distance)).pt();
  }));
}

auto isolated_jets(const Events& events) {
  const auto total = [](const Event& jets, const Event& muons, const Event& electrons) {
    const auto leptons = es::filter(es::concat(muons, electrons), [](auto lepton) { return lepton.pt > 10; });
    const auto isolated = es::filter(jets, [&](auto jet) {
      return jet.pt > 30 && !es::any(es::map(leptons, [&](auto lepton) { return are_near(jet, lepton, es::min); }));
    });
    return es::sum(es::map(isolated, [](auto jet) { return jet.pt; }));
  };
  return binned(es::zip_with(events_of(events.jets), events_of(events.muons), events_of(events.electrons), total));
}

auto third_leptons(const Events& events) {
  const auto transverse_mass = [](const Event& muons, const Event& electrons, auto pt, auto phi) {
    const auto all = es::concat(muons, electrons);
    const auto pairs = es::filter(index_pairs(all.size()), [&](auto pair) {
      auto [i, j] = pair;
      return (i < muons.size()) == (j < muons.size()) && all[i].charge != all[j].charge;
    });
    const auto best = pairs[es::argmin(es::map(pairs, [&](auto pair) {
      auto [i, j] = pair;
      return es::abs((momentum_of(all[i]) + momentum_of(all[j])).mass() - 91.2F);
    }))];
    const auto third = all[es::argmax(es::imap(all, [&](const Index& i, auto lepton) {
      return es::cond(i == es::get<0>(best) || i == es::get<1>(best), -1, lepton.pt);
    }))];
    return es::cond(all.size() >= 3 && pairs.size() > 0, es::sqrt(2 * pt * third.pt * (1 - es::cos(phi - third.phi))),
                    -1);
  };
  const auto masses = es::zip_with(events_of(events.muons), events_of(events.electrons), es::borrow(events.missing_pt),
                                   es::borrow(events.missing_phi), transverse_mass);
  return binned(es::filter(masses, [](auto mass) { return mass >= 0; }));
}

/// Math libraries round differently, which moves a few values to the next bin.
bool are_close(const es::Tensor<std::int64_t, 1>& found, const Histogram& wanted) {
  std::int64_t moved = 0;
  std::int64_t all = 0;
  for (std::int64_t k = 0; const std::int64_t count : wanted) moved += std::abs(found[k++] - count), all += count;
  return all > 1000 && moved * 10000 <= all;
}

} // namespace

Problems event_problems(std::size_t shrink) {
  const auto task = [&](const char* name, std::size_t count, auto program, auto twin, const char* for_peers = "") {
    Workload workload = against_twin(name, [=] { return Events(count / shrink); }, program, twin, are_close);
    workload.for_peers = for_peers;
    return workload;
  };
  constexpr std::size_t many = 2'000'000;
  constexpr std::size_t fewer = 400'000;
  return {{task("ADL 3, central jets", many, central_jets, central_jets_twin, "central_jets"),
           task("ADL 4, two hard jets", many, two_hard_jets, two_hard_jets_twin, "two_hard_jets"),
           task("ADL 5, pairs of muons", many, muon_pairs, muon_pairs_twin, "muon_pairs"),
           task("ADL 6, triples of jets", fewer, jet_triples, jet_triples_twin, "jet_triples"),
           task("ADL 7, isolated jets", many, isolated_jets, isolated_jets_twin, "isolated_jets"),
           task("ADL 8, third leptons", many, third_leptons, third_leptons_twin, "third_leptons")},
          {task("ADL 5 by `combinations`", many, muon_combinations, muon_pairs_twin),
           task("ADL 6 by `combinations`", fewer, jet_combinations, jet_triples_twin)}};
}

} // namespace irregular
