"""The workloads in NumPy, with SciPy's sparse matrices. These use one thread."""

import formulas
import numpy as np
import scipy.sparse
from formulas import Array, Call


def axpy(a: float, x: Array, y: Array) -> Call:
    return lambda: a * x + y


def squared_differences(x: Array, y: Array) -> Call:
    return lambda: np.dot(difference := x - y, difference)


def extremes(x: Array) -> Call:
    return lambda: (x.sum(), x.min(), x.max())


def black_scholes(price: Array, strike: Array, years: Array) -> Call:
    return lambda: formulas.option_prices(np, np.where, price, strike, years)


def scan(x: Array) -> Call:
    return lambda: np.cumsum(x, dtype=x.dtype)


def positives(x: Array) -> Call:
    return lambda: x.compress(x > 0)


def positive_squares(x: Array) -> Call:
    return lambda: np.dot(kept := np.maximum(x, 0), kept)


def row_sums(m: Array) -> Call:
    return lambda: m.sum(1)


def column_sums(m: Array) -> Call:
    # Over millions of rows, NumPy's running `float32` sums lose too much precision to pass the check.
    return lambda: m.sum(0, dtype=np.float64 if len(m) > 1 << 16 else None)


def mandelbrot(height: int, width: int, most_steps: int) -> Call:
    def run() -> Array:
        xs = np.arange(width, dtype=np.float32) * (3 / width) - 2
        ys = np.arange(height, dtype=np.float32) * (3 / height) - 1.5
        c = (xs + 1j * ys[:, None]).ravel()
        z, points, steps = np.zeros_like(c), np.arange(c.size), np.full(c.size, most_steps, np.int32)
        for step in range(most_steps):
            stays = z.real**2 + z.imag**2 <= 4
            steps[points[~stays]] = step
            z, c, points = z[stays], c[stays], points[stays]
            z = z * z + c
        return steps

    return run


def chain(x: Array) -> Call:
    return lambda: formulas.eight_maps(x).sum()


def sparse(offsets: Array, columns: Array, values: Array, x: Array) -> Call:
    matrix = scipy.sparse.csr_array((values, columns, offsets.astype(np.int32)), (len(offsets) - 1, len(x)))
    return lambda: matrix @ x


def balance(image: Array) -> Call:
    return lambda: formulas.new_tones(np.bincount(image.ravel(), minlength=256)).take(image)


def sort(x: Array) -> Call:
    return lambda: np.sort(x)


def keyed_sums(keys: Array, values: Array) -> Call:
    def run() -> tuple[Array, Array]:
        distinct, numbers = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(numbers, values)

    return run


def n_body(x: Array, y: Array, z: Array, mass: Array) -> Call:
    def forces_on(some: slice) -> Array:
        dx, dy, dz = (axis - axis[some, None] for axis in (x, y, z))
        square = dx * dx + dy * dy + dz * dz + formulas.SOFTENING
        scale = mass / (square * np.sqrt(square))
        return [np.vecdot(d, scale) for d in (dx, dy, dz)]

    return lambda: tuple(np.concatenate([forces_on(slice(k, k + 4)) for k in range(0, len(x), 4)], 1))


def _repeated(step: Array, grid: Array) -> Array:
    for _ in range(formulas.GRID_STEPS):
        grid = step(np, grid)
    return grid


def jacobi(grid: Array) -> Call:
    return lambda: _repeated(formulas.jacobi_step, grid)


def life(board: Array) -> Call:
    return lambda: _repeated(formulas.life_step, board)


def blur(image: Array) -> Call:
    return lambda: formulas.blurred(np, image)


def convolution(start: Array, epsilon: float) -> Call:
    def run() -> Array:
        old = start
        while not (abs((new := formulas.convolution_step(np, old)) - old) < epsilon).all():
            old = new
        return new

    return run


def products(a: Array, b: Array) -> Call:
    return lambda: a @ b
