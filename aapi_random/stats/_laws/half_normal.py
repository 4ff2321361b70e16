"""The half-normal distribution."""

import math

from ..._arrays import Array, Namespace
from ..._formulas import Partials, lift, patched
from ...special._logarithms import log_ratio
from ...special._normal import NORMAL_HAZARD, NORMAL_ISF, NORMAL_LOG_SF, NORMAL_SF, normal_density
from ...special._saddle_point import normalised
from .._shared.folded import Folded
from .normal import NORMAL, Normal

_PEAK = math.sqrt(2 / math.pi)
# Below this z the cdf would cancel in 1 - sf. There cdf / z is a series in z**2 (DLMF 7.6.1).
_NEAR = 0.25
_SERIES = [_PEAK * (-0.5) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(9)]


def _cdf(xp: Namespace, z: Array) -> Array:
    return xp.where(z < _NEAR, z * xp.polynomial(z * z, _SERIES), 1 - 2 * NORMAL_SF(z))


class HalfNormal(Folded):
    """The size of a normal variable with mean 0.

    The density is ``sqrt(2 / pi) exp(-(x / scale)**2 / 2) / scale`` for x >= 0.

    Args:
        scale: The normal variable's standard deviation, positive and finite.

    Example:
        >>> ar.stats.HalfNormal(2).cdf([2, 4]).round(4)
        array([0.6827, 0.9545])
    """

    _name, _standard, _fixed = "half_normal", NORMAL, {"loc": 0.0, "scale": 1.0}
    _float32 = ("logpdf", "entropy", "kl")

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, scale: Array) -> Array:
        return normalised(xp, -0.5 * (x / scale) * (x / scale), math.log(_PEAK) - xp.log(scale))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return Normal._score_formula(xp, x, lift(0.0), scale)

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, scale: Array, upper: bool, log: bool) -> Array:
        z = x / scale
        if not log:
            return 2 * NORMAL_SF(z) if upper else _cdf(xp, z)
        if upper:
            return xp.where(z < _NEAR, xp.log1p(-_cdf(xp, z)), NORMAL_LOG_SF(z) + math.log(2))
        near = patched(
            xp, xp.log(_cdf(xp, z)), z < 1e-20, log_ratio(xp, x, scale) + math.log(_PEAK)
        )
        return xp.where(z < _NEAR, near, xp.log1p(-2 * NORMAL_SF(z)))

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, scale: Array, upper: bool) -> Array:
        if upper:
            return NORMAL_HAZARD(x / scale) / scale
        return cls._elasticity_formula(xp, x, scale, upper) / x

    @staticmethod
    def _elasticity_formula(xp: Namespace, x: Array, scale: Array, upper: bool) -> Array:
        if upper:
            return x / scale * NORMAL_HAZARD(x / scale)
        z = xp.minimum(x / scale, 40.0)  # The density is 0 from here on.
        ratio = xp.where(z < _NEAR, xp.polynomial(z * z, _SERIES), _cdf(xp, z) / z)
        return 2 * normal_density(xp, z) / ratio

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, scale: Array, upper: bool) -> Array:
        if upper:
            # Half of a subnormal q is rounded. Halving Q(z) adds about log(4) z / hazard to z**2.
            square = NORMAL_ISF(q) ** 2
            far = xp.sqrt(square + math.log(4) * (1 - 1 / (square + 3.7)))
            return scale * patched(xp, NORMAL_ISF(q / 2), (q < 1e-300) & (q / 2 * 2 != q), far)
        # The series of the inverse error function (DLMF 7.17.2) serves where 1 - q is rounded.
        series = xp.polynomial(q * q, [1, math.pi / 12, 7 * math.pi**2 / 480]) / _PEAK
        return xp.where(q < 0.004, scale * q * series, scale * NORMAL_ISF((1 - q) / 2))

    @staticmethod
    def mean_formula(xp: Namespace, scale: Array) -> Array:
        return _PEAK * scale

    @staticmethod
    def std_formula(xp: Namespace, scale: Array) -> Array:
        return math.sqrt(1 - 2 / math.pi) * scale

    @staticmethod
    def skewness_formula(xp: Namespace, scale: Array) -> Array:
        return math.sqrt(2) * (4 - math.pi) / (math.pi - 2) ** 1.5

    @staticmethod
    def kurtosis_formula(xp: Namespace, scale: Array) -> Array:
        return 8 * (math.pi - 3) / (math.pi - 2) ** 2

    @staticmethod
    def entropy_formula(xp: Namespace, scale: Array) -> Array:
        return xp.log(scale) + (0.5 - math.log(_PEAK))

    @staticmethod
    def kl_formula(xp: Namespace, scale: Array, other_scale: Array) -> Array:
        return Normal.kl_formula(xp, lift(0.0), scale, lift(0.0), other_scale)
