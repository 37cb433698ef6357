"""A whole process that prices 1,000 options with Numba, and prints the sum of the prices."""

import math
from typing import TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.float64]
RATE, VOLATILITY = 0.02, 0.03


def normal_distribution(d: float) -> float:
    k = 1 / (1 + 0.2316419 * abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = math.exp(-0.5 * d * d) / math.sqrt(2 * math.pi) * series
    return tail if d < 0 else 1 - tail


def black_scholes(price: Doubles, strike: Doubles, years: Doubles) -> tuple[Doubles, Doubles]:
    calls, puts = np.empty_like(price), np.empty_like(price)
    for k in range(len(price)):
        spread = VOLATILITY * math.sqrt(years[k])
        d1 = (math.log(price[k] / strike[k]) + (RATE + VOLATILITY**2 / 2) * years[k]) / spread
        p1, p2 = compiled_distribution(d1), compiled_distribution(d1 - spread)
        discounted = strike[k] * math.exp(-RATE * years[k])
        calls[k] = price[k] * p1 - discounted * p2
        puts[k] = discounted * (1 - p2) - price[k] * (1 - p1)
    return calls, puts


compiled_distribution = numba.njit(cache=True)(normal_distribution)

if __name__ == "__main__":
    steps = np.arange(1000.0)
    prices = numba.njit(cache=True)(black_scholes)(50 + 0.1 * steps, 150 - 0.1 * steps, 0.5 + 0.0045 * steps)
    print(f"{np.sum(prices):.6f}")
