"""The logistic distribution, by inversion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ...special._logarithms import log1pexp, sigmoid
from .._shared.location_scale import LocationScale, moved, moved_sampler, standardized
from .._shared.sampling import Draws, Key, Options, Size, draw, public
from .._shared.summaries import constant, parameter


def _logistic(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    tail = draws.open_unit(word)
    z = draws.with_random_sign(draws.xp.log1p(2 * (1 - tail) / tail), word)
    return moved(draws.xp, loc, scale, z)


LOGISTIC = moved_sampler("logistic", _logistic)


@public
def logistic(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the logistic distribution.

    With ``z = (x - loc) / scale``, the density is ``exp(-z) / (scale (1 + exp(-z))**2)`` on the
    real line.

    Args:
        loc: The location.
        scale: Non-negative.

    Example:
        >>> ar.logistic(ar.key(0), size=3).round(3)
        array([-0.893,  1.101, -6.033])
    """
    return draw(LOGISTIC, key, size, options, loc, scale)


class Logistic(LocationScale):
    """The distribution with ``cdf(x) = 1 / (1 + exp(-(x - loc) / scale))``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Logistic().cdf([0, 2]).round(4)
        array([0.5   , 0.8808])
    """

    _name, _sampler = "logistic", LOGISTIC
    _compiled = ("logpdf", "cdf_slopes")
    _float32 = ("logpdf", "cdf")

    @staticmethod
    def _standard_logpdf_formula(xp: Namespace, z: Array) -> Array:
        return -xp.abs(z) - 2 * xp.log(1 + xp.exp(-xp.abs(z)))

    @staticmethod
    def _standard_score_formula(xp: Namespace, z: Array) -> Array:
        return -xp.tanh(z / 2)

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        z = standardized(xp, x, loc, scale) * (1 if upper else -1)
        return -log1pexp(xp, z) if log else sigmoid(xp, -z)

    @classmethod
    def _hazard_formula(
        cls, xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool
    ) -> Array:
        return cls._tail_formula(xp, x, loc, scale, not upper, log=False) / scale

    @staticmethod
    def _standard_quantile_formula(xp: Namespace, q: Array, upper: bool) -> Array:
        z = xp.where(q < 0.25, xp.log(q / (1 - q)), xp.log1p((2 * q - 1) / (1 - q)))
        return -z if upper else z

    @staticmethod
    def mean_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return loc

    @staticmethod
    def std_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return math.pi / math.sqrt(3) * scale

    mode_formula = parameter(0)
    skewness_formula, kurtosis_formula = constant(0.0), constant(1.2)

    @staticmethod
    def entropy_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + 2
