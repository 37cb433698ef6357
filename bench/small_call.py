"""Prints the seconds that NumPy takes for one `a * x + y` on 16 doubles."""

import timeit

CALLS = 200_000

if __name__ == "__main__":
    timer = timeit.Timer("a * x + y", "import numpy; a, x, y = 2.0, numpy.ones(16), numpy.ones(16)")
    timer.timeit(CALLS)
    print(timer.timeit(CALLS) / CALLS)
