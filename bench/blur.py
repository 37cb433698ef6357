"""Prints the seconds of each call of a 3x3 blur in Halide, with the fastest of several schedules.

Usage: blur.py SIDE CALLS THREADS
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import TypeAlias

import halide as hl
import numpy as np
import numpy.typing as npt

Image: TypeAlias = npt.NDArray[np.float32]
Blur = Callable[[Image, Image], None]

TILES = [(256, 32), (1024, 32), (4096, 8), (4096, 64)]


def compiled(side: int, width: int, height: int, slides: bool) -> Blur:
    """The horizontal pass is computed for a whole tile at once or, if `slides`, in a sliding window of rows."""
    image = hl.ImageParam(hl.Float(32), 2)
    x, y, xi, yi = hl.Var("x"), hl.Var("y"), hl.Var("xi"), hl.Var("yi")
    clamped = hl.BoundaryConditions.repeat_edge(image, [hl.Range(0, side)] * 2)
    rows, out, third = hl.Func("rows"), hl.Func("out"), hl.f32(1 / 3)
    rows[x, y] = (clamped[x - 1, y] + clamped[x, y] + clamped[x + 1, y]) * third
    out[x, y] = (rows[x, y - 1] + rows[x, y] + rows[x, y + 1]) * third
    lanes = hl.get_host_target().natural_vector_size(hl.Float(32))
    out.bound(x, 0, side).bound(y, 0, side).tile(x, y, xi, yi, width, height).vectorize(xi, lanes).parallel(y)
    rows.store_at(out, x).compute_at(out, yi if slides else x).vectorize(x, lanes)
    blur: Blur = out.compile_to_callable([image])
    return blur


def timed(blur: Blur, image: Image, out: Image, calls: int) -> list[float]:
    seconds = []
    for _ in range(calls):
        start = time.perf_counter()
        blur(image, out)
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> int:
    side, calls = int(sys.argv[1]), int(sys.argv[2])
    os.environ["HL_NUM_THREADS"] = sys.argv[3]
    image = np.random.default_rng(1).random((side, side), np.float32)
    out = np.ones_like(image)
    blurs = [compiled(side, width, height, slides) for width, height in TILES for slides in (False, True)]
    fastest = min(blurs, key=lambda blur: statistics.median(timed(blur, image, out, 5)))
    out.fill(0)
    print(*timed(fastest, image, out, calls + 1)[1:])
    padded = np.pad(image, 1, "edge")
    wanted = sum(padded[dy : dy + side, dx : dx + side] for dy in range(3) for dx in range(3)) / 9
    return 0 if np.allclose(out, wanted) else 1


if __name__ == "__main__":
    sys.exit(main())
