#include "../events.hpp"

#include <algorithm>
#include <array>
#include <random>

namespace irregular {
namespace {

constexpr std::size_t most_particles = 30;

Particles random_particles(std::size_t events, double mean, float mass, unsigned seed) {
  std::mt19937 random(seed);
  std::geometric_distribution<std::size_t> half(1 / (1 + (mean / 2)));
  std::uniform_real_distribution<float> uniform;
  Particles all;
  for (std::size_t event = 0; event < events; ++event) {
    for (std::size_t left = std::min(half(random) + half(random), most_particles); left > 0; --left) {
      all.pt.push_back(5 - (30 * std::log(1 - uniform(random))));
      all.eta.push_back((5 * uniform(random)) - 2.5F);
      all.phi.push_back((6.283F * uniform(random)) - 3.1415F); // NOLINT(modernize-use-std-numbers)
      all.mass.push_back(mass * uniform(random));
      all.btag.push_back(uniform(random));
      all.charge.push_back(random() % 2 == 0 ? -1 : 1);
    }
    all.offsets.push_back(std::ssize(all.pt));
  }
  return all;
}

/// `visit(event, add)` calls `add` for each value that the event contributes.
template <class Visit> Histogram histogram_over(const Events& events, Visit visit) {
  Histogram histogram(bins);
  std::int64_t* counts = histogram.data();
#pragma omp parallel for reduction(+ : counts[ : bins]) schedule(dynamic, 4096)
  for (std::size_t event = 0; event < events.missing_pt.size(); ++event)
    visit(event, [&](float x) { ++counts[std::clamp(static_cast<int>(std::floor(x * 0.5F)) + 1, 0, bins - 1)]; });
  return histogram;
}

} // namespace

Events::Events(std::size_t count)
    : jets(random_particles(count, 3.2, 20, 1)), muons(random_particles(count, 1.3, 0.1F, 2)),
      electrons(random_particles(count, 0.6, 0.001F, 3)) {
  std::mt19937 random(static_cast<unsigned>(count));
  for (std::size_t event = 0; event < count; ++event) {
    missing_pt.push_back(static_cast<float>(random() % 20000) / 100);
    missing_phi.push_back(static_cast<float>(static_cast<int>(random() % 6283) - 3141) / 1000);
  }
}

Histogram central_jets_twin(const Events& events) {
  const Particles& jets = events.jets;
  return histogram_over(events, [&](std::size_t event, auto add) {
    for (std::size_t i = jets.start(event); i < jets.start(event + 1); ++i) {
      if (std::abs(jets.eta[i]) < 1) add(jets.pt[i]);
    }
  });
}

Histogram two_hard_jets_twin(const Events& events) {
  const Particles& jets = events.jets;
  return histogram_over(events, [&](std::size_t event, auto add) {
    int hard = 0;
    for (std::size_t i = jets.start(event); i < jets.start(event + 1); ++i) hard += jets.pt[i] > 40 ? 1 : 0;
    if (hard >= 2) add(events.missing_pt[event]);
  });
}

Histogram muon_pairs_twin(const Events& events) {
  const Particles& muons = events.muons;
  return histogram_over(events, [&](std::size_t event, auto add) {
    for (std::size_t i = muons.start(event); i < muons.start(event + 1); ++i) {
      for (std::size_t j = i + 1; j < muons.start(event + 1); ++j) {
        if (muons.charge[i] == muons.charge[j]) continue;
        const float mass = (momentum_of(muons[i]) + momentum_of(muons[j])).mass();
        if (mass <= 60 || mass >= 120) continue;
        add(events.missing_pt[event]);
        return;
      }
    }
  });
}

Histogram jet_triples_twin(const Events& events) {
  const Particles& jets = events.jets;
  return histogram_over(events, [&](std::size_t event, auto add) {
    const std::size_t n = jets.start(event + 1) - jets.start(event);
    if (n < 3) return;
    std::array<Momentum<float>, most_particles> p; // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t i = 0; i < n; ++i) p[i] = momentum_of(jets[jets.start(event) + i]);
    float best = 1e30F;
    float pt = 0;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = i + 1; j < n; ++j) {
        for (std::size_t k = j + 1; k < n; ++k) {
          const Momentum<float> total = p[i] + p[j] + p[k];
          const float distance = std::abs(total.mass() - 172.5F);
          if (distance < best) best = distance, pt = total.pt();
        }
      }
    }
    add(pt);
  });
}

Histogram isolated_jets_twin(const Events& events) {
  const Particles& jets = events.jets;
  return histogram_over(events, [&](std::size_t event, auto add) {
    float total = 0;
    for (std::size_t i = jets.start(event); i < jets.start(event + 1); ++i) {
      if (jets.pt[i] <= 30) continue;
      bool is_near = false;
      for (const Particles* leptons : {&events.muons, &events.electrons}) {
        for (std::size_t k = leptons->start(event); k < leptons->start(event + 1); ++k)
          is_near |= leptons->pt[k] > 10 && are_near(jets[i], (*leptons)[k], std::ranges::min);
      }
      if (!is_near) total += jets.pt[i];
    }
    add(total);
  });
}

Histogram third_leptons_twin(const Events& events) {
  return histogram_over(events, [&](std::size_t event, auto add) {
    const std::size_t muons = events.muons.start(event + 1) - events.muons.start(event);
    const std::size_t n = muons + events.electrons.start(event + 1) - events.electrons.start(event);
    if (n < 3) return;
    std::array<Particle, 2 * most_particles> all; // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t i = 0; i < n; ++i)
      all[i] = i < muons ? events.muons[events.muons.start(event) + i]
                         : events.electrons[events.electrons.start(event) + i - muons];
    float best = 1e30F;
    std::size_t a = n;
    std::size_t b = n;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = i + 1; j < n; ++j) {
        if ((i < muons) != (j < muons) || all[i].charge == all[j].charge) continue;
        const float distance = std::abs((momentum_of(all[i]) + momentum_of(all[j])).mass() - 91.2F);
        if (distance < best) best = distance, a = i, b = j;
      }
    }
    if (a == n) return;
    std::size_t third = n;
    for (std::size_t i = 0; i < n; ++i) {
      if (i != a && i != b && (third == n || all[i].pt > all[third].pt)) third = i;
    }
    const float angle = events.missing_phi[event] - all[third].phi;
    add(std::sqrt(2 * events.missing_pt[event] * all[third].pt * (1 - std::cos(angle))));
  });
}

} // namespace irregular
