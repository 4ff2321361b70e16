"""The logistic distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    log1pexp,
    sigmoid,
)
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import (
    LOCATION_AND_SCALE,
    LOCATION_AND_SCALE_SLOPES,
    LocationScaleDensity,
    moved,
)


def _logistic(draws: Draws, loc: Array, scale: Array) -> Array:
    word = draws.words(0)
    tail = draws.open_unit(word)
    z = draws.with_random_sign(draws.xp.log1p(2 * (1 - tail) / tail), word)
    return moved(draws.xp, loc, scale, z)


LOGISTIC = Sampler("logistic", LOCATION_AND_SCALE, _logistic, slopes=LOCATION_AND_SCALE_SLOPES)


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

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.logistic(ar.key(0), size=3).round(3)
        array([-0.893,  1.101, -6.033])
    """
    return draw(LOGISTIC, key, size, options, loc, scale)


class LogisticDensity(LocationScaleDensity):
    name = "logistic"
    kernels = MappingProxyType({"logpdf": "special/logistic_logpdf"})

    def standard_log_density(self) -> Array:
        xp, distance = self.xp, self.xp.abs(self.z)
        return -distance - 2 * xp.log1p(xp.exp(-distance))

    def standard_score(self) -> Array:
        return -self.xp.tanh(self.z / 2)

    def tail(self, upper: bool, log: bool) -> Array:
        z = self.z if upper else -self.z
        return -log1pexp(self.xp, z) if log else sigmoid(self.xp, -z)

    def hazard(self, upper: bool) -> Array:
        return self.tail(not upper, log=False) / self.parameters[1]

    def standard_quantile(self, q: Array, upper: bool) -> Array:
        xp = self.xp
        z = xp.where(q < 0.25, xp.log(q / (1 - q)), xp.log1p((2 * q - 1) / (1 - q)))
        return -z if upper else z

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        return math.pi / math.sqrt(3) * self.parameters[1]

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[1]) + 2


class Logistic(ContinuousDistribution):
    """The distribution with ``cdf(x) = 1 / (1 + exp(-(x - loc) / scale))``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Logistic().cdf([0, 2]).round(4)
        array([0.5   , 0.8808])
    """

    _densities = (LogisticDensity,)

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(LogisticDensity, validate, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        loc, scale = self._parameters
        return logistic(rng, loc, scale, size, **options)
