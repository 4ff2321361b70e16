"""The exponential distribution."""

import math
from types import MappingProxyType

from .._arrays import Array
from .._rules import POSITIVE
from ._density import Density, Slopes
from ._distribution import Distribution, by_scale_or_rate


class ExponentialDensity(Density):
    name = "exponential"
    intervals = MappingProxyType({"scale": POSITIVE})

    def supported(self) -> Array:
        return (self.x >= 0) & (self.x < math.inf)

    def log_density(self) -> Array:
        (scale,) = self.parameters
        return -self.x / scale - self.xp.log(scale)

    def slopes(self) -> Slopes:
        (scale,) = self.parameters
        return {"x": lambda: -1 / scale, "scale": lambda: (self.x / scale - 1) / scale}


class ExponentialByRateDensity(ExponentialDensity):
    intervals = MappingProxyType({"rate": POSITIVE})

    def log_density(self) -> Array:
        (rate,) = self.parameters
        return self.xp.log(rate) - self.x * rate

    def slopes(self) -> Slopes:
        (rate,) = self.parameters
        return {"x": lambda: -rate, "rate": lambda: 1 / rate - self.x}


class Exponential(Distribution):
    """The density ``exp(-x / scale) / scale`` for x >= 0, with scale > 0.

    Give ``scale`` (1 by default) or ``rate = 1 / scale``. The gradient is in the one given.
    """

    def __init__(self, scale: Array = None, *, rate: Array = None, validate: bool = True) -> None:
        density, given = by_scale_or_rate(scale, rate, ExponentialDensity, ExponentialByRateDensity)
        super().__init__(density, validate, given)
