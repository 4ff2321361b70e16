"""Parameters that reach each branch of each element-wise sampler, from its conformance case."""

import numpy as np

import aapi_random as ar
from aapi_random.conformance._cases.samplers import SAMPLERS

_ELEMENTWISE = [case for case in SAMPLERS if not (case.picks or case.row_shape(case.points[0]))]
# Beyond what the suite has an exact law for.
_FURTHER = {
    "uniform": [(2.0**20, 2.0**20 + 1)],
    "hypergeometric": [(2**50, 2**51, 2**40)],
    "geometric": [(1e-17,)],
    "logseries": [(1 - 1e-15,)],
}


def _branches(case):
    # The bounds of one array must fit one dtype.
    wide = [] if case.is_float else [point for point in case.wide_points if 2**63 not in point]
    return [*case.points, *wide, *_FURTHER.get(case.name, [])]


FLOAT_BRANCHES = {case.name: _branches(case) for case in _ELEMENTWISE if case.is_float}
COUNT_BRANCHES = {case.name: _branches(case) for case in _ELEMENTWISE if not case.is_float}
BRANCHES = FLOAT_BRANCHES | COUNT_BRANCHES

# Every (name, parameters, dtype) that has a kernel of its own.
CASES = [
    (name, parameters, dtype)
    for name, branches in BRANCHES.items()
    for parameters in branches
    for dtype in (("float32", "float64") if name in FLOAT_BRANCHES else ("int64",))
]
CASE_IDS = [f"{name}{parameters}-{dtype}" for name, parameters, dtype in CASES]

KEY = ar.key(2026)


def draw(name, parameters, size, **options):
    return getattr(ar, name)(KEY, *parameters, size=size, **options)


def mixed_parameters(name, length, mixed_share=1):
    """Arrays in which the branches of a sampler take turns at random.

    Outside the mixed share of the elements, one branch has a stretch of 1024 to itself.
    """
    branches, rng = BRANCHES[name], np.random.default_rng(0)
    turns = rng.integers(len(branches), size=length)
    usual = np.arange(length) // 1024 % len(branches)
    turns = np.where(rng.random(length) < mixed_share, turns, usual)
    return turns, [np.array(column)[turns] for column in zip(*branches, strict=True)]


def next_draws(rng):
    """What a generator does next, as JSON values."""
    draws = [
        rng.random(3),
        rng.gamma([0.3, 2.5], dtype="float32"),
        rng.poisson([4, 100]),
        rng.permutation(5),
        rng.spawn(2)[1].normal(size=2),
    ]
    return [np.from_dlpack(values).tolist() for values in draws]


def shuffled(key, x, axis=0):
    ar.shuffle(key, x, axis)
    return x
