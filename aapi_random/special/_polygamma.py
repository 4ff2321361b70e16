"""Log-gamma, digamma and trigamma for x >= 0, and their differences that do not cancel."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._arrays import Array, Namespace
from .._formulas import Formula, Special, patched
from ._quadrature import unit_rule
from ._saddle_point import log_quotient
from ._series import log_gamma
from ._stirling import STIRLING_CURVATURE, STIRLING_ERROR, STIRLING_SLOPE

# log x - digamma(x) tends to 1 / (2x), plus these multiples of x**-2, x**-4, ... (DLMF 5.11.2)
SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12, -3617 / 8160)
# trigamma(x) tends to 1 / x + 1 / (2 x**2), plus these multiples of x**-3, x**-5, ...
_BERNOULLI = tuple(2 * i * coefficient for i, coefficient in enumerate(SERIES, 1))


def series_start(xp: Namespace, x: Array) -> int:
    """Where the asymptotic series takes over from the recurrence (DLMF 5.5.2)."""
    return 8 if xp.finfo(x.dtype).bits == 64 else 4


def secant(u: Array, v: Array, coefficients: Sequence[float]) -> tuple[Array, Array]:
    """A polynomial at u, and its divided difference between u and v, by Horner's rule."""
    at_u, quotient = coefficients[-1], 0.0
    for coefficient in coefficients[-2::-1]:
        at_u, quotient = at_u * u + coefficient, quotient * v + at_u
    return at_u, quotient


def digamma_parts(xp: Namespace, x: Array) -> tuple[Array, Array]:
    """``(base, rest)`` with ``digamma(x + 1) = log(base) + rest``. A large x is its own base."""
    start = series_start(xp, x)
    is_small = x < start
    base = xp.where(is_small, x + start, x)
    steps = sum(1 / (x + k) for k in range(start, 0, -1))
    u = 1 / base
    return base, u / 2 - u * u * xp.polynomial(u * u, SERIES) - xp.where(is_small, steps, 0.0)


def digamma(xp: Namespace, x: Array) -> Array:
    base, rest = digamma_parts(xp, x)
    return (xp.log(base) + rest) - 1 / x


def log_minus_digamma(xp: Namespace, x: Array) -> Array:
    """``log(x) - digamma(x)``."""
    return (1 / x) / 2 - STIRLING_SLOPE(x)


def divided_difference(u: Array, v: Array) -> Array:
    """Of ``log_minus_digamma(1 / t)`` between t = u and t = v, from ``series_start`` on."""
    return 0.5 + (u + v) * secant(u * u, v * v, (0.0, *SERIES))[1]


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
    at_u, quotient = secant(u * u, v * v, (1.0, *_BERNOULLI))
    total = step * v * u * (at_u + (u + v) * (0.5 + v * quotient))
    for k in reversed(range(start)):
        u, v = 1 / (x + k), 1 / (end + k)
        total = total + step * v * u * (u + v)
    return total


def _declare(
    which: int, generic: Callable[[Namespace, Array], Array], slope: Formula | None = None
) -> Formula:
    """``which`` is its number in kernels/special/polygamma.h."""

    def value(xp: Namespace, x: Array) -> Array:
        return xp.where(x >= 0, generic(xp, xp.abs(x)), math.nan)

    return Formula(
        generic.__name__,
        {"x": None},
        lambda xp, inputs: value(xp, inputs["x"]),
        lambda xp, inputs: {"x": lambda: slope(inputs["x"])} if slope else {},
        kernel="special/polygamma",
        constants=lambda *_: {"which": float(which)},
    )


TRIGAMMA = _declare(2, trigamma)
DIGAMMA = _declare(1, digamma, TRIGAMMA)
LOG_GAMMA = _declare(0, log_gamma, DIGAMMA)
LOG_MINUS_DIGAMMA = Special("log_minus_digamma", ["x"], log_minus_digamma).formula()


def shape_divergence(xp: Namespace, a: Array, b: Array, step: Array = None) -> Array:
    """The Kullback-Leibler divergence between gamma laws of one mean, and the shapes a and b.

    It is ``g(b) - g(a) - (b - a) g'(a)`` for ``g(t) = log Gamma(t) - t log t + t``, and so for
    close shapes the integral of ``(b - t) g''(t)``. ``step`` is b - a, if that is known better.
    """
    step = b - a if step is None else step
    remainders = STIRLING_ERROR(b) - STIRLING_ERROR(a)
    # The slope is 1 / a for a tiny shape, and may overflow.
    linear = patched(xp, step * LOG_MINUS_DIGAMMA(a), a < 1e-30, step / a)
    far = linear + (remainders - log_quotient(xp, b, a) / 2)
    if xp.has_spare_digits:
        return far
    rule = [(t, weight * (1 - t)) for t, weight in np.transpose(unit_rule(7)).tolist()]
    total = sum(weight * trigamma_excess(xp, a + step * t) for t, weight in rule)
    # Beyond this range the curvature overflows or underflows, and is a power of t.
    excess, limit = step / a, float(xp.finfo(a.dtype).max) ** 0.4
    power = sum(weight / (1 + excess * t) ** 2 for t, weight in rule) * excess * excess
    near = xp.where(a < 1 / limit, power, xp.where(a > limit, power / 2, step * (step * total)))
    return xp.where(xp.abs(step) < 0.3 * a, near, far)
