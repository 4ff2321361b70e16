"""Parameters that reach each branch of each element-wise sampler."""

import numpy as np

import aapi_random as ar

FLOAT_BRANCHES = {
    "random": [()],
    "uniform": [(-1.0, 3.0), (2.0**20, 2.0**20 + 1)],
    "standard_normal": [()],
    "normal": [(1.0, 2.0)],
    "standard_exponential": [()],
    "exponential": [(2.0,)],
    "standard_gamma": [(0.01,), (1.0,), (1e6,)],
    "gamma": [(0.3, 2.0), (2.5, 2.0)],
    "beta": [(0.3, 0.5), (2.0, 5.0)],
    "chisquare": [(0.5,), (5.0,)],
    "f": [(1.0, 9.0), (5.0, 1.5)],
    "noncentral_chisquare": [(0.5, 1.0), (3.0, 40.0)],
    "noncentral_f": [(0.5, 7.0, 1.0), (3.0, 5.0, 20.0)],
    "standard_t": [(1.5,), (30.0,)],
    "standard_cauchy": [()],
    "gumbel": [(1.0, 2.0)],
    "laplace": [(1.0, 2.0)],
    "logistic": [(1.0, 2.0)],
    "lognormal": [(0.5, 0.5)],
    "pareto": [(2.5,)],
    "power": [(0.7,)],
    "rayleigh": [(2.0,)],
    "triangular": [(-1.0, 0.5, 3.0)],
    "vonmises": [(0.0, 0.0), (0.0, 1.0), (0.0, 50.0)],
    "wald": [(2.0, 3.0)],
    "weibull": [(1.5,)],
}
COUNT_BRANCHES = {
    "integers": [(-5, 1000), (0, 3 * 2**30), (-(2**63), 2**62)],
    "poisson": [(0.01,), (31.9,), (32.0,), (3e16,)],
    "binomial": [(100, 0.3), (100, 0.9), (1000, 0.7), (5 * 10**16, 4e-17), (2**62, 0.5)],
    "negative_binomial": [(0.5, 0.3), (40.0, 0.5)],
    "generalized_negative_binomial": [(4.0, 0.0), (40.0, 0.5), (4.0, 3.0)],
    "geometric": [(0.2,), (1e-17,)],
    "hypergeometric": [(20, 30, 10), (900, 300, 1000), (2**50, 2**51, 2**40)],
    "logseries": [(0.9,), (1 - 1e-15,)],
    "zipf": [(2.0,), (1.05,)],
}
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


def mixed_parameters(name, length):
    """Arrays in which the branches of a sampler take turns at random."""
    branches = BRANCHES[name]
    turns = np.random.default_rng(0).integers(len(branches), size=length)
    return turns, [np.array(column)[turns] for column in zip(*branches, strict=True)]
