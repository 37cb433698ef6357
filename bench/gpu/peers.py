"""Times a workload in JAX on the GPU, and prints the seconds of each round: peers.py WORKLOAD SIDE ROUNDS."""

import math
import sys
import time

import jax
import jax.numpy as jnp

RATE = 0.02
VOLATILITY = 0.03
JACOBI_STEPS = 32


def normal_distribution(d: jax.Array) -> jax.Array:
    k = 1 / (1 + 0.2316419 * jnp.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = jnp.exp(-0.5 * d * d) * (1 / math.sqrt(2 * math.pi)) * series
    return jnp.where(d < 0, tail, 1 - tail)


def black_scholes(price: jax.Array, strike: jax.Array, years: jax.Array) -> tuple[jax.Array, jax.Array]:
    spread = VOLATILITY * jnp.sqrt(years)
    d1 = (jnp.log(price / strike) + (RATE + VOLATILITY**2 / 2) * years) / spread
    first, second = normal_distribution(d1), normal_distribution(d1 - spread)
    discounted = strike * jnp.exp(-RATE * years)
    return price * first - discounted * second, discounted * (1 - second) - price * (1 - first)


def jacobi(grid: jax.Array) -> jax.Array:
    for _ in range(JACOBI_STEPS):
        padded = jnp.pad(grid, 1, mode="edge")
        # Without this, XLA may fuse all steps into one kernel that repeats their work many times.
        grid = jax.lax.optimization_barrier(
            0.25 * (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:])
        )
    return grid


def main(workload: str, side: int, rounds: int) -> None:
    jax.config.update("jax_enable_x64", True)
    keys = jax.random.split(jax.random.key(1), 3)
    if workload == "jacobi":
        compiled = jax.jit(jacobi)
        arguments = [jax.random.uniform(keys[0], (side, side), jnp.float32)]
    else:
        compiled = jax.jit(black_scholes)
        ranges = [(50, 150), (50, 150), (0.5, 5)]
        arguments = [
            jax.random.uniform(key, (side * side,), jnp.float64, low, high)
            for key, (low, high) in zip(keys, ranges, strict=True)
        ]
    jax.block_until_ready(compiled(*arguments))
    for _ in range(rounds):
        start = time.perf_counter()
        jax.block_until_ready(compiled(*arguments))
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
