"""From one value to 10**8, beside NumPy."""

import numpy as np
from rows import OURS, Row, looped

import aapi_random as ar


def _row(call, size, repeats):
    generators = {OURS: ar.Generator(0), "NumPy": np.random.default_rng(0)}
    loops = {name: looped(f"rng.{call}", {"rng": rng}, repeats) for name, rng in generators.items()}
    return Row(call, size * repeats, loops)


def rows():
    for power in range(9):
        yield _row(f"normal(size=10**{power})", 10**power, max(1, 10**5 // max(10**power, 100)))
    # The cheapest draws, at the least size for which threads join.
    yield _row("random(2**17, 'float32')", 2**17, 1)
