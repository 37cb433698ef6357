"""Times one workload in each peer that can express it, and prints a line for each: its name, then seconds.

Usage: measure.py WORKLOAD FOLDER THREADS LIBRARY

FOLDER has the arguments (argument0.npy, ...) and the results that they must give (result0.npy, ...). LIBRARY has the
programs in C++. A peer's module has a function for each workload, which takes the arguments, compiles, puts the data
in place, and returns the call to be timed.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

PYTHON_PEERS = {
    "in_numpy": "NumPy",
    "in_numba": "Numba",
    "in_numba_events": "Numba",
    "in_jax": "JAX",
    "in_jax_gradients": "JAX",
    "in_drjit": "Dr.Jit",
    "in_halide": "Halide",
    "in_awkward": "Awkward",
}
MOST_CALLS, ENOUGH_SECONDS = 15, 1.0
# Peers may fuse multiplications with additions, and group sums as they like.
TOLERANCES = {"float32": 2e-3, "float64": 1e-7}
# Because of those rounding differences, a few points near the edge of the Mandelbrot set escape at a different step.
SHARE_THAT_MAY_DIFFER = {"mandelbrot": 0.005}
# They also move a few values of these histograms to another bin.
HISTOGRAMS = {"muon_pairs", "jet_triples", "isolated_jets", "third_leptons"}


def load(folder: Path, prefix: str) -> list[Any]:
    arrays = [np.load(path) for path in sorted(folder.glob(prefix + "*.npy"))]
    return [array.item() if prefix == "argument" and array.size == 1 else array for array in arrays]


def programs(workload: str, library: str, wanted: list[Any]) -> Iterator[tuple[str, Any]]:
    yield from importlib.import_module("in_cpp").programs(workload, library, wanted)
    for module, peer in PYTHON_PEERS.items():
        if program := getattr(importlib.import_module(module), workload, None):
            yield peer, program


def comparable(workload: str, results: object) -> list[Any]:
    arrays = [np.asarray(each).ravel() for each in (results if isinstance(results, tuple | list) else [results])]
    return [array[np.argsort(arrays[0])] for array in arrays] if workload == "keyed_sums" else arrays


def agrees(workload: str, found: object, wanted: list[Any]) -> bool:
    for ours, theirs in zip(comparable(workload, wanted), comparable(workload, found), strict=True):
        tolerance = TOLERANCES.get(ours.dtype.name, 0)
        if ours.size != theirs.size:
            return False
        if workload in HISTOGRAMS:
            return bool(np.abs(ours - theirs).sum() <= ours.sum() / 2000)
        is_close = np.isclose(theirs, ours, tolerance, tolerance) if tolerance else theirs == ours
        if 1 - is_close.mean() > SHARE_THAT_MAY_DIFFER.get(workload, 0):
            return False
    return True


def timed(call: Callable[[], object]) -> list[float]:
    seconds: list[float] = []
    while len(seconds) < MOST_CALLS and (len(seconds) < 2 or sum(seconds) < ENOUGH_SECONDS):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    workload, folder, threads, library = sys.argv[1:]
    os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1", HL_NUM_THREADS=threads, NUMBA_NUM_THREADS=threads)
    arguments, wanted = load(Path(folder), "argument"), load(Path(folder), "result")
    for peer, program in programs(workload, library, wanted):
        call = program(*arguments)
        if not agrees(workload, call(), wanted):
            sys.exit(f"{peer} gives a different result for {workload}")
        print(peer, *timed(call))


if __name__ == "__main__":
    main()
