"""Formulas that several peers share. `library` is the peer's module, which supplies functions such as `exp`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any
Library: TypeAlias = Any
Call: TypeAlias = Callable[[], object]

RATE, VOLATILITY = 0.02, 0.03
GRID_STEPS = 32
SOFTENING = 1e-3
BINS = 102


class Particles(NamedTuple):
    offsets: Array
    pt: Array
    eta: Array
    phi: Array
    mass: Array
    charge: Array


class Events(NamedTuple):
    jets: Particles
    muons: Particles
    electrons: Particles
    missing_pt: Array
    missing_phi: Array


def events_of(columns: tuple[Array, ...]) -> Events:
    return Events(Particles(*columns[:6]), Particles(*columns[6:12]), Particles(*columns[12:18]), *columns[18:])


def option_prices(
    library: Library,
    select: Callable[..., Array],
    price: Array,
    strike: Array,
    years: Array,
    number: Callable[..., Array] = float,
) -> tuple[Array, Array]:
    """`number` converts a Python float to the peer's double-precision constant."""

    def distribution(d: Array) -> Array:
        k = 1 / (1 + number(0.2316419) * library.abs(d))
        series = number(1.330274429)
        for coefficient in (-1.821255978, 1.781477937, -0.356563782, 0.31938153):
            series = series * k + number(coefficient)
        tail = library.exp(-0.5 * d * d) * number(1 / math.sqrt(2 * math.pi)) * series * k
        return select(d < 0, tail, 1 - tail)

    spread = number(VOLATILITY) * library.sqrt(years)
    d1 = (library.log(price / strike) + number(RATE + VOLATILITY**2 / 2) * years) / spread
    p1, p2 = distribution(d1), distribution(d1 - spread)
    discounted = strike * library.exp(number(-RATE) * years)
    return price * p1 - discounted * p2, discounted * (1 - p2) - price * (1 - p1)


def eight_maps(x: Array) -> Array:
    for k in range(1, 9):
        x = x * (1 + 0.125 * k) + k
    return x


def jacobi_step(library: Library, grid: Array) -> Array:
    padded = library.pad(grid, 1, "edge")
    return 0.25 * (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:])


def life_step(library: Library, board: Array) -> Array:
    padded = library.pad(board, 1, "wrap")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    with_self = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
    return ((with_self == 3) | ((with_self == 4) & (board == 1))).astype(board.dtype)


def blurred(library: Library, image: Array) -> Array:
    padded = library.pad(image, 1, "edge")
    rows = (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) * (1 / 3)
    return (rows[:-2] + rows[1:-1] + rows[2:]) * (1 / 3)


def convolution_step(library: Library, a: Array) -> Array:
    total = a
    for axis in range(a.ndim):
        total = total + library.roll(a, 1, axis) + library.roll(a, -1, axis)
    return total / (2 * a.ndim + 1)


def new_tones(counts: Array) -> Array:
    up_to = counts.cumsum()
    return ((up_to - up_to[0]) / (up_to[-1] - up_to[0]) * 255).astype("uint8")
