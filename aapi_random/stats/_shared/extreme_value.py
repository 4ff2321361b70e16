"""What the Gumbel, Weibull and generalized extreme value laws share.

For a Gumbel variable y, the k-th moment of ``exp(shape y)`` is ``Gamma(1 - k shape)``.
"""

import math
from functools import cache

import numpy as np

from ..._arrays import Array, Namespace
from ..._formulas import patched
from ...special._logarithms import expm1_minus_x, log_ratio
from ...special._polygamma import LOG_GAMMA
from .summaries import where_finite


def _zeta(s: int, cut: int = 40) -> float:
    """By the formula of Euler and Maclaurin (DLMF 25.2.9)."""
    h = 1 / cut
    slopes = s / 12 * (1 - (s + 1) * (s + 2) * h * h / 60 * (1 - (s + 3) * (s + 4) * h * h / 42))
    rest = h**s * (cut / (s - 1) + 0.5 + h * slopes)
    return float(sum((float(n) ** -s for n in range(cut - 1, 0, -1)), rest))


_SERIES = [(-1) ** k * _zeta(k) / k for k in range(2, 22)]


def log_gamma_curve(xp: Namespace, x: Array, excess: Array) -> Array:
    """``log Gamma(x)`` less its tangent at 1, given ``excess = x - 1`` (DLMF 5.7.3)."""
    series = excess * excess * xp.polynomial(excess, _SERIES)
    return xp.where(xp.abs(excess) < 0.15, series, LOG_GAMMA(x) + np.euler_gamma * excess)


def gumbel_divergence(xp: Namespace, shift: Array, top: Array, bottom: Array) -> Array:
    """From the standard Gumbel law, of the one with this loc and a scale of ``top / bottom``."""
    excess = (top - bottom) / bottom
    ratio, logarithm = top / bottom, log_ratio(xp, top, bottom)
    curve = log_gamma_curve(xp, ratio, excess)
    curve = patched(xp, curve, ratio < 1e-30, -logarithm - np.euler_gamma)
    log_moment = curve - np.euler_gamma * excess + logarithm
    found = curve + expm1_minus_x(xp, log_moment - shift)
    return patched(xp, found, (curve == math.inf) | (ratio == math.inf), math.inf)


# For a shape nearer to 0 than this, the central moments cancel, and their series serve.
NEAR_ZERO, _TERMS = 0.1, 48


@cache
def central_series(order: int) -> list[float]:
    """A central moment of ``exp(shape y)``, over ``(shape * mean)**order``, in powers of shape."""
    total, powers = np.zeros(_TERMS), np.arange(2, _TERMS)
    for k in range(2, order + 1):
        # The series of log_relative_moment's derivative (DLMF 5.7.3) gives that of its exponential.
        slope, moment = [0, *(float(k) ** powers - k) * [*map(_zeta, powers.tolist())]], [1.0]
        for n in range(1, _TERMS):
            moment.append(math.fsum(a * b for a, b in zip(slope, moment[::-1], strict=False)) / n)
        total += (-1) ** (order - k) * math.comb(order, k) * np.array(moment)
    return total[order:].tolist()  # type: ignore[no-any-return]


def log_relative_moment(xp: Namespace, shape: Array, k: int) -> Array:
    """The logarithm of the k-th moment of ``exp(shape y)`` over its mean."""
    own, first = (log_gamma_curve(xp, xp.fma(-j, shape, 1.0), -j * shape) for j in (k, 1))
    return own - k * first


def standardized_moment(xp: Namespace, shape: Array, order: int) -> Array:
    """Of ``expm1(shape y) / shape``, for an order of 3 or 4."""
    series, variance = (xp.polynomial(shape, central_series(k)) for k in (order, 2))
    # Below this shape the result has overflowed.
    logs = [
        0.0,
        0.0,
        *(log_relative_moment(xp, xp.maximum(shape, -1e4), k) for k in range(2, order + 1)),
    ]
    signed = [(-1) ** (order - k) * math.comb(order, k) for k in range(order)]
    central = sum(c * xp.expm1(own - logs[-1]) for c, own in zip(signed, logs, strict=False))
    far = central * xp.exp(logs[-1] - order / 2 * (logs[2] + xp.log(-xp.expm1(-logs[2]))))
    far = far * xp.sign(shape) ** order
    found = xp.where(xp.abs(shape) < NEAR_ZERO, series / variance ** (order / 2), far)
    return where_finite(xp, found, shape < 1 / order, shape < 0.5)
