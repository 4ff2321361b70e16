"""Laws written as users write them, with their formulas for mpmath."""

from math import inf

import mpmath
import numpy as np
from mpmath import mpf

import aapi_random as ar

POSITIVE = ar.stats.Interval(0, inf)


class Kumaraswamy(ar.stats.Continuous):
    domains = {"a": POSITIVE, "b": POSITIVE}  # noqa: RUF012

    @staticmethod
    def support_formula(xp, a, b):
        return 0.0, 1.0

    @staticmethod
    def logpdf_formula(xp, x, a, b):
        return xp.log(a * b) + (a - 1) * xp.log(x) + (b - 1) * xp.log1p(-(x**a))

    @staticmethod
    def logsf_formula(xp, x, a, b):
        return b * xp.log1p(-(x**a))


class ShiftedNakagami(ar.stats.Continuous):
    """It states only its density, and a parameter moves its support."""

    domains = {"m": ar.stats.Interval(0.5, inf), "start": ar.stats.Interval(-inf, inf)}  # noqa: RUF012

    @staticmethod
    def support_formula(xp, m, start):
        return start, inf

    @staticmethod
    def logpdf_formula(xp, x, m, start):
        y = x - start
        return (
            xp.log(2 * y)
            + m * xp.log(m)
            + (2 * m - 2) * xp.log(y)
            - m * y * y
            - ar.special.gammaln(m)
        )


class PositivePoisson(ar.stats.Discrete):
    """A Poisson count that is known not to be 0. It states only its probabilities."""

    domains = {"lam": POSITIVE}  # noqa: RUF012

    @staticmethod
    def support_formula(xp, lam):
        return 1, inf

    @staticmethod
    def logpdf_formula(xp, k, lam):
        return k * xp.log(lam) - lam - ar.special.gammaln(k + 1) - xp.log(-xp.expm1(-lam))


def _nakagami_tails(m, start, x):
    y = m * (x - start) ** 2
    return mpmath.gammainc(m, 0, y, regularized=True), mpmath.gammainc(m, y, regularized=True)


def _positive_poisson_tails(lam, k):
    upper = mpmath.gammainc(k + 1, 0, lam, regularized=True) / -mpmath.expm1(-lam)
    return sum(lam**j / mpmath.factorial(j) for j in range(1, int(k) + 1)) / mpmath.expm1(
        lam
    ), upper


# Each law's density and its two tails, as functions of the parameters and then x.
_EXACT = {
    Kumaraswamy: (
        lambda a, b, x: a * b * x ** (a - 1) * (1 - x**a) ** (b - 1),
        lambda a, b, x: (-mpmath.expm1(b * mpmath.log1p(-(x**a))), (1 - x**a) ** b),
    ),
    ShiftedNakagami: (
        lambda m, s, x: (
            2 * m**m * (x - s) ** (2 * m - 1) / mpmath.exp(m * (x - s) ** 2) / mpmath.gamma(m)
        ),
        _nakagami_tails,
    ),
    PositivePoisson: (
        lambda lam, k: lam**k / mpmath.factorial(k) / mpmath.expm1(lam),
        _positive_poisson_tails,
    ),
}
# Rows of the parameters and x. The first two are ordinary, and the others lie far out in a tail.
POINTS = {
    Kumaraswamy: [(2, 3, 0.25), (0.5, 1.5, 0.75), (5, 2, 1e-90), (1.5, 400, 0.9375)],
    ShiftedNakagami: [(2, -1, 0.25), (0.75, 2, 2.5), (3, 0, 1e-9), (1.5, 1, 40)],
    PositivePoisson: [(2.5, 3), (0.25, 1), (90, 2), (3, 300)],
}
POINTWISE = ("logpdf", "pdf", "cdf", "sf", "logcdf", "logsf")


def exact_function(law, method):
    density, tails = _EXACT[law]

    def function(*row):
        if method.endswith("pdf"):
            return mpmath.log(density(*row)) if method == "logpdf" else density(*row)
        own, other = tails(*row)[:: -1 if method.endswith("sf") else 1]
        if not method.startswith("log"):
            return own
        return mpmath.log(own) if own < other else mpmath.log1p(-other)

    return function


@mpmath.workdps(40)
def exact(law, method, rows, orders=None):
    """A method, or its derivative of these orders in the parameters and x, at each row."""
    function, found = exact_function(law, method), []
    for row in (list(map(mpf, row)) for row in rows):
        steps = [min(abs(x), 1) or 1 for x in row]

        def moved(*shifts, row=row, steps=steps):
            return function(*(x + h * t for x, h, t in zip(row, steps, shifts, strict=True)))

        own = orders or [0] * len(row)
        scale = mpmath.fprod(h**n for h, n in zip(steps, own, strict=True))
        found.append(float(mpmath.diff(moved, [0] * len(row), own) / scale))
    return np.array(found)


@mpmath.workdps(25)
def expectation(law, parameters, f):
    density, own = _EXACT[law][0], list(map(mpf, parameters))
    low, high = law.support_formula(None, *own)
    if issubclass(law, ar.stats.Discrete):
        return sum(density(*own, k) * f(k) for k in range(1, 100))
    return mpmath.quad(lambda x: density(*own, x) * f(x), [low, low + 0.5, min(high, low + 12)])


def columns(law, count=None):
    """The parameters and x of the law's points, each as an array."""
    return list(np.array(POINTS[law][:count], float).T.copy())


def first_order(law, place):
    return [int(i == place) for i in range(len(law.domains) + 1)]


def real_places(law):
    """The places, among the parameters and x, of those that have gradients."""
    return range(len(law.domains) + issubclass(law, ar.stats.Continuous))
