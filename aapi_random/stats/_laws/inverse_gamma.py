"""The inverse gamma distribution.

Its methods are those of a gamma law with the point and the scale exchanged, so that the quotient
``scale / x`` is never rounded.
"""

import math
from functools import partial

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, patched
from ...special._gamma import GAMMA_QUANTILE, GAMMA_VELOCITY
from ...special._logarithms import log_ratio
from ...special._polygamma import LOG_MINUS_DIGAMMA
from ...special._saddle_point import is_regular
from ...special._series import LOG_ROOT_TWO_PI
from ...special._stirling import STIRLING_ERROR
from .._base.univariate import PositiveContinuous
from .._shared.mapped_draws import MappedDraws
from .._shared.summaries import where_finite
from .gamma import GAMMA, Gamma


class InverseGamma(MappedDraws, PositiveContinuous):
    """The distribution of ``scale / g``, for a gamma variable g with this shape and scale 1.

    The density is ``scale**shape x**(-shape - 1) exp(-scale / x) / Gamma(shape)`` for x > 0. Only
    the moments of an order below ``shape`` are finite.

    Args:
        shape: Positive and finite.
        scale: Positive and finite. It is the rate of ``1 / x``.

    Example:
        >>> print(ar.stats.InverseGamma(3, 4).mean())
        2.0
    """

    _name, _standard, _fixed = "inverse_gamma", GAMMA, {"scale": 1.0}
    domains = {"shape": POSITIVE, "scale": POSITIVE}

    def __init__(self, shape: Array, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(shape, scale, validate=validate)

    @staticmethod
    def _from_draw_formula(xp: Namespace, z: Array, scale: Array) -> Array:
        return scale / z

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, shape: Array, scale: Array) -> Array:
        found = Gamma.logpdf_formula(xp, scale, shape, x) + log_ratio(xp, scale, x)
        return patched(xp, found, x == 0, -math.inf)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, shape: Array, scale: Array) -> Partials:
        excess = Gamma._deviation(xp, scale, x, shape)
        return {
            "x": lambda: (excess - 1) / x,
            "shape": Gamma._score_formula(xp, scale, shape, x)["shape"],
            "scale": lambda: patched(xp, -excess / scale, ~(excess < math.inf), -1 / x),
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, shape: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        return Gamma._tail_formula(xp, scale, shape, x, not upper, log)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, shape: Array, scale: Array, upper: bool) -> Array:
        return xp.abs(Gamma._log_tail_gradient_formula(xp, scale, shape, x, not upper)["scale"]())

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, shape: Array, scale: Array, upper: bool
    ) -> Partials:
        hazard = Gamma._hazard_formula(xp, scale, shape, x, not upper)
        of_gamma = Gamma._log_tail_gradient_formula(xp, scale, shape, x, not upper)
        return {"shape": of_gamma["shape"], "scale": lambda: hazard if upper else -hazard}

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, shape: Array, scale: Array) -> Partials:
        in_shape = -x * (GAMMA_VELOCITY(scale, shape, x, 1.0) / scale)
        return {"shape": lambda: patched(xp, in_shape, x == 0, 0.0), "scale": lambda: x / scale}

    @staticmethod
    def _quantile_formula(
        xp: Namespace, q: Array, shape: Array, scale: Array, upper: bool
    ) -> Array:
        at_rate = partial(GAMMA_QUANTILE, q, shape, 1.0, upper=not upper)
        return patched(xp, scale / at_rate(1.0), ~is_regular(xp, at_rate(1.0)), 1 / at_rate(scale))

    @staticmethod
    def mode_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        return scale / (shape + 1)

    @staticmethod
    def mean_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, scale / (shape - 1), math.inf)

    @staticmethod
    def std_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 2, scale / (shape - 1) / xp.sqrt(shape - 2), math.inf)

    @staticmethod
    def skewness_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        return where_finite(xp, 4 * xp.sqrt(shape - 2) / (shape - 3), shape > 3, shape > 2)

    @staticmethod
    def kurtosis_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        return where_finite(xp, (30 + 24 / (shape - 3)) / (shape - 4), shape > 4, shape > 2)

    @staticmethod
    def entropy_formula(xp: Namespace, shape: Array, scale: Array) -> Array:
        normal = xp.log(scale) - 1.5 * xp.log(shape) + LOG_ROOT_TWO_PI
        return normal + (STIRLING_ERROR(shape) + (shape + 1) * LOG_MINUS_DIGAMMA(shape))

    @staticmethod
    def kl_formula(
        xp: Namespace, shape: Array, scale: Array, other_shape: Array, other_scale: Array
    ) -> Array:
        """Exchanging two gamma laws' scales has the effect of inverting both."""
        return Gamma._mixed_kl_formula(xp, Gamma, shape, other_scale, other_shape, scale)
