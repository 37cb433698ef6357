"""The ADL tasks in Awkward Array, which runs on one thread."""

import awkward as ak
import formulas
import numpy as np
from formulas import BINS, Array, Call


def _records(particles: formulas.Particles) -> Array:
    columns = {name: column for name, column in particles._asdict().items() if name != "offsets"}
    return ak.unflatten(ak.zip(columns), np.diff(particles.offsets))


def _binned(values: Array) -> Array:
    bins = np.clip(np.floor(ak.to_numpy(values) * 0.5).astype(np.int64) + 1, 0, BINS - 1)
    return np.bincount(bins, minlength=BINS)


def _with_momenta(p: Array, **more: Array) -> Array:
    z = p.pt * np.sinh(p.eta)
    e = np.sqrt(p.pt**2 + z**2 + p.mass**2)
    return ak.zip({"x": p.pt * np.cos(p.phi), "y": p.pt * np.sin(p.phi), "z": z, "e": e, **more})


def _mass(*parts: Array) -> Array:
    x, y, z, e = (sum((part[name] for part in parts[1:]), parts[0][name]) for name in "xyze")
    return np.sqrt(abs(e**2 - x**2 - y**2 - z**2))


def central_jets(*columns: Array) -> Call:
    jets = _records(formulas.events_of(columns).jets)
    return lambda: _binned(ak.flatten(jets.pt[abs(jets.eta) < 1]))


def two_hard_jets(*columns: Array) -> Call:
    events = formulas.events_of(columns)
    jets = _records(events.jets)
    return lambda: _binned(events.missing_pt[ak.to_numpy(ak.sum(jets.pt > 40, axis=1) >= 2)])


def muon_pairs(*columns: Array) -> Call:
    events = formulas.events_of(columns)
    muons = _records(events.muons)

    def run() -> Array:
        a, b = ak.unzip(ak.combinations(_with_momenta(muons, charge=muons.charge), 2))
        mass = _mass(a, b)
        has_z_boson = ak.any((a.charge != b.charge) & (mass > 60) & (mass < 120), axis=1)
        return _binned(events.missing_pt[ak.to_numpy(has_z_boson)])

    return run


def jet_triples(*columns: Array) -> Call:
    jets = _records(formulas.events_of(columns).jets)

    def run() -> Array:
        triples = ak.combinations(_with_momenta(jets[ak.num(jets) >= 3]), 3)
        best = ak.argmin(abs(_mass(*ak.unzip(triples)) - 172.5), axis=1, keepdims=True)
        a, b, c = ak.unzip(triples[best])
        return _binned(ak.flatten(np.hypot(a.x + b.x + c.x, a.y + b.y + c.y)))

    return run


def isolated_jets(*columns: Array) -> Call:
    events = formulas.events_of(columns)
    jets, muons, electrons = (_records(each) for each in (events.jets, events.muons, events.electrons))

    def run() -> Array:
        hard, leptons = jets[jets.pt > 30], ak.concatenate([muons, electrons], axis=1)
        jet, lepton = ak.unzip(ak.cartesian([hard, leptons[leptons.pt > 10]], nested=True))
        turn = abs(jet.phi - lepton.phi)
        is_near = np.minimum(turn, 2 * np.pi - turn) ** 2 + (jet.eta - lepton.eta) ** 2 < 0.16
        return _binned(ak.sum(hard.pt[~ak.any(is_near, axis=2)], axis=1))

    return run


def third_leptons(*columns: Array) -> Call:
    events = formulas.events_of(columns)
    muons, electrons = _records(events.muons), _records(events.electrons)

    def run() -> Array:
        chosen = ak.to_numpy(ak.num(muons) + ak.num(electrons) >= 3)
        p = ak.concatenate([muons[chosen], electrons[chosen]], axis=1)
        place = ak.local_index(p)
        leptons = _with_momenta(p, charge=p.charge, place=place, is_muon=place < ak.num(muons[chosen]))
        pairs = ak.combinations(leptons, 2, fields=["a", "b"])
        pairs = pairs[(pairs.a.is_muon == pairs.b.is_muon) & (pairs.a.charge != pairs.b.charge)]
        best = ak.firsts(pairs[ak.argmin(abs(_mass(pairs.a, pairs.b) - 91.2), axis=1, keepdims=True)])
        others = p[(place != best.a.place) & (place != best.b.place)]
        third = ak.firsts(others[ak.argmax(others.pt, axis=1, keepdims=True)])
        angle = events.missing_phi[chosen] - third.phi
        return _binned(ak.drop_none(np.sqrt(2 * events.missing_pt[chosen] * third.pt * (1 - np.cos(angle)))))

    return run
