"""The peak resident memory of composed draws, measured in a process of its own."""

import json
import sys

import numpy as np
import pytest

import aapi_random as ar

from .processes import run_python

# The pieces of indices, and the threads' workspaces.
BOUNDED = 6 * 2**20
SIZE = 4 * 10**6

COMPOSED = """
choice(N, N); choice(i8, N); choice(i64, N); choice(i8[::2], 100); choice(i8, N, False)
choice(i8[:1000], N, p=few); choice(i8[:1000], N, p=few, validate=False); choice(N, N, p=many)
choice(N, 1000, False, many); choice(N, N // 2, False, many); choice(N, N // 4, False)
choice(N, N // 4 + 1, False); choice(10**9, N, False); choice(10**15, N // 4, False)
permutation(N); permutation(i8); permutation(table, 1); permuted(table); permuted(table, axis=0)
bytes(4 * N); multinomial(1, pairs); multinomial(1, pairs, dtype='int8')
multivariate_hypergeometric(urns, 3, dtype='int8'); multivariate_normal(mean, cov, N // 4)
multivariate_normal(mean, cov, N // 2, dtype='float16')
"""
IN_PLACE = """
shuffle(i64); shuffle(wide); shuffle(wide, 1); shuffle(wide.T); permuted(wide, out=wide)
permuted(wide, axis=1, out=wide); permuted(table, axis=0, out=wide)
"""


def listed(calls):
    return calls.strip().replace("\n", "; ").split("; ")


def _names(size, xp):
    arrays = {
        "i8": np.ones(size, "int8"),
        "i64": np.ones(size, "int64"),
        "table": np.ones((size // 1000, 1000), "int8"),
        "wide": np.ones((size // 1000, 1000), "int64"),
        "few": np.full(1000, 1e-3),
        "many": np.full(size, 1 / size),
        "pairs": np.full((size // 2, 2), 0.5, "float32"),
        "urns": np.full((size // 2, 2), 5, "int32"),
        "mean": np.zeros(4),
        "cov": np.eye(4) + 1,
    }
    names = {name: xp.asarray(values) for name, values in arrays.items()}
    return names | {"N": size, "rng": ar.Generator(0, xp=xp)}


def _resident(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(field))


def report(xp):
    """Print each call's bytes of output, and the most that it held beside them."""
    warm, names, found = _names(300_000, xp), _names(SIZE, xp), {}
    for call in listed(COMPOSED) + listed(IN_PLACE):
        eval(f"rng.{call}", warm)
        with open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")
        before = _resident("VmRSS")
        result = eval(f"rng.{call}", names)
        held = _resident("VmHWM") - before
        output = 0 if call in listed(IN_PLACE) else getattr(result, "nbytes", None) or len(result)
        found[call] = output, held - output
        del result
    print(json.dumps(found))


def assert_within_twice_the_output(library):
    if sys.platform != "linux":
        pytest.skip("reads the peak from Linux's /proc")
    code = f"import {library}, support.temporaries as t; t.report({library})"
    # Freed arrays must go back to the system at once.
    printed = run_python(code, MALLOC_MMAP_THRESHOLD_="131072", AAPI_RANDOM_NUM_THREADS="2")
    found = json.loads(printed)
    assert sum(output + beside for output, beside in found.values()) > 10 * SIZE
    assert {c: found[c] for c in found if found[c][1] > 2 * found[c][0] + BOUNDED} == {}
