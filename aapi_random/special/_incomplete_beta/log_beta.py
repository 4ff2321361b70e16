"""Differences of log-gamma and of digamma that stay accurate for a step of any size."""

import math

from ..._arrays import Array, Namespace
from ..._formulas import patched
from .._logarithms import log1p_ratio
from .._polygamma import SERIES, divided_difference, secant, series_start
from .._series import LOG_ROOT_TWO_PI, log1pmx
from .._stirling import STIRLING_ERROR, STIRLING_SLOPE

# Stirling's series (DLMF 5.11.1) is u P(u**2), with u = 1 / x.
_STIRLING = tuple(coefficient / (2 * i + 1) for i, coefficient in enumerate(SERIES))


def shifted(xp: Namespace, x: Array) -> Array:
    """Where the recurrence takes x, so that the asymptotic series hold."""
    return xp.where(x < series_start(xp, x), x + series_start(xp, x), x)


def log_rising(xp: Namespace, x: Array, step: Array) -> Array:
    """``log(Gamma(x + step) / Gamma(x)) - step * log(shifted(x))``, for a step below 1."""
    base, start = shifted(xp, x), series_start(xp, x)
    u, v, excess = 1 / base, 1 / (base + step), 0.0
    at_u, quotient = secant(u * u, v * v, _STIRLING)
    stirling, curved = step * u * v * (at_u + v * (u + v) * quotient), log1pmx(xp, step * u)
    for k in range(start - 1, 0, -1):
        excess = excess + step / (x + k) * (1 + excess)
    value = base * curved + (step - 0.5) * (step * u + curved) - stirling
    return xp.where(x < start, value - log1p_ratio(xp, step + (x + step) * excess, x), value)


def exact_digamma_rise(xp: Namespace, x: Array, step: Array) -> Array:
    """``x (digamma(x + step) - digamma(x) - log(1 + step / x))``, which lies between 0 and 1."""
    base, start = shifted(xp, x), series_start(xp, x)
    u, v = 1 / base, 1 / (base + step)
    value = (x * u) * (step * v) * divided_difference(u, v)
    steps = sum(step / (x + k + step) / (x + k) for k in range(start - 1, 0, -1))
    moved = value + x * (steps - log1p_ratio(xp, step * v * start, x)) + step / (x + step)
    return xp.where(x < start, moved, value)


def digamma_rise(xp: Namespace, x: Array, step: Array) -> Array:
    """``exact_digamma_rise`` to the result's precision alone, for sums that do not cancel it."""
    plain = step / (x + step) / 2 + x * (STIRLING_SLOPE(x + step) - STIRLING_SLOPE(x))
    # The two slopes cancel only for a small step.
    is_plain = (step > 0.05) & (x > 1e-30) & (x + step < math.inf)
    return patched(xp, plain, ~is_plain, exact_digamma_rise(xp, x, step))


def log_peak(xp: Namespace, a: Array, b: Array) -> Array:
    """``log(x**a (1 - x)**b / B(a, b))`` at its peak, ``x = a / (a + b)``."""
    errors = (STIRLING_ERROR(a + b) - STIRLING_ERROR(a)) - STIRLING_ERROR(b)
    # At a tie, minimum and maximum would both have the slope of a.
    lesser, larger = xp.where(a <= b, a, b), xp.where(a <= b, b, a)
    return (xp.log(lesser) - xp.log1p(lesser / larger)) / 2 + (errors - LOG_ROOT_TWO_PI)


def log_leading(xp: Namespace, a: Array, b: Array) -> Array:
    """``-log(a B(a, b)) - a log(shifted(b))``, for an a below 1."""
    one = xp.ones_like(a)
    return log_rising(xp, b, a) - (log_rising(xp, one, a) + a * xp.log(shifted(xp, one)))
