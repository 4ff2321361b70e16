"""Scalar draws in a loop that Numba compiles, beside its draws from NumPy's generator."""

from collections.abc import Iterator
from functools import partial

import numba
import numpy as np
from rows import OURS, Row

import aapi_random as ar

DRAWS = 200_000
TARGET = 0.3
CALLS = ["random()", "normal()", "exponential()", "integers(0, 1000)", "gamma(2.5)"]
CALLS += ["beta(2.0, 3.0)", "poisson(4.0)", "poisson(100.0)", "binomial(20, 0.3)"]
LOOP = """def loop(source, out):
    {start}
    for i in range(len(out)):
        out[i] = {call}"""


def compiled(call, source, start="rng = source"):
    exec(LOOP.format(start=start, call=call), names := {"ar": ar})
    return partial(numba.njit(names["loop"]), source, np.empty(DRAWS))


def rows() -> Iterator[Row]:
    key, rng = ar.key(0), np.random.default_rng(0)
    forms = [(f"rng.{call}", f"rng.{call}") for call in CALLS]
    for ours, theirs in [*forms, ("ar.normal(ar.fold_in(source, i))", "rng.normal()")]:
        contenders = {
            OURS: compiled(ours, key, "rng = ar.Generator.from_key(source)"),
            "Numba on NumPy's generator": compiled(theirs, rng),
        }
        yield Row(ours.replace("source", "key"), DRAWS, contenders, is_compiled=True)
