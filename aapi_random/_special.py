"""Special functions that the Array API standard lacks, as kernels/special.h has them."""

import math
from collections.abc import Sequence

from ._arrays import Array, Namespace

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2

_STIRLING_START = 8
_STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
_ATANH_SERIES = tuple(2 / k for k in range(3, 25, 2))


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """Horner's rule, with the constant term first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def log_minus_excess(xp: Namespace, ratio: Array, excess: Array) -> Array:
    """``log(ratio) - excess``, where ``excess`` is ``ratio - 1`` to full precision."""
    s = excess / (2 + excess)
    series = s * (s * s * polynomial(s * s, _ATANH_SERIES) - excess)
    return xp.where(xp.abs(excess) < 0.3, series, xp.log(ratio) - excess)


def deviance(xp: Namespace, x: Array, mean: Array, surplus: Array) -> Array:
    """``x log(x / mean) + mean - x``, given ``surplus = x - mean``."""
    return -x * log_minus_excess(xp, mean / x, -surplus / x)


def stirling_error(xp: Namespace, x: Array) -> Array:
    """``log Gamma(x)`` less Stirling's ``(x - 1/2) log x - x + log sqrt(2 pi)``, for x > 0."""
    is_small = x < _STIRLING_START
    small = xp.where(is_small, x, xp.ones_like(x))
    moved = small + _STIRLING_START
    # The recurrence Gamma(x + 1) = x Gamma(x), with its factors scaled to stay near 1.
    product = math.prod((small + k) / moved for k in range(1, _STIRLING_START))
    steps = (small + 0.5) * (xp.log(moved) - xp.log(small)) - xp.log(product) - _STIRLING_START
    inverse = 1 / xp.where(is_small, moved, x)
    series = inverse * polynomial(inverse * inverse, _STIRLING_SERIES)
    return xp.where(is_small, series + steps, series)
