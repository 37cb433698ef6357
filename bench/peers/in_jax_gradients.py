"""The problems of bench/derivatives/gradbench.hpp in JAX, each under one `jit`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from formulas import Array, Call
from in_jax import jitted
from jax import lax
from jax.nn import logsumexp, sigmoid

Arrays = tuple[Array, ...]


def gradbench_gmm(*arguments: Array) -> Call:
    def objective(weights: Array, means: Array, factors: Array, points: Array) -> Array:
        n, d = points.shape
        roots = jnp.zeros((len(weights), d, d)).at[:, *np.tril_indices(d, -1)].set(factors[:, d:])
        roots = roots.at[:, *np.diag_indices(d)].set(jnp.exp(factors[:, :d]))
        whitened = jnp.einsum("kab,nkb->nka", roots, points[:, None] - means)
        terms = weights + factors[:, :d].sum(1) - 0.5 * (whitened**2).sum(2)
        return logsumexp(terms, 1).sum() - n * logsumexp(weights) + 0.5 * (roots**2).sum()

    return jitted(jax.grad(objective, (0, 1, 2)), *arguments)


def gradbench_lstm(*arguments: Array) -> Call:
    def through_layer(given: Array, layer: Arrays) -> tuple[Array, Arrays]:
        (weight, bias), hidden, cell = layer
        gates = jnp.stack([given, hidden, given, hidden]) * weight + bias
        kept = cell * sigmoid(gates[0]) + sigmoid(gates[1]) * jnp.tanh(gates[3])
        shown = sigmoid(gates[2]) * jnp.tanh(kept)
        return shown, (shown, kept)

    def objective(layers: Array, outer: Array, sequence: Array) -> Array:
        d = sequence.shape[1]

        def predict(state: Arrays, rows: Arrays) -> tuple[Arrays, Array]:
            output, state = lax.scan(through_layer, rows[0] * outer[0], (layers.reshape(-1, 2, 4, d), *state))
            scores = output * outer[1] + outer[2]
            return state, (rows[1] * (scores - jnp.log(2 + jnp.exp(scores).sum()))).sum()

        zeros = jnp.zeros((len(layers) // 2, d))
        return -lax.scan(predict, (zeros, zeros), (sequence[:-1], sequence[1:]))[1].mean() / d

    return jitted(jax.grad(objective, (0, 1)), *arguments)


def gradbench_kmeans(*arguments: Array) -> Call:
    def direction(centroids: Array, points: Array) -> Array:
        gradient = jax.grad(lambda c: ((points[:, None] - c) ** 2).sum(2).min(1).sum())
        slope, curvature = jax.jvp(gradient, (centroids,), (jnp.ones_like(centroids),))
        return slope / curvature

    return jitted(direction, *arguments)


def gradbench_lse(x: Array) -> Call:
    return jitted(jax.grad(logsumexp), x)


def gradbench_llsq(factors: Array, samples: int) -> Call:
    def objective(x: Array) -> Array:
        t = jnp.linspace(-1, 1, samples)
        return 0.5 * ((jnp.sign(t) - (x * t[:, None] ** jnp.arange(len(x))).sum(1)) ** 2).sum()

    return jitted(jax.grad(objective), factors)


def gradbench_ode(given: Array, steps: int) -> Call:
    def objective(x: Array) -> Array:
        rates, h = jnp.cumsum(x[1:]), 2 / steps

        def slope(y: Array) -> Array:
            return jnp.concatenate([x[:1], rates * y[:-1]])

        def step(_: int, y: Array) -> Array:
            k1 = slope(y)
            k2 = slope(y + h / 2 * k1)
            k3 = slope(y + h / 2 * k2)
            return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

        return lax.fori_loop(0, steps, step, jnp.zeros_like(x)).sum()

    return jitted(jax.grad(objective), given)


def gradbench_ba(*arguments: Array) -> Call:
    def reprojection(x: Array, feature: Array) -> Array:
        p, angle = x[11:14] - x[3:6], jnp.linalg.norm(x[:3])
        axis, cosine = x[:3] / angle, jnp.cos(angle)
        rotated = p * cosine + jnp.cross(axis, p) * jnp.sin(angle) + axis * (axis * p).sum() * (1 - cosine)
        flat = rotated[:2] / rotated[2]
        radius = (flat**2).sum()
        return x[14] * (flat * x[6] * (1 + x[9] * radius + x[10] * radius**2) + x[7:9] - feature)

    return jitted(jax.vmap(jax.jacrev(reprojection)), *arguments)


def _argmin(start: Array, f: Callable[[Array], Array]) -> Array:
    """Forward mode, because JAX cannot run a `while_loop` in reverse."""

    def goes_on(state: Arrays) -> Array:
        length = jnp.hypot(*state[2])
        return (length > 1e-5) & (state[3] * length > 1e-5)

    def step(state: Arrays) -> Arrays:
        x, value, slope, rate, streak = state
        moved = x - rate * slope
        better = (moved, f(moved), jax.jacfwd(f)(moved), jnp.where(streak == 9, 2 * rate, rate), (streak + 1) % 10)
        return tuple(lax.cond(better[1] < value, lambda: better, lambda: (x, value, slope, rate / 2, 0 * streak)))

    return lax.while_loop(goes_on, step, (start, f(start), jax.jacfwd(f)(start), 1e-4, 0))[0]


def gradbench_saddle(given: Array) -> Call:
    def saddle(start: Array) -> Array:
        def f(x: Array, y: Array) -> Array:
            return (x**2).sum() - (y**2).sum()

        def best_reply(x: Array) -> Array:
            return _argmin(start, lambda y: -f(x, y))

        x = _argmin(start, lambda at: f(at, best_reply(at)))
        return jnp.concatenate([x, best_reply(x)])

    return jitted(saddle, given)
