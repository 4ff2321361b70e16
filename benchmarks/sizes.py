"""From one value to 10**8, beside NumPy."""

import timeit

import numpy as np
from rows import OURS, Row

import aapi_random as ar


def repeated(call, size, repeats):
    names = {
        "ten": np.arange(1.0, 11),
        "p": np.full(10, 0.1),
        "cov": np.eye(3),
        "out": np.zeros(10),
        "items": list(range(10)),
    }
    namespaces = {OURS: ar.Generator(0), "NumPy": np.random.default_rng(0)}
    timers = {
        name: timeit.Timer(f"rng.{call}", globals={"rng": rng, **names})
        for name, rng in namespaces.items()
    }
    contenders = {name: lambda timer=timer: timer.timeit(repeats) for name, timer in timers.items()}
    return Row(call, size * repeats, contenders)


def rows():
    for power in range(9):
        yield repeated(f"normal(size=10**{power})", 10**power, max(1, 10**5 // max(10**power, 100)))
    # The cheapest draws, at the least size for which threads join.
    yield repeated("random(2**17, 'float32')", 2**17, 1)
