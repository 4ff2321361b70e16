"""Tails and quantiles, beside the bare function of scipy.special.

The points are draws from the distribution, and the levels are uniform.
"""

from functools import partial

from rows import OURS, Row
from scipy import special

import aapi_random as ar

POINTS = 300_000
TARGET = 3

NORMAL = {"cdf": special.ndtr, "logcdf": special.log_ndtr, "ppf": special.ndtri}
GAMMA = {
    "cdf": special.gammainc,
    "sf": special.gammaincc,
    "ppf": special.gammaincinv,
    "isf": special.gammainccinv,
}
BETA = {
    "cdf": special.betainc,
    "sf": special.betaincc,
    "ppf": special.betaincinv,
    "isf": special.betainccinv,
}
T = {"cdf": special.stdtr, "ppf": special.stdtrit}
# The quantiles of counts are those of a continuous interpolation, not yet rounded up.
POISSON = {
    "cdf": lambda lam, k: special.pdtr(k, lam),
    "sf": lambda lam, k: special.pdtrc(k, lam),
    "ppf": lambda lam, q: special.pdtrik(q, lam),
}
BINOMIAL = {
    "cdf": lambda n, p, k: special.bdtr(k, n, p),
    "sf": lambda n, p, k: special.bdtrc(k, n, p),
    "ppf": lambda n, p, q: special.bdtrik(q, n, p),
}


def _spread(low, high):
    return ar.uniform(ar.key(1), low, high, POINTS)


def rows():
    levels = ar.random(ar.key(2), POINTS)
    for label, parameters, functions in [
        ("Normal()", (), NORMAL),
        ("Gamma(2.5)", (2.5,), GAMMA),
        ("Gamma(array of 0.2 to 100)", (_spread(0.2, 100),), GAMMA),
        ("Beta(2.5, 4)", (2.5, 4.0), BETA),
        ("Beta(array of 0.2 to 100, 30)", (_spread(0.2, 100), 30.0), BETA),
        ("StudentT(5.5)", (5.5,), T),
        ("StudentT(array of 1 to 100)", (_spread(1, 100),), T),
        ("Poisson(4)", (4.0,), POISSON),
        ("Poisson(array of 0.5 to 1000)", (_spread(0.5, 1000),), POISSON),
        ("Binomial(100, 0.3)", (100, 0.3), BINOMIAL),
        ("Binomial(1000, array)", (1000, _spread(0, 1)), BINOMIAL),
    ]:
        law = getattr(ar.stats, label.partition("(")[0])(*parameters)
        draws = law.sample(ar.key(3), POINTS, dtype="float64")
        for method, peer in functions.items():
            at = levels if method in ("ppf", "isf") else draws
            contenders = {
                OURS: partial(getattr(law, method), at),
                "SciPy": partial(peer, *parameters, at),
            }
            yield Row(f"{label}.{method}", POINTS, contenders)
