"""Logarithms that keep their digits where the plain expression would cancel or overflow."""

import math
from collections.abc import Callable

from .._arrays import Array, Namespace
from .._formulas import Special, patched
from ._saddle_point import is_regular, log_quotient


def log1mexp(xp: Namespace, x: Array) -> Array:
    """``log(1 - exp(x))`` for x <= 0. The switch is that of Maechler (2012)."""
    is_near = x > -math.log(2)
    return xp.where(is_near, xp.log(-xp.expm1(x)), xp.log1p(-xp.exp(x)))


def log1pexp(xp: Namespace, x: Array) -> Array:
    """``log(1 + exp(x))``."""
    return xp.where(x < 0, 0.0, x) + xp.log1p(xp.exp(-xp.abs(x)))


def _log_ratio(xp: Namespace, top: Array, bottom: Array) -> Array:
    found, excess = log_quotient(xp, top, bottom), (top - bottom) / bottom
    if xp.has_spare_digits:
        return found
    # Near 1, what rounding took from the quotient is put back.
    return found + xp.where(xp.abs(excess) < 0.5, excess - (top / bottom - 1), 0.0)


_LOG_RATIO = Special(
    "log_ratio",
    ("top", "bottom"),
    _log_ratio,
    partials=lambda xp, top, bottom: {"top": lambda: 1 / top, "bottom": lambda: -1 / bottom},
)


def log_ratio(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(top / bottom)``, of a quotient that may be near 1, or beyond the floats."""
    return _LOG_RATIO(top, bottom)


def log1p_ratio(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(1 + top / bottom)``, even where the quotient overflows."""
    ratio = top / bottom
    return xp.where(ratio == math.inf, xp.log(top) - xp.log(bottom), xp.log1p(ratio))


def scaled(xp: Namespace, scale: Array, size: Array, log_size: Callable[[], Array]) -> Array:
    """``scale * size``, from the size's logarithm where the size overflows or underflows."""
    return xp.where(is_regular(xp, size), scale * size, xp.exp(log_size() + xp.log(scale)))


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


def _expm1_minus_x(xp: Namespace, x: Array) -> Array:
    series = x * x * xp.polynomial(x, [1 / math.factorial(k) for k in range(2, 14)])
    return xp.where(xp.abs(x) < 0.25, series, patched(xp, xp.expm1(x) - x, x == math.inf, x))


_EXPM1_MINUS_X = Special(
    "expm1_minus_x", ("x",), _expm1_minus_x, partials=lambda xp, x: {"x": lambda: xp.expm1(x)}
)


def expm1_minus_x(xp: Namespace, x: Array) -> Array:
    return _EXPM1_MINUS_X(x)


def _ratio_divergence(xp: Namespace, top: Array, bottom: Array, difference: Array = None) -> Array:
    found = (top / bottom - 1) - log_quotient(xp, top, bottom)
    if xp.has_spare_digits and difference is None:
        return found
    excess = (top - bottom if difference is None else difference) / bottom
    series = excess * excess * xp.polynomial(excess, [(-1) ** k / k for k in range(2, 14)])
    return xp.where(xp.abs(excess) < float(xp.finfo(excess.dtype).eps) ** (1 / 12), series, found)


_RATIO_DIVERGENCE = Special(
    "ratio_divergence",
    ("top", "bottom"),
    _ratio_divergence,
    partials=lambda xp, top, bottom: {
        "top": lambda: xp.where(
            top < 4 * bottom, (top - bottom) / bottom / top, 1 / bottom - 1 / top
        ),
        "bottom": lambda: -((top - bottom) / bottom) / bottom,
    },
)


def ratio_divergence(xp: Namespace, top: Array, bottom: Array, difference: Array = None) -> Array:
    """``r - 1 - log(r)`` for r = top / bottom: the divergence of two exponential distributions.

    Give ``difference``, which is ``top - bottom``, if it is known more precisely than they are.
    """
    if difference is None:
        return _RATIO_DIVERGENCE(top, bottom)
    return _ratio_divergence(xp, top, bottom, difference)
