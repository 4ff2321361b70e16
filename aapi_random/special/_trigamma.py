"""The trigamma function and its differences."""

from .._arrays import Array, Namespace
from ._digamma import SERIES, series_start
from ._stirling import STIRLING_CURVATURE

# trigamma(x) tends to 1 / x + 1 / (2 x**2), plus these multiples of x**-3, x**-5, ...
_BERNOULLI = tuple(2 * i * coefficient for i, coefficient in enumerate(SERIES, 1))


def trigamma(xp: Namespace, x: Array) -> Array:
    return 1 / x + trigamma_excess(xp, x)


def trigamma_excess(xp: Namespace, x: Array) -> Array:
    """``trigamma(x) - 1 / x``."""
    return (1 / x) ** 2 / 2 + STIRLING_CURVATURE(x)


def trigamma_drop(xp: Namespace, x: Array, step: Array) -> Array:
    """``trigamma(x) - trigamma(x + step)``, to full precision for any step of 0 or more.

    It takes steps of the recurrence (DLMF 5.15.5), and then the asymptotic series (DLMF 5.15.8).
    """
    start, end = series_start(xp, x), x + step
    u, v = 1 / (x + start), 1 / (end + start)
    # Horner's rule for the series' odd part over u, and for its divided difference in u**2.
    at_u, quotient = _BERNOULLI[-1], 0.0
    for coefficient in (*_BERNOULLI[-2::-1], 1.0):
        at_u, quotient = at_u * (u * u) + coefficient, quotient * (v * v) + at_u
    total = step * v * u * (at_u + (u + v) * (0.5 + v * quotient))
    for k in reversed(range(start)):
        u, v = 1 / (x + k), 1 / (end + k)
        total = total + step * v * u * (u + v)
    return total
