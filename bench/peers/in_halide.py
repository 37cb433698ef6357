"""The workloads in Halide, scheduled by hand for fixed extents. They write into preallocated results.

Halide's first variable is the last axis. The blur, with its search over schedules, is in ../blur.py.
"""

from collections.abc import Callable

import formulas
import halide as hl
import numpy as np
from formulas import Array, Call

x, y, outer, inner = hl.Var("x"), hl.Var("y"), hl.Var("outer"), hl.Var("inner")
LANES = 16
BLOCK = 1 << 15


def _realized(function: hl.Func, *results: Array) -> Call:
    for variable, extent in zip(function.args(), reversed(results[0].shape), strict=True):
        function.bound(variable, 0, extent)
    compiled = function.compile_to_callable([])

    def run() -> tuple[Array, ...]:
        compiled(*results)
        return results

    return run


def _mapped(values: tuple[hl.Expr, ...], model: Array) -> Call:
    out = hl.Func()
    out[x] = values
    out.split(x, outer, inner, BLOCK).parallel(outer).vectorize(inner, LANES)
    return _realized(out, *(model.copy() for _ in values))


def _folded(element: Callable[[hl.Expr], hl.Expr], model: Array, *operators: Callable[..., hl.Expr]) -> Call:
    """Reduces blocks in parallel, with one accumulator per vector lane, and then combines the accumulators."""
    within, parts = hl.RDom([hl.Range(0, BLOCK // LANES)]), hl.RDom([(0, LANES), (0, len(model) // BLOCK)])
    lanes, out = hl.Func(), hl.Func()
    lanes[x, y] = tuple(reduce(within, element(y * BLOCK + within.x * LANES + x)) for reduce in operators)
    lanes.compute_root().bound(x, 0, LANES).vectorize(x).parallel(y)
    totals = [
        lanes[parts.x, parts.y][k] if len(operators) > 1 else lanes[parts.x, parts.y] for k in range(len(operators))
    ]
    out[x] = tuple(reduce(parts, total) for reduce, total in zip(operators, totals, strict=True))
    return _realized(out, *(model[:1].copy() for _ in operators))


def axpy(a: float, u: Array, v: Array) -> Call:
    return _mapped((hl.f64(a) * hl.Buffer(u)[x] + hl.Buffer(v)[x],), u)


def squared_differences(u: Array, v: Array) -> Call:
    a, b = hl.Buffer(u), hl.Buffer(v)
    return _folded(lambda k: (a[k] - b[k]) * (a[k] - b[k]), u, hl.sum)


def extremes(u: Array) -> Call:
    a = hl.Buffer(u)
    return _folded(lambda k: a[k], u, hl.sum, hl.minimum, hl.maximum)


def black_scholes(*arrays: Array) -> Call:
    price, strike, years = (hl.Buffer(array)[x] for array in arrays)
    return _mapped(formulas.option_prices(hl, hl.select, price, strike, years, hl.f64), arrays[0])


def positive_squares(u: Array) -> Call:
    a = hl.Buffer(u)
    return _folded(lambda k: hl.select(a[k] > 0, a[k] * a[k], 0), u, hl.sum)


def chain(u: Array) -> Call:
    a = hl.Buffer(u)
    return _folded(lambda k: formulas.eight_maps(a[k]), u, hl.sum)


def row_sums(m: Array) -> Call:
    width = m.shape[1]
    lanes, flat, out = min(width, LANES), hl.Buffer(m.ravel()), hl.Func()
    steps, partial = hl.RDom([(0, width // lanes)]), hl.Func()
    partial[x, y] = hl.sum(flat[y * width + steps.x * lanes + x]) if width > lanes else flat[y * width + x]
    out[y] = sum(partial[k, y] for k in range(lanes))
    out.split(y, outer, inner, max(BLOCK // width, LANES)).parallel(outer).vectorize(inner, LANES)
    if width > lanes:
        partial.compute_at(out, outer).vectorize(x, lanes)
    return _realized(out, m[:, 0].copy())


def column_sums(m: Array) -> Call:
    run = max(m.shape[1], 4 * LANES)
    lines, parts = hl.Buffer(m.reshape(-1, run)), 16
    height = m.size // run // parts
    down, rest = hl.RDom([(0, height)]), hl.RDom([(0, run // m.shape[1]), (0, parts)])
    partial, out = hl.Func(), hl.Func()
    partial[x, y] = 0.0
    partial[x, y] += lines[x, y * height + down.x]
    partial.compute_root().vectorize(x, LANES).update().reorder(x, down.x, y).vectorize(x, LANES).parallel(y)
    out[x] = hl.sum(partial[rest.x * m.shape[1] + x, rest.y])
    return _realized(out.vectorize(x, 4), m[0].copy())


def mandelbrot(height: int, width: int, most_steps: int) -> Call:
    """Halide has no loop that ends early, so each point takes every step."""
    cx, cy = hl.f32(x) * (3 / width) - 2, hl.f32(y) * (3 / height) - 1.5
    state, out, steps = hl.Func(), hl.Func(), hl.RDom([(0, most_steps)])
    state[x, y] = (0.0, 0.0, 0)
    real, imaginary, count = (state[x, y][k] for k in range(3))
    stays = (real * real + imaginary * imaginary <= 4) & (count == steps.x)
    state[x, y] = (real * real - imaginary * imaginary + cx, 2 * real * imaginary + cy, count + hl.i32(stays))
    out[x, y] = state[x, y][2]
    out.split(x, outer, inner, 2 * LANES).vectorize(inner).parallel(y)
    state.compute_at(out, outer).vectorize(x).update().vectorize(x)
    return _realized(out, np.ones((height, width), np.int32))


def balance(image: Array) -> Call:
    pixels, band = hl.Buffer(image), 64
    within, bands = hl.RDom([(0, image.shape[1]), (0, band)]), hl.RDom([(0, len(image) // band)])
    counts, up_to, tones, out, later = hl.Func(), hl.Func(), hl.Func(), hl.Func(), hl.RDom([(1, 255)])
    counts[x, y] = 0
    counts[hl.i32(pixels[within.x, y * band + within.y]), y] += 1
    counts.compute_root().update().parallel(y)
    up_to[x] = hl.sum(counts[x, bands.x])
    up_to[later.x] += up_to[later.x - 1]
    tones[x] = hl.u8(hl.f64(up_to[x] - up_to[0]) / hl.f64(up_to[255] - up_to[0]) * 255)
    up_to.compute_root()
    tones.compute_root()
    out[x, y] = tones[hl.i32(pixels[x, y])]
    return _realized(out.parallel(y, band).unroll(x, 8), image.copy())


def n_body(*arrays: Array) -> Call:
    *place, mass = map(hl.Buffer, arrays)
    other, out = hl.RDom([(0, len(arrays[0]))]), hl.Func()
    d = [axis[other.x] - axis[x] for axis in place]
    square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + hl.f32(formulas.SOFTENING)
    force = hl.Func()
    force[x] = (0.0, 0.0, 0.0)
    force[x] = tuple(force[x][k] + d[k] * (mass[other.x] / (square * hl.sqrt(square))) for k in range(3))
    out[x] = tuple(force[x][k] for k in range(3))
    out.split(x, outer, inner, LANES).vectorize(inner).parallel(outer, 16)
    force.compute_at(out, outer).vectorize(x).update().vectorize(x)
    return _realized(out, *(arrays[0].copy() for _ in range(3)))


def _repeated(point: Callable[[hl.Func], hl.Expr], start: Array, boundary: Callable[..., hl.Func]) -> Call:
    """Tiles the loop in time: eight steps run on one strip of rows before the next strip starts."""
    depth, lanes, side = 8, 64 // start.itemsize, len(start)
    image = hl.ImageParam(hl.Buffer(start).type(), 2)
    stages: list[hl.Func] = []
    for _ in range(depth):
        step = hl.Func()
        step[x, y] = point(boundary(stages[-1] if stages else image, [hl.Range(0, side)] * 2, bool(stages)))
        stages.append(step.vectorize(x, lanes))
    stages[-1].bound(x, 0, side).bound(y, 0, side).split(y, outer, inner, 128).parallel(outer)
    for stage in stages[:-1]:
        stage.store_at(stages[-1], outer).compute_at(stages[-1], inner)
    compiled, buffers = stages[-1].compile_to_callable([image]), (start.copy(), start.copy())

    def run() -> Array:
        now = start
        for batch in range(formulas.GRID_STEPS // depth):
            compiled(now, buffers[batch % 2])
            now = buffers[batch % 2]
        return now

    return run


def jacobi(grid: Array) -> Call:
    def point(g: hl.Func) -> hl.Expr:
        return 0.25 * (g[x, y - 1] + g[x, y + 1] + g[x - 1, y] + g[x + 1, y])

    return _repeated(point, grid, lambda source, box, _: hl.BoundaryConditions.repeat_edge(source, box))


def life(board: Array) -> Call:
    def point(g: hl.Func) -> hl.Expr:
        around = sum(g[x + dx, y + dy] for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy)
        return hl.u8((around == 3) | ((around == 2) & (g[x, y] == 1)))

    # A step of a periodic board is periodic, so only the first step needs a boundary condition.
    return _repeated(
        point,
        board,
        lambda source, box, is_later: source if is_later else hl.BoundaryConditions.repeat_image(source, box),
    )


def products(a: Array, b: Array) -> Call:
    left, right, out = hl.Buffer(a.reshape(-1, 16)), hl.Buffer(b.reshape(-1, 16)), hl.Func()
    out[x, inner, y] = sum(left[inner * 4 + k, y] * right[k * 4 + x, y] for k in range(4))
    return _realized(out.vectorize(x).unroll(inner).parallel(y, 1024), a.copy())
