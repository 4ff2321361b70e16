"""What the Gumbel and Weibull laws share: the moments of the logarithm of an exponential draw."""

import math

import numpy as np

from ..._arrays import Array, Namespace
from ..._formulas import patched
from ...special._logarithms import expm1_minus_x, log_ratio
from ...special._polygamma import LOG_GAMMA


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
