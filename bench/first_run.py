"""Prints the seconds that JAX takes for its first dot product, once it is imported and holds the data."""

import sys
import time

import jax
import numpy as np


def main() -> int:
    x = jax.device_put(np.full(1 << 24, 1, np.float32)).block_until_ready()
    y = jax.device_put(np.full(1 << 24, 2, np.float32)).block_until_ready()
    start = time.perf_counter()
    dot = float(jax.jit(jax.numpy.dot)(x, y))
    print(time.perf_counter() - start)
    return 0 if dot == 1 << 25 else 1


if __name__ == "__main__":
    sys.exit(main())
