"""Calls the programs of in_cpp.cpp. Each takes the address and the size of every argument, and then of every result."""

import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from formulas import Array, Call


def programs(workload: str, library: str, results: list[Array]) -> Iterator[tuple[str, Any]]:
    def prepare(function: Array, *arguments: Array) -> Call:
        outputs = [np.ones_like(result) for result in results]
        arrays = [np.asarray(argument) for argument in arguments] + outputs
        words = np.array([(array.ctypes.data, array.size) for array in arrays])

        def run() -> list[Array]:
            function(ctypes.c_void_p(words.ctypes.data))
            return arrays[len(arguments) :]

        return run

    for peer in ("Eigen", "TBB"):
        if function := getattr(ctypes.CDLL(library), f"{peer.lower()}_{workload}", None):
            yield peer, partial(prepare, function)
