"""Terms of the laws that are made of chi-squares, in forms that do not cancel for large shapes."""

from ..._arrays import Array, Namespace
from ...special._incomplete_beta.log_beta import digamma_rise
from ...special._logarithms import log1p_ratio
from ...special._series import log1pmx
from ...special._stirling import STIRLING_ERROR


def log_rising_excess(xp: Namespace, b: Array, h: Array) -> Array:
    """``log(Gamma(b + h) / (Gamma(b) b**h))``, which tends to 0 as b grows."""
    growth = log1p_ratio(xp, h, b)
    curved = xp.where(h < b, b * log1pmx(xp, h / b), b * growth - h)
    return curved + (h - 0.5) * growth + (STIRLING_ERROR(b + h) - STIRLING_ERROR(b))


def digamma_step(xp: Namespace, b: Array, h: Array) -> Array:
    """``digamma(b + h) - digamma(b)``."""
    return log1p_ratio(xp, h, b) + digamma_rise(xp, b, h) / b


def ratio_deviance(xp: Namespace, excess: Array, logarithm: Array) -> Array:
    """``r - 1 - log(r)``, from r - 1 and from log(r), which serves where r is far from 1."""
    return xp.where(xp.abs(excess) < 0.3, -log1pmx(xp, excess), excess - logarithm)
