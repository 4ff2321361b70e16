"""The gamma distribution's tails in mpmath, as smooth functions whose differences are slopes."""

import math
from functools import cache
from itertools import pairwise

import mpmath
import numpy as np
from mpmath import exp, expm1, log, log1p, loggamma, mpf

DIGITS = 90
_EDGES = (0, 1, 2.5, 5, 9, 15, 25, 45)
_NODES = [
    (low + (high - low) * (1 + t) / 2, (high - low) * weight / 2)
    for low, high in pairwise(_EDGES)
    for t, weight in zip(*np.polynomial.legendre.leggauss(14), strict=True)
]


def log_tails_near(shape, point):
    """``f(a, y) -> (log P, log Q)``, by a method that is fixed for all near this pair."""
    is_upper = point >= shape + 20 or (shape > 100 and point >= shape)
    width = (1 if is_upper else -1) / (abs(point - shape) + mpmath.sqrt(point))
    steps = [(v := width * float(t), expm1(v), abs(width) * float(w)) for t, w in _NODES]

    def series(a, y):
        term, total, n = mpf(1), mpf(1), 0
        while term > total * mpf(10) ** -DIGITS:
            n += 1
            term *= y / (a + n)
            total += term
        return total / a

    def integral(a, y):
        return sum(weight * exp(a * v - y * rise) for v, rise, weight in steps)

    def log_tails(a, y):
        multiple = integral(a, y) if is_upper or shape > 100 else series(a, y)
        own = a * log(y) - y - loggamma(a) + log(multiple)
        other = log1p(-exp(own))
        return (other, own) if is_upper else (own, other)

    return log_tails


@cache
@mpmath.workdps(DIGITS)
def values(shape, x, scale=1.0, rate=1.0):
    a, y = mpf(shape), mpf(x) * rate / scale
    lower, upper = log_tails_near(a, y)(a, y)
    found = {"cdf": exp(lower), "sf": exp(upper), "logcdf": lower, "logsf": upper}
    return {name: float(value) for name, value in found.items()}


@cache
@mpmath.workdps(DIGITS)
def slopes(shape, x):
    """Of both log tails, by the method and the inputs' initials, and the velocity with its own."""
    a, y = mpf(shape), mpf(x)
    da, dy, log_tails = a * 1e-25, y * 1e-25, log_tails_near(a, y)
    grid = {(i, j): log_tails(a + i * da, y + j * dy) for i in (-1, 0, 1) for j in (-1, 0, 1)}
    found = {}
    for side, method in enumerate(("logcdf", "logsf")):
        f = {place: pair[side] for place, pair in grid.items()}
        found[method] = {
            "s": (f[1, 0] - f[-1, 0]) / (2 * da),
            "x": (f[0, 1] - f[0, -1]) / (2 * dy),
            "ss": (f[1, 0] - 2 * f[0, 0] + f[-1, 0]) / da**2,
            "xx": (f[0, 1] - 2 * f[0, 0] + f[0, -1]) / dy**2,
            "xs": (f[1, 1] - f[1, -1] - f[-1, 1] + f[-1, -1]) / (4 * da * dy),
        }
    g = found["logcdf" if grid[0, 0][0] < grid[0, 0][1] else "logsf"]
    v = -g["s"] / g["x"]
    found["velocity"] = {
        "": v,
        "s": -(g["ss"] + v * g["xs"]) / g["x"],
        "x": -(g["xs"] + v * g["xx"]) / g["x"],
    }
    return {name: {k: float(value) for k, value in own.items()} for name, own in found.items()}


def points(shape):
    """Both far tails, the bulk, and each side of every switch between the kernel's methods."""
    spread = math.sqrt(shape)
    found = [1e-250, 1e-6 * shape, 0.299 * shape, 0.301 * shape, 0.7 * shape, 0.9999 * shape, shape]
    found += [1.42 * shape, 2.34 * shape, 2.36 * shape, 2.99, 3.0, 40.0, 600.0, 1e4 * shape + 9]
    return found + [x for z in (-36, -3, 0.4, 36) if (x := shape + z * spread) > 0]
