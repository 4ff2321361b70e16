"""The Gumbel distribution, by inversion."""

import math
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._formulas import patched
from ...special._logarithms import exponential_quantile, lower_hazard_ratio, tail_of_exponential
from .._base.traced_law import TracedLaw
from .._shared.extreme_value import gumbel_divergence
from .._shared.location_scale import LocationScale, moved, moved_sampler, standardized
from .._shared.sampling import Draws, Key, Options, Size, draw, public
from .._shared.summaries import constant, parameter


def _gumbel(draws: Draws, loc: Array, scale: Array) -> Array:
    return moved(draws.xp, loc, scale, -draws.xp.log(draws.exponentials(0)))


GUMBEL = moved_sampler("gumbel", _gumbel)


@public
def gumbel(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Gumbel distribution of maxima.

    With ``z = (x - loc) / scale``, the density is ``exp(-z - exp(-z)) / scale`` on the real line.

    Args:
        loc: The location.
        scale: Non-negative.

    Example:
        >>> ar.gumbel(ar.key(0), size=3).round(3)
        array([ 0.611,  0.363, -1.676])
    """
    return draw(GUMBEL, key, size, options, loc, scale)


class Gumbel(LocationScale):
    """The distribution of maxima, with ``cdf(x) = exp(-exp(-(x - loc) / scale))``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Gumbel().logcdf([0, -6]).round(2)
        array([  -1.  , -403.43])
    """

    _name, _sampler = "gumbel", GUMBEL
    _compiled = ("logpdf", "cdf_slopes")
    _float32 = ("logpdf", "cdf", "entropy")

    @staticmethod
    def _standard_logpdf_formula(xp: Namespace, z: Array) -> Array:
        return patched(xp, -z - xp.exp(-z), z == -math.inf, -math.inf)

    @staticmethod
    def _standard_score_formula(xp: Namespace, z: Array) -> Array:
        return xp.expm1(-z)

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        """``exp(-z)`` is a standard exponential variable."""
        z = standardized(xp, x, loc, scale)
        return xp.widened(tail_of_exponential(xp, xp.exp(-z), not upper, log, -z), z < -2)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, loc: Array, scale: Array, upper: bool) -> Array:
        t = xp.exp(-standardized(xp, x, loc, scale))
        return (lower_hazard_ratio(xp, t) if upper else t) / scale

    @staticmethod
    def _standard_quantile_formula(xp: Namespace, q: Array, upper: bool) -> Array:
        return -xp.log(exponential_quantile(xp, q, not upper))

    @staticmethod
    def mean_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return loc + np.euler_gamma * scale

    @staticmethod
    def std_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return math.pi / math.sqrt(6) * scale

    mode_formula = parameter(0)
    # The skewness is 12 sqrt(6) zeta(3) / pi**3.
    skewness_formula, kurtosis_formula = constant(1.1395470994046486), constant(2.4)

    @staticmethod
    def entropy_formula(xp: Namespace, loc: Array, scale: Array) -> Array:
        return xp.log(scale) + (1 + np.euler_gamma)

    @staticmethod
    def _cross_entropy_formula(xp: Namespace, law: TracedLaw, loc: Array, scale: Array) -> Array:
        if not law.states("_log_mean_decay"):
            return None
        mean, decay = law.evaluate("mean"), xp.exp(law.call("_log_mean_decay", loc, scale))
        z, (least, greatest) = standardized(xp, mean, loc, scale), law.support()
        is_rounded = abs(mean) / scale > 1e4 * (1 + abs(z) + decay)
        # For a wider law, an integral would miss the far tail from which the decay's mean comes.
        can_integrate = (law.evaluate("std") < 3 * scale) | (greatest - least < math.inf)
        return xp.where(is_rounded & can_integrate, math.nan, xp.log(scale) + z + decay)

    @staticmethod
    def kl_formula(
        xp: Namespace, loc: Array, scale: Array, other_loc: Array, other_scale: Array
    ) -> Array:
        return gumbel_divergence(
            xp, standardized(xp, loc, other_loc, other_scale), scale, other_scale
        )
