"""The gamma distribution."""

import math
from types import MappingProxyType

from .._arrays import Array
from .._rules import POSITIVE
from ._density import Density, Slopes, rise_from_edge
from ._digamma import digamma_parts
from ._distribution import Distribution, by_scale_or_rate
from ._exact import product_less
from ._saddle import Ratio, log_gamma_density_at_pivot, pivot


class GammaDensity(Density):
    """Written in y = x / scale. The first four methods are all that a rate changes."""

    name = "gamma"
    intervals = MappingProxyType({"shape": POSITIVE, "scale": POSITIVE})

    def _over_scale(self, value: Array) -> Array:
        return value / self.parameters[1]

    def _log_rate(self) -> Array:
        return -self.xp.log(self.parameters[1])

    def _overshoot(self, point: Array) -> Array:
        """``y - point``, without the rounding of y."""
        xp, scale = self.xp, self.parameters[1]
        # A product that is split exactly must keep clear of both ends of the range.
        unit = xp.where(scale > 2.0**64, 2.0**-64, xp.ones_like(scale))
        unit = xp.where(scale < 2.0**-64, 2.0**64, unit)
        exact = -product_less(xp, point, scale * unit, self.x * unit) / (scale * unit)
        return xp.where(xp.isfinite(exact), exact, self.x / scale - point)

    def _spread_slope(self) -> Array:
        return self._over_scale(self._overshoot(self.parameters[0]))

    def _ratio(self, point: Array, overshoot: Array) -> Ratio:
        """y / point."""
        xp = self.xp
        far_log = xp.log(self.x) + self._log_rate() - xp.log(point)
        return Ratio(xp, self._over_scale(self.x) / point, overshoot / point, far_log)

    def supported(self) -> Array:
        return (self.x >= 0) & (self.x < math.inf)

    def log_density(self) -> Array:
        xp, shape = self.xp, self.parameters[0]
        point = pivot(xp, shape)
        overshoot = self._overshoot(point)
        level = log_gamma_density_at_pivot(xp, shape) + self._log_rate()
        return self._ratio(point, overshoot).power(shape, overshoot) + level

    def slopes(self) -> Slopes:
        xp, x, shape = self.xp, self.x, self.parameters[0]

        def in_x() -> Array:
            plain = xp.where(shape == 1, 0.0, (shape - 1) / xp.abs(x)) - self._over_scale(
                xp.ones_like(x)
            )
            overshoot = self._overshoot(shape)
            return xp.where((shape < 2) | (overshoot > shape), plain, -(overshoot + 1) / xp.abs(x))

        def in_shape() -> Array:
            base, rest = digamma_parts(xp, shape)
            return self._ratio(base, self._overshoot(base)).log() + (1 / shape - rest)

        return {"x": in_x, "shape": in_shape, list(self.intervals)[1]: self._spread_slope}

    def rise(self) -> Array:
        shape = self.parameters[0]
        rate = self._over_scale(self.xp.ones_like(shape))
        return rise_from_edge(self.xp, self.x == 0, shape - 1, rate * rate)


class GammaByRateDensity(GammaDensity):
    intervals = MappingProxyType({"shape": POSITIVE, "rate": POSITIVE})

    def _over_scale(self, value: Array) -> Array:
        return value * self.parameters[1]

    def _log_rate(self) -> Array:
        return self.xp.log(self.parameters[1])

    def _overshoot(self, point: Array) -> Array:
        return product_less(self.xp, self.x, self.parameters[1], point)

    def _spread_slope(self) -> Array:
        shape, rate = self.parameters
        overshoot = self._overshoot(shape)
        return self.xp.where(overshoot < math.inf, -overshoot / rate, -self.x)


class Gamma(Distribution):
    """The density ``x**(shape - 1) exp(-x / scale) / (Gamma(shape) scale**shape)`` for x >= 0.

    Give ``scale`` (1 by default) or ``rate = 1 / scale``. The gradient is in the one given.
    """

    def __init__(
        self, shape: Array, scale: Array = None, *, rate: Array = None, validate: bool = True
    ) -> None:
        density, given = by_scale_or_rate(scale, rate, GammaDensity, GammaByRateDensity)
        super().__init__(density, validate, shape, given)
