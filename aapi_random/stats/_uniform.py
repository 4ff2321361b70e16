"""The uniform distribution."""

import math
from types import MappingProxyType

from .._arrays import Array
from .._rules import FINITE, Relation
from ._density import Density, Slopes
from ._distribution import Distribution


class UniformDensity(Density):
    name = "uniform"
    intervals = MappingProxyType({"low": FINITE, "high": FINITE})
    relations = (
        Relation(
            "high must be above low", {"low": max, "high": min}, lambda xp, low, high: low < high
        ),
    )

    def supported(self) -> Array:
        low, high = self.parameters
        return (self.x >= low) & (self.x <= high)

    def _width(self) -> tuple[Array, Array]:
        """The width in a unit that keeps it finite, and that unit."""
        xp, (low, high) = self.xp, self.parameters
        unit = xp.where(high - low == math.inf, 4.0, xp.ones_like(low))
        return high / unit - low / unit, unit

    def log_density(self) -> Array:
        width, unit = self._width()
        return -self.xp.log(width) - self.xp.log(unit)

    def slopes(self) -> Slopes:
        width, unit = self._width()
        return {"low": lambda: 1 / width / unit, "high": lambda: -1 / width / unit}


class Uniform(Distribution):
    """The density ``1 / (high - low)`` on [low, high], for finite ends with low < high."""

    def __init__(self, low: Array = 0.0, high: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(UniformDensity, validate, low, high)
