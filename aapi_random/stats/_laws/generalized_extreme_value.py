"""The generalized extreme value distribution."""

import math

import numpy as np

from ..._arrays import Array, Namespace
from ..._formulas import patched
from ...special._logarithms import (
    exponential_quantile,
    log_ratio,
    lower_hazard_ratio,
    tail_of_exponential,
    times_log,
)
from ...special._series import log_factorial_slope
from .._shared.extreme_value import (
    NEAR_ZERO,
    central_series,
    log_gamma_curve,
    log_relative_moment,
    standardized_moment,
)
from .._shared.tail_shape import REDUCED, TailShaped, end_of_support, of_reduced
from .gumbel import GUMBEL


def _reduced_mean(xp: Namespace, shape: Array) -> Array:
    """``log Gamma(1 - shape) / shape``, which is the reduced variate of the mean."""
    far = np.euler_gamma + log_gamma_curve(xp, 1 - shape, -shape) / shape
    return xp.where(xp.abs(shape) < 0.5, -log_factorial_slope(xp, -shape), far)


class GeneralizedExtremeValue(TailShaped):
    """The law of maxima: ``cdf(x) = exp(-(1 + shape z)**(-1 / shape))`` for ``1 + shape z > 0``.

    Here ``z = (x - loc) / scale``. All methods and their derivatives are smooth through a shape of
    0, where the law is Gumbel's. Only the moments of an order below ``1 / shape`` are finite, if
    the shape is positive.

    Args:
        shape: Finite. A positive one gives a heavy tail, and a negative one an upper end at
            ``loc - scale / shape``. It is the negative of SciPy's ``c``.
        loc: The location, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.GeneralizedExtremeValue([-0.2, 0, 0.2]).isf(0.01).round(4)
        array([3.0075, 4.6001, 7.5468])
    """

    _name, _standard, _fixed = "generalized_extreme_value", GUMBEL, {"loc": 0.0, "scale": 1.0}

    @staticmethod
    def support_formula(
        xp: Namespace, shape: Array, loc: Array, scale: Array
    ) -> tuple[Array, Array]:
        end = end_of_support(xp, shape, loc, scale)
        return xp.where(shape > 0, end, -math.inf), xp.where(shape < 0, end, math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, shape: Array, loc: Array, scale: Array) -> Array:
        y = REDUCED(x, shape, loc, scale)
        found = -xp.log(scale) - times_log(xp, 1 + shape, y) - xp.exp(-y)
        return patched(xp, found, y == -math.inf, -math.inf)

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, *parameters: Array, upper: bool, log: bool) -> Array:
        y = REDUCED(x, *parameters)
        return tail_of_exponential(xp, xp.exp(-y), not upper, log, -y)

    @staticmethod
    def _reduced_hazard_formula(xp: Namespace, y: Array, upper: bool) -> Array:
        return lower_hazard_ratio(xp, xp.exp(-y)) if upper else xp.exp(-y)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, *parameters: Array, upper: bool) -> Array:
        return of_reduced(xp, -xp.log(exponential_quantile(xp, q, not upper)), *parameters)

    @staticmethod
    def mode_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        inside = of_reduced(xp, -xp.log1p(shape), shape, loc, scale)
        return xp.where(shape > -1, inside, end_of_support(xp, shape, loc, scale))

    @staticmethod
    def mean_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        found = of_reduced(xp, _reduced_mean(xp, shape), shape, loc, scale)
        return xp.where(shape < 1, found, math.inf)

    @staticmethod
    def std_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        log_mean = shape * _reduced_mean(xp, shape)
        own = log_relative_moment(xp, xp.maximum(shape, -1e4), 2)
        near = scale * xp.exp(log_mean) * xp.sqrt(xp.polynomial(shape, central_series(2)))
        log_far = log_mean + own / 2 + log_ratio(xp, scale, xp.abs(shape))
        found = xp.where(
            xp.abs(shape) < NEAR_ZERO, near, xp.exp(log_far) * xp.sqrt(-xp.expm1(-own))
        )
        return xp.where(shape < 0.5, found, math.inf)

    @staticmethod
    def skewness_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return standardized_moment(xp, shape, 3)

    @staticmethod
    def kurtosis_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return standardized_moment(xp, shape, 4) - 3

    @staticmethod
    def entropy_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + (1 + np.euler_gamma * (1 + shape))
