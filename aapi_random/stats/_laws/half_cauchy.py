"""The half-Cauchy distribution."""

import math

from ..._arrays import Array, Namespace
from ..._formulas import Partials, lift, patched
from ...special._logarithms import log_ratio
from .._shared.folded import Folded
from .cauchy import STANDARD_CAUCHY, Cauchy

_QUARTER_TURN = math.pi / 2


class HalfCauchy(Folded):
    """The size of a Cauchy variable with location 0.

    The density is ``2 / (pi scale (1 + (x / scale)**2))`` for x >= 0. The mean and the variance
    are infinite.

    Args:
        scale: The median, positive and finite.

    Example:
        >>> ar.stats.HalfCauchy(5).ppf([0.5, 0.9]).round(4)
        array([ 5.    , 31.5688])
    """

    _name, _standard = "half_cauchy", STANDARD_CAUCHY
    _float32 = ("logpdf", "entropy", "kl")

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, scale: Array) -> Array:
        return Cauchy.logpdf_formula(xp, x, lift(0.0), scale) + math.log(2)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return Cauchy._score_formula(xp, x, lift(0.0), scale)

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, scale: Array, upper: bool, log: bool) -> Array:
        """A tail is the angle of ``rise / run``, as a share of a quarter turn."""
        rise, run = (scale, x) if upper else (x, scale)
        if not log:
            return xp.atan(rise / run) / _QUARTER_TURN
        ratio = xp.where(rise < run, rise, run) / xp.where(rise < run, run, rise)
        lesser, far = xp.atan(ratio) / _QUARTER_TURN, log_ratio(xp, rise, run)
        own = patched(xp, xp.log(lesser), ratio < 1e-20, far - math.log(_QUARTER_TURN))
        return xp.where(rise < run, own, xp.log1p(-lesser))

    @staticmethod
    def _elasticity_formula(xp: Namespace, x: Array, scale: Array, upper: bool) -> Array:
        ratio = scale / x if upper else x / scale
        return patched(xp, 1 / ((ratio + 1 / ratio) * xp.atan(ratio)), ratio < 1e-20, 1.0)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, scale: Array, upper: bool) -> Array:
        tangent = xp.tan(_QUARTER_TURN * xp.minimum(q, 1 - q))
        x = xp.where((q < 0.5) != upper, scale * tangent, scale / tangent)
        # At a subnormal level the angle would lose its digits.
        log_tangent = xp.log(q) + math.log(_QUARTER_TURN)
        far = xp.exp(xp.log(scale) + (-log_tangent if upper else log_tangent))
        return patched(xp, x, q < xp.finfo(q.dtype).smallest_normal, far)

    @staticmethod
    def mean_formula(xp: Namespace, scale: Array) -> Array:
        return math.inf

    @staticmethod
    def skewness_formula(xp: Namespace, scale: Array) -> Array:
        return math.nan

    var_formula, kurtosis_formula = mean_formula, skewness_formula

    @staticmethod
    def entropy_formula(xp: Namespace, scale: Array) -> Array:
        return xp.log(scale) + math.log(2 * math.pi)

    @staticmethod
    def kl_formula(xp: Namespace, scale: Array, other_scale: Array) -> Array:
        return Cauchy.kl_formula(xp, lift(0.0), scale, lift(0.0), other_scale)
