"""The workloads as Numba loops, with `fastmath` and, where possible, `prange`. They write into preallocated results."""

import math
from collections.abc import Callable
from functools import partial

import formulas
import numba
import numpy as np
from formulas import GRID_STEPS, RATE, SOFTENING, VOLATILITY, Array, Call
from numba import prange


def _compiled(function: Callable[..., object], *arguments: Array, parallel: bool = True) -> Call:
    return partial(numba.njit(function, parallel=parallel, fastmath=True, error_model="numpy"), *arguments)


def axpy(a: float, x: Array, y: Array) -> Call:
    def run(a: float, x: Array, y: Array, out: Array) -> Array:
        for k in prange(len(x)):
            out[k] = a * x[k] + y[k]
        return out

    return _compiled(run, a, x, y, x.copy())


def squared_differences(x: Array, y: Array) -> Call:
    return _compiled(lambda x, y: np.sum((x - y) ** 2), x, y)


def extremes(x: Array) -> Call:
    def run(x: Array) -> tuple[float, float, float]:
        total, least, most = 0.0, x[0], x[0]
        for k in prange(len(x)):
            total += x[k]
            least = min(least, x[k])
            most = max(most, x[k])
        return total, least, most

    return _compiled(run, x)


def black_scholes(price: Array, strike: Array, years: Array) -> Call:
    def cumulative(d: float) -> float:
        k = 1 / (1 + 0.2316419 * abs(d))
        series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = math.exp(-0.5 * d * d) / math.sqrt(2 * math.pi) * series
        return tail if d < 0 else 1 - tail

    distribution = numba.njit(cumulative, fastmath=True, error_model="numpy")

    def run(price: Array, strike: Array, years: Array, calls: Array, puts: Array) -> tuple[Array, Array]:
        for k in prange(len(price)):
            spread = VOLATILITY * math.sqrt(years[k])
            d1 = (math.log(price[k] / strike[k]) + (RATE + VOLATILITY**2 / 2) * years[k]) / spread
            p1, p2, discounted = distribution(d1), distribution(d1 - spread), strike[k] * math.exp(-RATE * years[k])
            calls[k], puts[k] = price[k] * p1 - discounted * p2, discounted * (1 - p2) - price[k] * (1 - p1)
        return calls, puts

    return _compiled(run, price, strike, years, price.copy(), price.copy())


def scan(x: Array) -> Call:
    def run(x: Array, out: Array) -> Array:
        total = 0
        for k in range(len(x)):
            out[k] = total = total + x[k]
        return out

    return _compiled(run, x, x.copy(), parallel=False)


def positives(x: Array) -> Call:
    def run(x: Array, out: Array) -> Array:
        count = 0
        for value in x:
            out[count] = value
            count += value > 0
        return out[:count]

    return _compiled(run, x, x.copy(), parallel=False)


def positive_squares(x: Array) -> Call:
    return _compiled(lambda x: np.sum(np.maximum(x, 0) ** 2), x)


def row_sums(m: Array) -> Call:
    def run(m: Array, out: Array) -> Array:
        for row in prange(len(m)):
            total = np.float32(0)
            for column in range(m.shape[1]):
                total += m[row, column]
            out[row] = total
        return out

    return _compiled(run, m, m[:, 0].copy())


