"""The Weibull distribution, by inversion."""

import math
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import NON_NEGATIVE, POSITIVE
from ..._formulas import Partials, patched
from ...special._logarithms import (
    exponential_quantile,
    log_ratio,
    log_tail_elasticity,
    lower_hazard_ratio,
    scaled,
    tail_of_exponential,
    times_log,
)
from ...special._polygamma import LOG_GAMMA
from ...special._saddle_point import log_quotient, normalised
from .._base.distribution import draw_by_label
from .._base.hooks import power_derivative_at_zero, velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.extreme_value import gumbel_divergence, log_gamma_curve, standardized_moment
from .._shared.location_scale import with_location_and_scale
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public


def _weibull(draws: Draws, a: Array) -> Array:
    xp = draws.xp
    return xp.where(a > 0, xp.exp(xp.log(draws.exponentials(0)) / a), draws.constant(0.0))


WEIBULL = Sampler(
    "weibull", {"a": NON_NEGATIVE}, _weibull, velocities=velocities_of(lambda: Weibull, scale=1.0)
)
_SCALED = with_location_and_scale(WEIBULL, velocities_of(lambda: Weibull))


@public
def weibull(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Weibull distribution with scale 1.

    The density is ``a x**(a - 1) exp(-x**a)`` for x > 0. As in NumPy, ``a = 0`` gives 0.

    Args:
        a: The shape, non-negative.

    Example:
        >>> ar.weibull(ar.key(0), 1.5, size=3).round(3)
        array([0.665, 0.785, 3.056])
    """
    return draw(WEIBULL, key, size, options, a)


def _as_exponential(xp: Namespace, x: Array, a: Array, scale: Array) -> tuple[Array, Array]:
    """``log(x / scale)``, and ``(x / scale)**a``, which is a standard exponential variable."""
    log_z = log_ratio(xp, x, scale)
    return log_z, xp.exp(a * log_z)


class Weibull(PositiveContinuous):
    """The distribution with ``sf(x) = exp(-(x / scale)**a)`` for x >= 0.

    Args:
        a: The shape, positive and finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Weibull(2, 10).logsf([10, 300]).round(4)
        array([  -1., -900.])
    """

    _name = "weibull"
    domains = {"a": POSITIVE, "scale": POSITIVE}
    _compiled = ("logpdf",)
    _float32 = ("logpdf", "entropy")

    def __init__(self, a: Array, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(a, scale, validate=validate)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        a, scale = self._parameters
        return draw_by_label(_SCALED.label, rng, size, a, 0.0, scale, **options)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Array:
        log_z, t = _as_exponential(xp, x, a, scale)
        found = normalised(xp, times_log(xp, a - 1, log_z) - t, log_quotient(xp, a, scale))
        return patched(xp, found, t == math.inf, -math.inf)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Partials:
        log_z, t = _as_exponential(xp, x, a, scale)
        excess = xp.expm1(a * log_z)

        def in_x() -> Array:
            top = xp.where(a > 2, -1 - a * excess, a - 1 - a * t)
            return patched(xp, top / x, (x == 0) & (a == 1), -1 / scale)

        return {"x": in_x, "a": lambda: 1 / a - log_z * excess, "scale": lambda: a * excess / scale}

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Partials:
        return {"x": lambda: power_derivative_at_zero(xp, x == 0, a - 1, a / scale / scale)}

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, a: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        log_z, t = _as_exponential(xp, x, a, scale)
        return tail_of_exponential(xp, t, upper, log, a * log_z)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, a: Array, scale: Array, upper: bool) -> Array:
        log_z, t = _as_exponential(xp, x, a, scale)
        if upper:
            return xp.exp(log_ratio(xp, a, scale) + times_log(xp, a - 1, log_z))
        return a * lower_hazard_ratio(xp, t) / x

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, a: Array, scale: Array, upper: bool
    ) -> Partials:
        log_z, t = _as_exponential(xp, x, a, scale)
        slope = log_tail_elasticity(xp, t, upper)
        return {"a": lambda: slope * log_z, "scale": lambda: -(slope * a) / scale}

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, a: Array, scale: Array, upper: bool) -> Array:
        t = exponential_quantile(xp, q, upper)
        z = t ** (1 / a)
        # Only a small a can take z out of the normal floats.
        return xp.where(a > 1.1, scale * z, scaled(xp, scale, z, lambda: xp.log(t) / a))

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Partials:
        return {
            "a": lambda: patched(xp, -x * log_ratio(xp, x, scale) / a, x == 0, 0.0),
            "scale": lambda: x / scale,
        }

    @staticmethod
    def mean_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        logarithm = LOG_GAMMA(1 + 1 / a)
        return scaled(xp, scale, xp.exp(logarithm), lambda: logarithm)

    @classmethod
    def std_formula(cls, xp: Namespace, a: Array, scale: Array) -> Array:
        h, mean = 1 / a, cls.mean_formula(xp, a, scale)
        log_excess = log_gamma_curve(xp, 1 + 2 * h, 2 * h) - 2 * log_gamma_curve(xp, 1 + h, h)
        # For a huge a, the square of 1 / a underflows.
        relative = xp.where(h < 1e-17, math.pi / math.sqrt(6) * h, xp.sqrt(xp.expm1(log_excess)))
        return patched(xp, mean * relative, mean == math.inf, math.inf)

    @staticmethod
    def mode_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        log_base = xp.where(a < 2, xp.log((a - 1) / a), xp.log1p(-1 / a))
        return xp.where(a > 1, scale * xp.exp(log_base / a), 0.0)

    @staticmethod
    def skewness_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        """``-x`` has a generalized extreme value law, with the shape ``-1 / a``."""
        return -standardized_moment(xp, -1 / a, 3)

    @staticmethod
    def kurtosis_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        return standardized_moment(xp, -1 / a, 4) - 3

    @staticmethod
    def entropy_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        return np.euler_gamma * (1 - 1 / a) + log_ratio(xp, scale, a) + 1

    @staticmethod
    def kl_formula(
        xp: Namespace, a: Array, scale: Array, other_a: Array, other_scale: Array
    ) -> Array:
        """The divergence is the same for ``-log(x)``, which has a Gumbel distribution."""
        return gumbel_divergence(xp, other_a * log_ratio(xp, other_scale, scale), other_a, a)
