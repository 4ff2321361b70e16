"""Special functions that the Array API standard lacks, as kernels/special/log_gamma.h has them."""

import math
from collections.abc import Sequence

from .._arrays import Array, Namespace
from .._formulas import tracer
from .._formulas.graph import Node

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2

_STIRLING_START = 8
_STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
_ATANH_SERIES = tuple(2 / k for k in range(3, 25, 2))
# log Gamma(2 + t) / t, for |t| <= 1/2.
_LOG_GAMMA_FIT = (
    0.42278433509846713, 0.3224670334241132, -0.06735230105319563, 0.02058080842778338,
    -0.007385551028935545, 0.002890510330865901, -0.0011927539009983087, 0.0005096695196526673,
    -0.00022315497746292723, 9.945761692157133e-05, -4.4923727564247656e-05, 2.050601970174762e-05,
    -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06, 9.242852225162277e-07,
    -5.811277768921246e-07, 2.7475390051909663e-07,
)  # fmt: skip


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """Horner's rule, with the constant term first."""
    if isinstance(x, Node) and not any(isinstance(own, Node) for own in coefficients):
        return tracer.polynomial(x, tuple(map(float, coefficients)))
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def log_minus_excess(xp: Namespace, ratio: Array, excess: Array) -> Array:
    """``log(ratio) - excess``, where ``excess`` is ``ratio - 1`` to full precision."""
    s = excess / (2 + excess)
    series = s * (s * s * polynomial(s * s, _ATANH_SERIES) - excess)
    return xp.where(xp.abs(excess) < 0.3, series, xp.log(ratio) - excess)


def log1pmx(xp: Namespace, excess: Array, ratio: Array = None) -> Array:
    """``log(1 + excess) - excess``. Away from 1 both terms come from the ratio, ``1 + excess``."""
    ratio = 1 + excess if ratio is None else ratio
    return log_minus_excess(xp, ratio, xp.where(xp.abs(excess) < 0.3, excess, ratio - 1))


def log1p_cubic_part(x: Array) -> Array:
    """``(log1p(x) - x + x**2 / 2) / x**3``, for |x| < 0.4."""
    inverse = 1 / (2 + x)
    s = x * inverse
    return inverse * (0.5 + inverse * inverse * polynomial(s * s, _ATANH_SERIES))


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


def log_factorial(xp: Namespace, x: Array) -> Array:
    """``log Gamma(1 + x)`` for x >= -1/2, without the rounding of the sum."""
    whole = xp.round(x)
    t = x - whole
    product = math.prod(xp.where(whole >= k, t + k, 1.0) for k in range(2, _STIRLING_START + 1))
    small = t * polynomial(t, _LOG_GAMMA_FIT) + xp.where(whole == 0, -xp.log1p(t), xp.log(product))
    inverse = 1 / x
    series = inverse * polynomial(inverse * inverse, _STIRLING_SERIES)
    large = (x + 0.5) * (xp.log(x) - 1) + (series + (LOG_ROOT_TWO_PI + 0.5))
    return xp.where(x < _STIRLING_START, small, large)


def log_factorial_slope(xp: Namespace, x: Array) -> Array:
    """``log Gamma(1 + x) / x`` for |x| <= 1/2, whose derivatives do not cancel at 0."""
    series = 1 - x * (0.5 - x * log1p_cubic_part(x))
    return polynomial(x, _LOG_GAMMA_FIT) - xp.where(xp.abs(x) < 0.3, series, xp.log1p(x) / x)


def log_gamma(xp: Namespace, x: Array) -> Array:
    """``log Gamma(x)``, for x >= 0."""
    is_small = x < 0.5
    return log_factorial(xp, xp.where(is_small, x, x - 1)) - xp.where(is_small, xp.log(x), 0.0)
