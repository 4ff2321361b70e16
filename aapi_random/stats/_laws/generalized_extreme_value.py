"""The generalized extreme value distribution.

Its moments come from those of ``exp(shape y)`` for a Gumbel variable y, whose k-th is
``Gamma(1 - k shape)``.
"""

import math
from functools import cache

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
from .._shared.extreme_value import _zeta, log_gamma_curve
from .._shared.moments import where_finite
from .._shared.tail_shape import REDUCED, TailShaped, end_of_support, of_reduced
from .gumbel import GUMBEL

# For a shape nearer to 0 than this, the central moments cancel, and their series serve.
_NEAR, _TERMS = 0.1, 48


@cache
def _central_series(order: int) -> list[float]:
    """A central moment of ``exp(shape y)``, over ``(shape * mean)**order``, in powers of shape."""
    total, powers = np.zeros(_TERMS), np.arange(2, _TERMS)
    for k in range(2, order + 1):
        # The series of _log_moment's derivative (DLMF 5.7.3) gives that of its exponential.
        slope, moment = [0, *(float(k) ** powers - k) * [*map(_zeta, powers.tolist())]], [1.0]
        for n in range(1, _TERMS):
            moment.append(math.fsum(a * b for a, b in zip(slope, moment[::-1], strict=False)) / n)
        total += (-1) ** (order - k) * math.comb(order, k) * np.array(moment)
    return total[order:].tolist()  # type: ignore[no-any-return]


def _log_moment(xp: Namespace, shape: Array, k: int) -> Array:
    """The logarithm of the k-th moment of ``exp(shape y)`` over its mean."""
    own, first = (log_gamma_curve(xp, xp.fma(-j, shape, 1.0), -j * shape) for j in (k, 1))
    return own - k * first


def _standardised_moment(xp: Namespace, shape: Array, order: int) -> Array:
    series, variance = (xp.polynomial(shape, _central_series(k)) for k in (order, 2))
    # Below this shape the result has overflowed.
    logs = [0.0, 0.0, *(_log_moment(xp, xp.maximum(shape, -1e4), k) for k in range(2, order + 1))]
    signed = [(-1) ** (order - k) * math.comb(order, k) for k in range(order)]
    central = sum(c * xp.expm1(own - logs[-1]) for c, own in zip(signed, logs, strict=False))
    far = central * xp.exp(logs[-1] - order / 2 * (logs[2] + xp.log(-xp.expm1(-logs[2]))))
    far = far * xp.sign(shape) ** order
    found = xp.where(xp.abs(shape) < _NEAR, series / variance ** (order / 2), far)
    return where_finite(xp, found, shape < 1 / order, shape < 0.5)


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
        log_mean, own = (
            shape * _reduced_mean(xp, shape),
            _log_moment(xp, xp.maximum(shape, -1e4), 2),
        )
        near = scale * xp.exp(log_mean) * xp.sqrt(xp.polynomial(shape, _central_series(2)))
        log_far = log_mean + own / 2 + log_ratio(xp, scale, xp.abs(shape))
        found = xp.where(xp.abs(shape) < _NEAR, near, xp.exp(log_far) * xp.sqrt(-xp.expm1(-own)))
        return xp.where(shape < 0.5, found, math.inf)

    @staticmethod
    def skewness_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return _standardised_moment(xp, shape, 3)

    @staticmethod
    def kurtosis_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return _standardised_moment(xp, shape, 4) - 3

    @staticmethod
    def entropy_formula(xp: Namespace, shape: Array, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + (1 + np.euler_gamma * (1 + shape))
