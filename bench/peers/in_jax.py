"""The workloads in JAX on the CPU, each under one `jit`.

JAX needs static shapes, so filtering and grouping are given an upper bound on the size of their results.
"""

from collections.abc import Callable

import formulas
import jax
import jax.numpy as jnp
import numpy as np
from formulas import Array, Call
from jax import lax
from jax.experimental import sparse as sparse_matrices


def jitted(function: Callable[..., object], *arguments: Array) -> Call:
    compiled, placed = jax.jit(function), jax.device_put(arguments)
    return lambda: jax.block_until_ready(compiled(*placed))


def axpy(a: float, x: Array, y: Array) -> Call:
    return jitted(lambda a, x, y: a * x + y, a, x, y)


def squared_differences(x: Array, y: Array) -> Call:
    return jitted(lambda x, y: jnp.sum((x - y) ** 2), x, y)


def extremes(x: Array) -> Call:
    return jitted(lambda x: (x.sum(), x.min(), x.max()), x)


def black_scholes(price: Array, strike: Array, years: Array) -> Call:
    return jitted(lambda *all: formulas.option_prices(jnp, jnp.where, *all), price, strike, years)


def scan(x: Array) -> Call:
    return jitted(lax.cumsum, x)


def positives(x: Array) -> Call:
    size = int((x > 0).sum())
    return jitted(lambda x: jnp.extract(x > 0, x, size=size), x)


def positive_squares(x: Array) -> Call:
    return jitted(lambda x: jnp.sum(jnp.where(x > 0, x * x, 0)), x)


def row_sums(m: Array) -> Call:
    return jitted(lambda m: m.sum(1), m)


def column_sums(m: Array) -> Call:
    return jitted(lambda m: m.sum(0), m)


def mandelbrot(height: int, width: int, most_steps: int) -> Call:
    def point(cx: Array, cy: Array) -> Array:
        start = (jnp.float32(0), jnp.float32(0), jnp.int32(0))
        return lax.while_loop(
            lambda s: (s[0] ** 2 + s[1] ** 2 <= 4) & (s[2] < most_steps),
            lambda s: (s[0] ** 2 - s[1] ** 2 + cx, 2 * s[0] * s[1] + cy, s[2] + 1),
            start,
        )[2]

    xs = np.arange(width, dtype=np.float32) * (3 / width) - 2
    ys = np.arange(height, dtype=np.float32) * (3 / height) - 1.5
    return jitted(lambda xs, ys: lax.map(lambda cy: jax.vmap(point, (0, None))(xs, cy), ys), xs, ys)


def chain(x: Array) -> Call:
    return jitted(lambda x: formulas.eight_maps(x).sum(), x)


def sparse(offsets: Array, columns: Array, values: Array, x: Array) -> Call:
    parts = jax.device_put((values, columns, offsets.astype(np.int32)))
    return jitted(lambda matrix, x: matrix @ x, sparse_matrices.BCSR(parts, shape=(len(offsets) - 1, len(x))), x)


def balance(image: Array) -> Call:
    return jitted(lambda image: formulas.new_tones(jnp.bincount(image.ravel(), length=256))[image], image)


def sort(x: Array) -> Call:
    return jitted(lambda x: jnp.sort(x, stable=False), x)


def keyed_sums(keys: Array, values: Array) -> Call:
    size = len(np.unique(keys))

    def run(keys: Array, values: Array) -> tuple[Array, Array]:
        distinct, numbers = jnp.unique(keys, return_inverse=True, size=size)
        return distinct, jax.ops.segment_sum(values, numbers, size)

    return jitted(run, keys, values)


def n_body(x: Array, y: Array, z: Array, mass: Array) -> Call:
    def run(x: Array, y: Array, z: Array, mass: Array) -> Array:
        def force(body: Array) -> tuple[Array, ...]:
            dx, dy, dz = x - body[0], y - body[1], z - body[2]
            square = dx * dx + dy * dy + dz * dz + formulas.SOFTENING
            return tuple(jnp.sum(d * (mass / (square * jnp.sqrt(square)))) for d in (dx, dy, dz))

        return lax.map(force, (x, y, z), batch_size=32)

    return jitted(run, x, y, z, mass)


def _repeated(step: Array, start: Array) -> Call:
    return jitted(lambda grid: lax.fori_loop(0, formulas.GRID_STEPS, lambda _, now: step(jnp, now), grid), start)


def jacobi(grid: Array) -> Call:
    return _repeated(formulas.jacobi_step, grid)


def life(board: Array) -> Call:
    return _repeated(formulas.life_step, board)


def blur(image: Array) -> Call:
    return jitted(lambda image: formulas.blurred(jnp, image), image)


def convolution(start: Array, epsilon: float) -> Call:
    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        new = formulas.convolution_step(jnp, state[0])
        return new, jnp.all(jnp.abs(new - state[0]) < epsilon)

    return jitted(lambda a: lax.while_loop(lambda state: ~state[1], step, (a, False))[0], start)


def products(a: Array, b: Array) -> Call:
    return jitted(jnp.matmul, a, b)


def relu_layer(a: Array, b: Array, bias: Array) -> Call:
    return jitted(lambda a, b, bias: jnp.maximum(a @ b + bias, 0), a, b, bias)


def attention(q: Array, k: Array, v: Array) -> Call:
    return jitted(lambda q, k, v: jax.nn.softmax(q @ k.T / 8, axis=1) @ v, q, k, v)
