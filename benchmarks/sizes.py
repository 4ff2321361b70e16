"""From one value to 10**8, beside NumPy. Small calls are repeated, to be long enough to time."""

import timeit

import numpy as np
from rows import OURS, Row

import aapi_random as ar


def _row(call, size):
    repeats = max(1, 10**5 // max(size, 100))
    namespaces = {OURS: ar.Generator(0), "NumPy": np.random.default_rng(0)}
    timers = {
        name: timeit.Timer(f"rng.{call}", globals={"rng": rng, "ten": np.arange(1.0, 11)})
        for name, rng in namespaces.items()
    }
    contenders = {name: lambda timer=timer: timer.timeit(repeats) for name, timer in timers.items()}
    return Row(call, size * repeats, contenders)


def rows():
    for call in ("random()", "normal()", "integers(10)", "choice(10)"):
        yield _row(call, 1)
    for call in ("random(10)", "gamma(2.5, size=10)", "poisson(4.0, 10)", "gamma(ten)"):
        yield _row(call, 10)
    yield _row("random(10, dtype='float32')", 10)
    yield _row("permutation(10)", 10)
    for power in range(1, 9):
        yield _row(f"normal(size=10**{power})", 10**power)
