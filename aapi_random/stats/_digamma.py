"""The digamma function, in the forms of kernels/digamma.h."""

from .._arrays import Array, Namespace
from .._special import polynomial

# log x - digamma(x) tends to 1 / (2x), plus these multiples of x**-2, x**-4, ...
_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12, -3617 / 8160)


def series_start(xp: Namespace, x: Array) -> int:
    """Where the asymptotic series takes over from the recurrence."""
    return 8 if xp.finfo(x.dtype).bits == 64 else 4


def _series(inverse: Array) -> Array:
    square = inverse * inverse
    return inverse / 2 + square * polynomial(square, _SERIES)


def digamma_parts(xp: Namespace, x: Array) -> tuple[Array, Array]:
    """``(base, rest)`` with ``digamma(x + 1) = log(base) + rest``. A large x is its own base."""
    start = series_start(xp, x)
    is_small = x < start
    base = xp.where(is_small, x + start, x)
    steps = sum(1 / (x + k) for k in range(start, 0, -1))
    return base, 1 / base - _series(1 / base) - xp.where(is_small, steps, 0.0)


def digamma_gap(xp: Namespace, x: Array) -> Array:
    """``log(x) - digamma(x)``."""
    base, rest = digamma_parts(xp, x)
    return xp.where(
        x < series_start(xp, x), xp.log(x) - xp.log(base) - rest + 1 / x, _series(1 / x)
    )


def gap_slope(u: Array, v: Array) -> Array:
    """``(digamma_gap(1 / u) - digamma_gap(1 / v)) / (u - v)``, from ``series_start`` on."""
    at_u, quotient = _SERIES[-1], 0.0
    for coefficient in (*_SERIES[-2::-1], 0.0):
        at_u, quotient = at_u * (u * u) + coefficient, quotient * (v * v) + at_u
    return 0.5 + (u + v) * quotient
