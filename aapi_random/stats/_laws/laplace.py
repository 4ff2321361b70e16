"""The Laplace distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._formulas.control import patched
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    expm1_minus_x,
    ratio_divergence,
)
from ...special._truncation import standardised
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import (
    LOCATION_AND_SCALE,
    LOCATION_AND_SCALE_SLOPES,
    LocationScaleDensity,
    moved,
)


def _laplace(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    z = draws.with_random_sign(-draws.xp.log(draws.open_unit(word)), word)
    return moved(draws.xp, loc, scale, z)


LAPLACE = Sampler("laplace", LOCATION_AND_SCALE, _laplace, slopes=LOCATION_AND_SCALE_SLOPES)


@public
def laplace(
    key: Key, loc: Array = 0.0, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Laplace or double exponential distribution.

    The density is ``exp(-abs(x - loc) / scale) / (2 scale)`` on the real line.

    Args:
        loc: The location.
        scale: Non-negative.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.laplace(ar.key(0), size=3).round(3)
        array([-0.543,  0.695, -5.343])
    """
    return draw(LAPLACE, key, size, options, loc, scale)


class LaplaceDensity(LocationScaleDensity):
    name = "laplace"
    kernels = MappingProxyType({"logpdf": "special/laplace_logpdf"})

    def standard_log_density(self) -> Array:
        return -self.xp.abs(self.z) - math.log(2)

    def standard_score(self) -> Array:
        return -self.xp.sign(self.x - self.parameters[0])

    def tail(self, upper: bool, log: bool) -> Array:
        xp, z = self.xp, self.z if upper else -self.z
        lesser = xp.exp(-xp.abs(z)) / 2
        if log:
            return xp.where(z < 0, xp.log1p(-lesser), -z - math.log(2))
        return xp.where(z < 0, 1 - lesser, lesser)

    def hazard(self, upper: bool) -> Array:
        xp, z = self.xp, self.z if upper else -self.z
        return xp.where(z < 0, xp.exp(z) / (2 - xp.exp(z)), 1.0) / self.parameters[1]

    def standard_quantile(self, q: Array, upper: bool) -> Array:
        xp = self.xp
        z = xp.where(q < 0.5, xp.log(2 * q), -xp.log(2 * (1 - q)))
        return -z if upper else z

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return 2 * self.parameters[1] ** 2

    def standard_deviation(self) -> Array:
        return math.sqrt(2) * self.parameters[1]

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[1]) + (1 + math.log(2))

    def kl(self, other: Law) -> Array:
        xp, (loc, scale), (other_loc, other_scale) = self.xp, self.parameters, other.parameters
        ratio, gap = scale / other_scale, xp.abs(loc - other_loc)
        # Beyond one scale, the gap's quotient by it may overflow.
        far = xp.abs(standardised(xp, loc, other_loc, other_scale)) + ratio * xp.expm1(-gap / scale)
        of_shift = xp.where(gap > scale, far, ratio * expm1_minus_x(xp, -gap / scale))
        found = ratio_divergence(xp, scale, other_scale) + of_shift
        return patched(xp, found, ratio == math.inf, math.inf)


class Laplace(ContinuousDistribution):
    """The density ``exp(-abs(x - loc) / scale) / (2 scale)``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Laplace(1, 2).sf([1, 3]).round(4)
        array([0.5   , 0.1839])
    """

    _densities = (LaplaceDensity,)

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(LaplaceDensity, validate, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        loc, scale = self._parameters
        return laplace(rng, loc, scale, size, **options)
