"""The normal distribution."""

from types import MappingProxyType

from .._arrays import Array
from .._rules import FINITE, POSITIVE
from .._special import LOG_ROOT_TWO_PI
from ._density import Density, Slopes
from ._distribution import Distribution


class NormalDensity(Density):
    name = "normal"
    intervals = MappingProxyType({"loc": FINITE, "scale": POSITIVE})

    def supported(self) -> Array:
        return self.xp.isfinite(self.x)

    def _score(self) -> Array:
        """``(x - loc) / scale``, in a unit that keeps the difference finite where it matters."""
        xp, (loc, scale) = self.xp, self.parameters
        unit = xp.where(scale > 1, 0.125, xp.ones_like(scale))
        return (self.x * unit - loc * unit) / (scale * unit)

    def log_density(self) -> Array:
        z = self._score()
        return -0.5 * z * z - (self.xp.log(self.parameters[1]) + LOG_ROOT_TWO_PI)

    def slopes(self) -> Slopes:
        z, scale = self._score(), self.parameters[1]
        return {
            "x": lambda: -z / scale,
            "loc": lambda: z / scale,
            "scale": lambda: (z - 1) / scale * (z + 1),
        }


class Normal(Distribution):
    """The density ``exp(-((x - loc) / scale)**2 / 2) / (scale sqrt(2 pi))``, for scale > 0."""

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(NormalDensity, validate, loc, scale)
