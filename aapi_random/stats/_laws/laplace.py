"""The Laplace distribution, by inversion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._formulas import Partials, patched
from ...special._logarithms import expm1_minus_x, ratio_divergence
from .._base.traced_law import TracedLaw
from .._shared.location_scale import LocationScale, moved, moved_sampler, standardized
from .._shared.sampling import Draws, Key, Options, Size, draw, public
from .._shared.summaries import constant, parameter


def _laplace(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    z = draws.with_random_sign(-draws.xp.log(draws.open_unit(word)), word)
    return moved(draws.xp, loc, scale, z)


LAPLACE = moved_sampler("laplace", _laplace)


@public
def laplace(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Laplace or double exponential distribution.

    The density is ``exp(-abs(x - loc) / scale) / (2 scale)`` on the real line.

    Args:
        loc: The location.
        scale: Non-negative.

    Example:
        >>> ar.laplace(ar.key(0), size=3).round(3)
        array([-0.543,  0.695, -5.343])
    """
    return draw(LAPLACE, key, size, options, loc, scale)


class Laplace(LocationScale):
    """The density ``exp(-abs(x - loc) / scale) / (2 scale)``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Laplace(1, 2).sf([1, 3]).round(4)
        array([0.5   , 0.1839])
    """

    _name, _sampler = "laplace", LAPLACE
    _compiled = ("logpdf", "cdf_slopes")
    _float32 = ("logpdf", "cdf", "entropy", "kl")

    @staticmethod
    def _standard_logpdf_formula(xp: Namespace, z: Array) -> Array:
        return -xp.abs(z) - math.log(2)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, loc: Array, scale: Array) -> Partials:
        """The sign comes from ``x - loc``, since its quotient by the scale may underflow."""
        in_loc, z = xp.sign(x - loc) / scale, standardized(xp, x, loc, scale)
        return {
            "x": lambda: -in_loc,
            "loc": lambda: in_loc,
            "scale": lambda: (xp.abs(z) - 1) / scale,
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        z = standardized(xp, x, loc, scale) * (1 if upper else -1)
        lesser = xp.exp(-xp.abs(z)) / 2
        if log:
            return xp.where(z < 0, xp.log1p(-lesser), -z - math.log(2))
        return xp.where(z < 0, 1 - lesser, lesser)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool) -> Array:
        z = standardized(xp, x, loc, scale) * (1 if upper else -1)
        return xp.where(z < 0, xp.exp(z) / (2 - xp.exp(z)), 1.0) / scale

    @staticmethod
    def _standard_quantile_formula(xp: Namespace, q: Array, upper: bool) -> Array:
        z = xp.log(2 * xp.where(q < 0.5, q, 1 - q))
        return xp.where((q < 0.5) == upper, -z, z)

    @staticmethod
    def mean_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return loc

    @staticmethod
    def var_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return 2 * scale * scale

    @staticmethod
    def std_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return math.sqrt(2) * scale

    mode_formula = parameter(0)
    skewness_formula, kurtosis_formula = constant(0.0), constant(3.0)

    @staticmethod
    def entropy_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + (1 + math.log(2))

    @staticmethod
    def _cross_entropy_formula(xp: Namespace, law: TracedLaw, loc: Array, scale: Array) -> Array:
        if not law.states("_mean_distance"):
            return None
        distance = law.call("_mean_distance", loc)
        found = distance / scale + (xp.log(scale) + math.log(2))
        return xp.where(distance < math.inf, found, math.nan)

    @staticmethod
    def kl_formula(
        xp: Namespace, loc: Array, scale: Array, other_loc: Array, other_scale: Array
    ) -> Array:
        ratio, gap = scale / other_scale, xp.abs(standardized(xp, loc, other_loc, scale))
        # A wide gap may overflow, and this product's derivative would cancel.
        far = xp.abs(standardized(xp, loc, other_loc, other_scale)) + ratio * xp.expm1(-gap)
        of_shift = patched(xp, ratio * expm1_minus_x(xp, -gap), gap > 8, far)
        found = ratio_divergence(xp, scale, other_scale) + of_shift
        return patched(xp, found, ratio == math.inf, math.inf)
