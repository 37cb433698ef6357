"""The workloads in Dr.Jit's LLVM back end. Each call traces again, and finds its kernels in the cache."""

from collections.abc import Callable

import drjit as dr
import formulas
from drjit.llvm import Float, Float64, Int32, UInt32
from formulas import Array, Call


def _evaluated(function: Callable[..., object], *arguments: Array) -> Call:
    def run() -> object:
        result = function(*arguments)
        dr.eval(result)
        dr.sync_thread()
        return result

    return run


def axpy(a: float, x: Array, y: Array) -> Call:
    return _evaluated(lambda x, y: dr.fma(a, x, y), Float64(x), Float64(y))


def squared_differences(x: Array, y: Array) -> Call:
    return _evaluated(lambda x, y: dr.squared_norm(x - y), Float64(x), Float64(y))


def extremes(x: Array) -> Call:
    return _evaluated(lambda x: (dr.sum(x), dr.min(x), dr.max(x)), Float(x))


def black_scholes(*arrays: Array) -> Call:
    return _evaluated(lambda *all: formulas.option_prices(dr, dr.select, *all), *map(Float64, arrays))


def scan(x: Array) -> Call:
    return _evaluated(dr.cumsum, Int32(x))


def positives(x: Array) -> Call:
    def run(x: Array) -> Array:
        kept: Array = dr.compress(x > 0)
        return dr.gather(Int32, x, kept)

    return _evaluated(run, Int32(x))


def positive_squares(x: Array) -> Call:
    return _evaluated(lambda x: dr.sum(dr.select(x > 0, x * x, 0)), Float64(x))


def row_sums(m: Array) -> Call:
    return _evaluated(lambda flat: dr.block_sum(flat, m.shape[1]), Float(m.ravel()))


def column_sums(m: Array) -> Call:
    return _evaluated(lambda tensor: dr.sum(tensor, axis=0), dr.llvm.TensorXf(m))


def mandelbrot(height: int, width: int, most_steps: int) -> Call:
    def run() -> Array:
        point = dr.arange(UInt32, height * width)
        cx, cy = Float(point % width) * (3 / width) - 2, Float(point // width) * (3 / height) - 1.5
        return dr.while_loop(
            (dr.zeros(Float, len(point)), dr.zeros(Float, len(point)), dr.zeros(Int32, len(point))),
            lambda x, y, steps: (x * x + y * y <= 4) & (steps < most_steps),
            lambda x, y, steps: (x * x - y * y + cx, 2 * x * y + cy, steps + 1),
        )[2]

    return _evaluated(run)


def chain(x: Array) -> Call:
    return _evaluated(lambda x: dr.sum(formulas.eight_maps(x)), Float64(x))


def sparse(offsets: Array, columns: Array, values: Array, x: Array) -> Call:
    def run(begin: Array, end: Array, columns: Array, values: Array, x: Array) -> Array:
        def step(k: Array, total: Array) -> tuple[Array, Array]:
            return k + 1, total + dr.gather(Float64, values, k) * dr.gather(Float64, x, dr.gather(UInt32, columns, k))

        return dr.while_loop((UInt32(begin), dr.zeros(Float64, len(end))), lambda k, _: k < end, step)[1]

    indices = (UInt32(array.astype("uint32")) for array in (offsets[:-1], offsets[1:], columns))
    return _evaluated(run, *indices, Float64(values), Float64(x))


def sort(x: Array) -> Call:
    return _evaluated(dr.sort, Int32(x))


def n_body(*arrays: Array) -> Call:
    def run(x: Array, y: Array, z: Array, mass: Array) -> Array:
        def step(*state: Array) -> tuple[Array, ...]:
            k, *force = state
            d = [dr.gather(Float, axis, k) - axis for axis in (x, y, z)]
            square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + formulas.SOFTENING
            scale = dr.gather(Float, mass, k) / (square * dr.sqrt(square))
            return k + 1, *(total + part * scale for total, part in zip(force, d, strict=True))

        start: tuple[Array, ...] = (UInt32(0), *(dr.zeros(Float, len(x)) for _ in range(3)))
        return dr.while_loop(start, lambda k, *_: k < len(x), step)[1:]

    return _evaluated(run, *map(Float, arrays))


def jacobi(start: Array) -> Call:
    side = len(start)

    def run(grid: Array) -> Array:
        for _ in range(formulas.GRID_STEPS):
            at = dr.arange(UInt32, side * side)
            y, x = at // side, at % side
            moves = ((y > 0, at - side), (y < side - 1, at + side), (x > 0, at - 1), (x < side - 1, at + 1))
            grid = 0.25 * sum(dr.gather(Float, grid, dr.select(may, to, at)) for may, to in moves)
            dr.eval(grid)
        return grid

    return _evaluated(run, Float(start.ravel()))
