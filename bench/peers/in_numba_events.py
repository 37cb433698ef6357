"""The ADL tasks as Numba loops. Each thread fills a histogram of its own."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import formulas
import numba
import numpy as np
from formulas import BINS, Array, Call, Events, Particles

_inline = numba.njit(fastmath=True, error_model="numpy", forceinline=True, _nrt=False)
PARTS = 64
Momentum = tuple[float, float, float, float]


def _over_events(visit: Callable[[Events, int, Array, Array], None], *columns: Array) -> Call:
    """`visit` gets the events, the number of one, a histogram, and room for the momenta of its particles."""
    each = _inline(visit)

    def part_of(events: Events, part: int, counts: Array) -> None:
        n = len(events.missing_pt)
        room: Array = np.empty((64, 4), np.float32)
        for event in range(n * part // PARTS, n * (part + 1) // PARTS):
            each(events, event, counts, room)

    run_part = numba.njit(part_of, fastmath=True, error_model="numpy", nogil=True)
    events = formulas.events_of(columns)

    # A parallel loop of Numba's cannot capture nested tuples, so threads call the compiled function.
    def run() -> Array:
        counts: Array = np.zeros((PARTS, BINS), np.int64)
        list(_THREADS.map(partial(run_part, events), range(PARTS), counts))
        return counts.sum(axis=0)

    return run


def _add_to(counts: Array, x: float) -> None:
    counts[min(max(math.floor(x * 0.5) + 1, 0), BINS - 1)] += 1


def _momentum_of(p: Particles, k: int) -> Momentum:
    pt, z = p.pt[k], p.pt[k] * math.sinh(p.eta[k])
    return pt * math.cos(p.phi[k]), pt * math.sin(p.phi[k]), z, math.sqrt(pt * pt + z * z + p.mass[k] ** 2)


def _mass_of_pair(p: Particles, i: int, j: int) -> float:
    a, b = _momentum(p, i), _momentum(p, j)
    return math.sqrt(abs((a[3] + b[3]) ** 2 - (a[0] + b[0]) ** 2 - (a[1] + b[1]) ** 2 - (a[2] + b[2]) ** 2))


def _is_near_some(leptons: Particles, event: int, eta: float, phi: float) -> bool:
    for k in range(leptons.offsets[event], leptons.offsets[event + 1]):
        turn = abs(phi - leptons.phi[k])
        if leptons.pt[k] > 10 and min(turn, 2 * math.pi - turn) ** 2 + (eta - leptons.eta[k]) ** 2 < 0.16:
            return True
    return False


def _best_pair_of(p: Particles, event: int) -> tuple[float, int, int]:
    best, a, b = 1e30, -1, -1
    for i in range(p.offsets[event], p.offsets[event + 1]):
        for j in range(i + 1, p.offsets[event + 1]):
            if p.charge[i] == p.charge[j]:
                continue
            distance = abs(_pair_mass(p, i, j) - 91.2)
            if distance < best:
                best, a, b = distance, i, j
    return best, a, b


def _hardest_but(p: Particles, event: int, a: int, b: int) -> tuple[float, float]:
    pt, phi = -1.0, 0.0
    for k in range(p.offsets[event], p.offsets[event + 1]):
        if k != a and k != b and p.pt[k] > pt:
            pt, phi = p.pt[k], p.phi[k]
    return pt, phi


_THREADS = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
_add, _momentum, _pair_mass = _inline(_add_to), _inline(_momentum_of), _inline(_mass_of_pair)
_is_near, _best_pair, _hardest = _inline(_is_near_some), _inline(_best_pair_of), _inline(_hardest_but)


def _central_jets(events: Events, event: int, counts: Array, _: Array) -> None:
    jets = events.jets
    for k in range(jets.offsets[event], jets.offsets[event + 1]):
        if abs(jets.eta[k]) < 1:
            _add(counts, jets.pt[k])


def _two_hard_jets(events: Events, event: int, counts: Array, _: Array) -> None:
    jets, hard = events.jets, 0
    for k in range(jets.offsets[event], jets.offsets[event + 1]):
        hard += jets.pt[k] > 40
    if hard >= 2:
        _add(counts, events.missing_pt[event])


def _muon_pairs(events: Events, event: int, counts: Array, _: Array) -> None:
    muons = events.muons
    for i in range(muons.offsets[event], muons.offsets[event + 1]):
        for j in range(i + 1, muons.offsets[event + 1]):
            if muons.charge[i] != muons.charge[j] and 60 < _pair_mass(muons, i, j) < 120:
                _add(counts, events.missing_pt[event])
                return


def _jet_triples(events: Events, event: int, counts: Array, p: Array) -> None:
    start = events.jets.offsets[event]
    n = events.jets.offsets[event + 1] - start
    if n < 3:
        return
    for i in range(n):
        p[i, 0], p[i, 1], p[i, 2], p[i, 3] = _momentum(events.jets, start + i)
    best, pt = 1e30, 0.0
    for i in range(n):
        for j in range(i + 1, n):
            for k in range(j + 1, n):
                x, y = p[i, 0] + p[j, 0] + p[k, 0], p[i, 1] + p[j, 1] + p[k, 1]
                z, e = p[i, 2] + p[j, 2] + p[k, 2], p[i, 3] + p[j, 3] + p[k, 3]
                distance = abs(math.sqrt(abs(e * e - x * x - y * y - z * z)) - 172.5)
                if distance < best:
                    best, pt = distance, math.sqrt(x * x + y * y)
    _add(counts, pt)


def _isolated_jets(events: Events, event: int, counts: Array, _: Array) -> None:
    jets, total = events.jets, 0.0
    for k in range(jets.offsets[event], jets.offsets[event + 1]):
        if jets.pt[k] <= 30 or _is_near(events.muons, event, jets.eta[k], jets.phi[k]):
            continue
        if not _is_near(events.electrons, event, jets.eta[k], jets.phi[k]):
            total += jets.pt[k]
    _add(counts, total)


def _third_leptons(events: Events, event: int, counts: Array, _: Array) -> None:
    m, e = events.muons, events.electrons
    if m.offsets[event + 1] - m.offsets[event] + e.offsets[event + 1] - e.offsets[event] < 3:
        return
    (muon_distance, a, b), (electron_distance, c, d) = _best_pair(m, event), _best_pair(e, event)
    if a < 0 and c < 0:
        return
    if muon_distance <= electron_distance:
        c = d = -1
    else:
        a = b = -1
    muon, electron = _hardest(m, event, a, b), _hardest(e, event, c, d)
    pt, phi = muon if muon[0] >= electron[0] else electron
    _add(counts, math.sqrt(2 * events.missing_pt[event] * pt * (1 - math.cos(events.missing_phi[event] - phi))))


central_jets = partial(_over_events, _central_jets)
two_hard_jets = partial(_over_events, _two_hard_jets)
muon_pairs = partial(_over_events, _muon_pairs)
jet_triples = partial(_over_events, _jet_triples)
isolated_jets = partial(_over_events, _isolated_jets)
third_leptons = partial(_over_events, _third_leptons)