def column_sums(m: Array) -> Call:
    def run(m: Array) -> Array:
        parts = np.zeros((64, m.shape[1]), m.dtype)
        for part in prange(64):
            own = np.zeros(m.shape[1], m.dtype)
            for row in range(len(m) * part // 64, len(m) * (part + 1) // 64):
                for column in range(m.shape[1]):
                    own[column] += m[row, column]
            parts[part] = own
        return parts.sum(0)

    return _compiled(run, m)


def mandelbrot(height: int, width: int, most_steps: int) -> Call:
    def run(out: Array) -> Array:
        for row in prange(height):
            for column in range(width):
                cx, cy = np.float32(column * (3 / width) - 2), np.float32(row * (3 / height) - 1.5)
                x, y, steps = np.float32(0), np.float32(0), 0
                while x * x + y * y <= 4 and steps < most_steps:
                    x, y, steps = x * x - y * y + cx, (x + x) * y + cy, steps + 1
                out[row, column] = steps
        return out

    return _compiled(run, np.ones((height, width), np.int32))


def chain(x: Array) -> Call:
    eight_maps = numba.njit(formulas.eight_maps, fastmath=True)

    def run(x: Array) -> float:
        total = 0.0
        for k in prange(len(x)):
            total += eight_maps(x[k])
        return total

    return _compiled(run, x)


def sparse(offsets: Array, columns: Array, values: Array, x: Array) -> Call:
    def run(offsets: Array, columns: Array, values: Array, x: Array, out: Array) -> Array:
        for row in prange(len(out)):
            total = 0.0
            for k in range(offsets[row], offsets[row + 1]):
                total += values[k] * x[columns[k]]
            out[row] = total
        return out

    return _compiled(run, offsets.view(np.uint64), columns.view(np.uint32), values, x, np.ones(len(offsets) - 1))


def balance(image: Array) -> Call:
    def run(image: Array, out: Array) -> Array:
        counts: Array = np.zeros((64, 256), np.int64)
        for part in prange(64):
            for tone in image[len(image) * part // 64 : len(image) * (part + 1) // 64]:
                counts[part, tone] += 1
        up_to = counts.sum(0).cumsum()
        tones = ((up_to - up_to[0]) / (up_to[-1] - up_to[0]) * 255).astype(np.uint8)
        for k in prange(len(image)):
            out[k] = tones[image[k]]
        return out

    return _compiled(run, image.ravel(), image.flatten())


def sort(x: Array) -> Call:
    return _compiled(lambda x: np.sort(x), x, parallel=False)


def keyed_sums(keys: Array, values: Array) -> Call:
    def run(keys: Array, values: Array) -> tuple[Array, Array]:
        sums = {keys[0]: values[0]}
        for k in range(1, len(keys)):
            sums[keys[k]] = sums.get(keys[k], values.dtype.type(0)) + values[k]
        return np.array(list(sums.keys())), np.array(list(sums.values()))

    return _compiled(run, keys, values, parallel=False)


def n_body(x: Array, y: Array, z: Array, mass: Array) -> Call:
    def run(x: Array, y: Array, z: Array, mass: Array, out: Array) -> tuple[Array, Array, Array]:
        for i in prange(len(x)):
            fx = fy = fz = np.float32(0)
            for j in range(len(x)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                square = dx * dx + dy * dy + dz * dz + np.float32(SOFTENING)
                scale = mass[j] / (square * np.sqrt(square))
                fx, fy, fz = fx + dx * scale, fy + dy * scale, fz + dz * scale
            out[0, i], out[1, i], out[2, i] = fx, fy, fz
        return out[0], out[1], out[2]

    return _compiled(run, x, y, z, mass, np.ones((3, len(x)), x.dtype))


def _by_rows(point: Callable[..., Array], start: Array, steps: int, wraps: bool) -> Call:
    """`point` takes three rows and three column indices. The ends of a row are peeled, so that the rest vectorizes."""
    inlined = numba.njit(point, inline="always", fastmath=True)
    last = len(start) - 1
    before_first, after_last = (last, 0) if wraps else (0, last)

    def run(old: Array, buffers: Array) -> Array:
        for step in range(steps):
            new = buffers[step % 2]
            for y in prange(last + 1):
                row = np.int64(y)
                up, here = old[row - 1 if row > 0 else before_first], old[row]
                down, out = old[row + 1 if row < last else after_last], new[row]
                out[0] = inlined(up, here, down, before_first, 0, 1)
                for x in range(last - 1):
                    out[x + 1] = inlined(up, here, down, x, x + 1, x + 2)
                out[last] = inlined(up, here, down, last - 1, last, after_last)
            old = new
        return old

    return _compiled(run, start, np.stack([start, start]))


def jacobi(grid: Array) -> Call:
    def point(up: Array, row: Array, down: Array, left: int, x: int, right: int) -> Array:
        return np.float32(0.25) * (up[x] + down[x] + row[left] + row[right])

    return _by_rows(point, grid, GRID_STEPS, wraps=False)


def life(board: Array) -> Call:
    def point(up: Array, row: Array, down: Array, left: int, x: int, right: int) -> Array:
        around = np.uint8(up[left] + up[x] + up[right] + row[left] + row[right] + down[left] + down[x] + down[right])
        return (around == 3) | ((around == 2) & (row[x] == 1))

    return _by_rows(point, board, GRID_STEPS, wraps=True)


def blur(image: Array) -> Call:
    def point(up: Array, row: Array, down: Array, left: int, x: int, right: int) -> Array:
        sides = up[left] + row[left] + down[left] + up[right] + row[right] + down[right]
        return (sides + up[x] + row[x] + down[x]) * np.float32(1 / 9)

    return _by_rows(point, image, 1, wraps=False)


def convolution(start: Array, epsilon: float) -> Call:
    n = len(start)

    def run(old: Array, buffers: Array) -> Array:
        step, moved = 0, 1
        while moved > 0:
            new, step, moved = buffers[step % 2], step + 1, 0
            for plane in prange(n):
                i = np.int64(plane)
                for j in range(n):
                    row, out = old[i, j], new[i, j]
                    a, b, c, d = old[i - 1, j], old[(i + 1) % n, j], old[i, j - 1], old[i, (j + 1) % n]
                    for k in range(n - 2):
                        out[k + 1] = row[k] + row[k + 2]
                    out[0], out[n - 1] = row[n - 1] + row[1], row[n - 2] + row[0]
                    for k in range(n):
                        out[k] = (out[k] + row[k] + a[k] + b[k] + c[k] + d[k]) / 7
                        moved += abs(out[k] - row[k]) >= epsilon
            old = new
        return old

    return _compiled(run, start, np.stack([start, start]))


def products(a: Array, b: Array) -> Call:
    def run(a: Array, b: Array, out: Array) -> Array:
        for m in prange(len(a)):
            for i in range(4):
                for j in range(4):
                    total = 0.0
                    for k in range(4):
                        total += a[m, i, k] * b[m, k, j]
                    out[m, i, j] = total
        return out

    return _compiled(run, a, b, a.copy())
