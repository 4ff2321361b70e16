"""The Gumbel distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Unpack

import numpy as np

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._formulas.control import patched
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    lower_hazard_ratio,
    tail_of_exponential,
)
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.extreme_value import gumbel_divergence
from .._shared.location_scale import (
    LOCATION_AND_SCALE,
    LOCATION_AND_SCALE_SLOPES,
    LocationScaleDensity,
    moved,
)


def _gumbel(draws: Draws, loc: Array, scale: Array) -> Array:
    return moved(draws.xp, loc, scale, -draws.xp.log(draws.exponentials(0)))


GUMBEL = Sampler("gumbel", LOCATION_AND_SCALE, _gumbel, slopes=LOCATION_AND_SCALE_SLOPES)


@public
def gumbel(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Gumbel distribution of maxima.

    With ``z = (x - loc) / scale``, the density is ``exp(-z - exp(-z)) / scale`` on the real line.

    Args:
        loc: The location.
        scale: Non-negative.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.gumbel(ar.key(0), size=3).round(3)
        array([ 0.611,  0.363, -1.676])
    """
    return draw(GUMBEL, key, size, options, loc, scale)


class GumbelDensity(LocationScaleDensity):
    """``exp(-z)`` is a standard exponential."""

    name = "gumbel"
    kernels = MappingProxyType({"logpdf": "special/gumbel_logpdf"})

    def standard_log_density(self) -> Array:
        xp, z = self.xp, self.z
        return patched(xp, -z - xp.exp(-z), z == -math.inf, -math.inf)

    def standard_score(self) -> Array:
        return self.xp.expm1(-self.z)

    def tail(self, upper: bool, log: bool) -> Array:
        return tail_of_exponential(self.xp, self.xp.exp(-self.z), not upper, log, -self.z)

    def hazard(self, upper: bool) -> Array:
        t = self.xp.exp(-self.z)
        return (lower_hazard_ratio(self.xp, t) if upper else t) / self.parameters[1]

    def standard_quantile(self, q: Array, upper: bool) -> Array:
        return -self.xp.log(exponential_quantile(self.xp, q, not upper))

    def mean(self) -> Array:
        loc, scale = self.parameters
        return loc + np.euler_gamma * scale

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        return math.pi / math.sqrt(6) * self.parameters[1]

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[1]) + (1 + np.euler_gamma)

    def kl(self, other: Law) -> Array:
        (loc, scale), (other_loc, other_scale) = self.parameters, other.parameters
        return gumbel_divergence(self.xp, (loc - other_loc) / other_scale, scale, other_scale)


class Gumbel(ContinuousDistribution):
    """The distribution of maxima, with ``cdf(x) = exp(-exp(-(x - loc) / scale))``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Gumbel().logcdf([0, -6]).round(2)
        array([  -1.  , -403.43])
    """

    _densities = (GumbelDensity,)

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(GumbelDensity, validate, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        loc, scale = self._parameters
        return gumbel(rng, loc, scale, size, **options)
