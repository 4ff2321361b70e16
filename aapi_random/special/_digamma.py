"""The digamma function, in the forms of kernels/special/digamma.h."""

from .._arrays import Array, Namespace
from ._series import polynomial
from ._stirling import STIRLING_SLOPE

# log x - digamma(x) tends to 1 / (2x), plus these multiples of x**-2, x**-4, ... (DLMF 5.11.2)
SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12, -3617 / 8160)


def series_start(xp: Namespace, x: Array) -> int:
    """Where the asymptotic series takes over from the recurrence (DLMF 5.5.2)."""
    return 8 if xp.finfo(x.dtype).bits == 64 else 4


def _series(inverse: Array) -> Array:
    square = inverse * inverse
    return inverse / 2 + square * polynomial(square, SERIES)


def digamma_parts(xp: Namespace, x: Array) -> tuple[Array, Array]:
    """``(base, rest)`` with ``digamma(x + 1) = log(base) + rest``. A large x is its own base."""
    start = series_start(xp, x)
    is_small = x < start
    base = xp.where(is_small, x + start, x)
    steps = sum(1 / (x + k) for k in range(start, 0, -1))
    return base, 1 / base - _series(1 / base) - xp.where(is_small, steps, 0.0)


def digamma(xp: Namespace, x: Array) -> Array:
    base, rest = digamma_parts(xp, x)
    return (xp.log(base) + rest) - 1 / x


def log_minus_digamma(xp: Namespace, x: Array) -> Array:
    """``log(x) - digamma(x)``."""
    return (1 / x) / 2 - STIRLING_SLOPE(x)


def divided_difference(u: Array, v: Array) -> Array:
    """Of ``log_minus_digamma(1 / t)`` between t = u and t = v, from ``series_start`` on."""
    at_u, quotient = SERIES[-1], 0.0
    for coefficient in (*SERIES[-2::-1], 0.0):
        at_u, quotient = at_u * (u * u) + coefficient, quotient * (v * v) + at_u
    return 0.5 + (u + v) * quotient
