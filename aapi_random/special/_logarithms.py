"""Logarithms that keep their digits where the plain expression would cancel or overflow."""

import math
from collections.abc import Callable

from .._arrays import Array, Namespace
from .._formulas.control import branch, patched
from ._saddle_point import is_regular
from ._series import log_minus_excess, polynomial


def log1mexp(xp: Namespace, x: Array) -> Array:
    """``log(1 - exp(x))`` for x <= 0. The switch is that of Maechler (2012)."""
    is_near = x > -math.log(2)
    return branch(xp, is_near, lambda: xp.log(-xp.expm1(x)), lambda: xp.log1p(-xp.exp(x)))


def log1pexp(xp: Namespace, x: Array) -> Array:
    """``log(1 + exp(x))``."""
    return xp.where(x < 0, 0.0, x) + xp.log1p(xp.exp(-xp.abs(x)))


def log_ratio(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(top / bottom)``, of a quotient that may be near 1, or beyond the floats."""
    ratio = top / bottom
    near = xp.where(ratio > 0.5, xp.log1p((top - bottom) / bottom), xp.log(ratio))
    is_beyond = (ratio < xp.finfo(ratio.dtype).smallest_normal) | (ratio == math.inf)
    return branch(xp, is_beyond, lambda: xp.log(top) - xp.log(bottom), lambda: near)


def log1p_ratio(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(1 + top / bottom)``, even where the quotient overflows."""
    ratio = top / bottom
    return branch(
        xp, ratio == math.inf, lambda: xp.log(top) - xp.log(bottom), lambda: xp.log1p(ratio)
    )


def scaled(xp: Namespace, scale: Array, size: Array, log_size: Callable[[], Array]) -> Array:
    """``scale * size``, from the size's logarithm where the size overflows or underflows."""
    return branch(
        xp, is_regular(xp, size), lambda: scale * size, lambda: xp.exp(log_size() + xp.log(scale))
    )


def times_log(xp: Namespace, factor: Array, logarithm: Array) -> Array:
    """Their product, with ``0 log 0 = 0``."""
    return patched(xp, factor * logarithm, (factor == 0) & xp.isinf(logarithm), 0.0)


def tail_of_exponential(
    xp: Namespace, t: Array, upper: bool, log: bool, log_t: Array = None
) -> Array:
    """A tail of the standard exponential at t. With ``log_t``, t itself may underflow."""
    if upper:
        return -t if log else xp.exp(-t)
    if not log:
        return -xp.expm1(-t)
    found = log1mexp(xp, -t)
    return found if log_t is None else patched(xp, found, t < 1e-20, log_t)


def exponential_quantile(xp: Namespace, q: Array, upper: bool) -> Array:
    return -xp.log(q) if upper else -xp.log1p(-q)


def lower_hazard_ratio(xp: Namespace, t: Array) -> Array:
    """``t / (exp(t) - 1)``, which is t times the standard exponential's density over its cdf."""
    # Its derivative would cancel near 0.
    series = 1 - t * (0.5 - t * (1 / 12 - t * t * (1 / 720 - t * t / 30240)))
    far = patched(xp, -t * xp.exp(-t) / xp.expm1(-t), t == math.inf, 0.0)
    return xp.where(t < 0.02, series, far)


def log_tail_elasticity(xp: Namespace, t: Array, upper: bool) -> Array:
    """The derivative in log t of the standard exponential's log-tail."""
    return -t if upper else lower_hazard_ratio(xp, t)


def sigmoid(xp: Namespace, x: Array) -> Array:
    """``1 / (1 + exp(-x))``."""
    small = xp.exp(-xp.abs(x))
    return xp.where(x < 0, small, 1.0) / (1 + small)


def expm1_minus_x(xp: Namespace, x: Array) -> Array:
    series = x * x * polynomial(x, [1 / math.factorial(k) for k in range(2, 14)])
    return xp.where(xp.abs(x) < 0.25, series, patched(xp, xp.expm1(x) - x, x == math.inf, x))


def ratio_divergence(xp: Namespace, top: Array, bottom: Array, difference: Array = None) -> Array:
    """``r - 1 - log(r)`` for r = top / bottom: the divergence of two exponential distributions."""
    excess = (top - bottom if difference is None else difference) / bottom
    near = -log_minus_excess(xp, 1 + excess, excess)
    return xp.where(xp.abs(excess) < 0.3, near, excess - log_ratio(xp, top, bottom))
