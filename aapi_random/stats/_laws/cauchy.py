"""The Cauchy distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._formulas.control import branch
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import log_ratio
from .._base.density import Scores
from .._base.distribution import draw_by_label
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import HeavyTailedDensity, with_location_and_scale


def _cauchy(draws: Draws) -> Array:
    xp, word = draws.xp, draws.words(0)
    angle = draws.open_unit(word) / 2
    return draws.with_random_sign(xp.sin(math.pi * (0.5 - angle)) / xp.sin(math.pi * angle), word)


STANDARD_CAUCHY = Sampler("standard_cauchy", {}, _cauchy)


@public
def standard_cauchy(key: Key, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Cauchy distribution.

    The density is ``1 / (pi (1 + x**2))`` on the real line.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.standard_cauchy(ar.key(0), size=3).round(3)
        array([  -0.773,    1.003, -133.074])
    """
    return draw(STANDARD_CAUCHY, key, size, options)


_MOVED = with_location_and_scale(STANDARD_CAUCHY)


class CauchyDensity(HeavyTailedDensity):
    name = "cauchy"
    kernels = MappingProxyType({"logpdf": "special/cauchy_logpdf"})

    def standard_log_density(self) -> Array:
        xp, z = self.xp, self.z
        is_far = xp.abs(z) > 1e15
        log_spread = branch(xp, is_far, lambda: 2 * self.log_distance(), lambda: xp.log1p(z * z))
        return -math.log(math.pi) - log_spread

    def scores(self) -> Scores:
        xp, z, (loc, scale) = self.xp, self.z, self.parameters
        is_far = xp.abs(z) > 1
        u = xp.where(is_far, scale / (self.x - loc), z)
        in_loc = 2 / (1 + u * u) * xp.where(is_far, 1 / (self.x - loc), z / scale)
        in_scale = (u - 1) * (u + 1) / (1 + u * u) / scale
        return {
            "x": lambda: -in_loc,
            "loc": lambda: in_loc,
            "scale": lambda: xp.where(is_far, -in_scale, in_scale),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, z = self.xp, self.z if upper else -self.z

        def log_far() -> Array:
            return -self.log_distance() - math.log(math.pi)

        def beyond(z: Array) -> Array:
            near = xp.atan2(xp.ones_like(z), z) / math.pi
            return branch(xp, z == math.inf, lambda: xp.exp(log_far()), lambda: near)

        if not log:
            return beyond(z)
        lesser = beyond(xp.abs(z))
        near = xp.where(z < 0, xp.log1p(-lesser), xp.log(lesser))
        return branch(xp, z > 1e15, log_far, lambda: near)

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, sign = self.xp, -1 if upper else 1
        lesser = xp.minimum(q, 1 - q)
        far = xp.copysign(1 / xp.tan(math.pi * lesser), q - 0.5)
        z = xp.where(lesser < 0.25, far, xp.tan(math.pi * (q - 0.5)))
        is_subnormal = q < xp.finfo(q.dtype).smallest_normal

        def offset(scale: Array) -> Array:
            """At a subnormal level, z is -1 / (pi q), which may overflow."""
            return branch(
                xp,
                is_subnormal,
                lambda: -sign * xp.exp(log_ratio(xp, scale, q) - math.log(math.pi)),
                lambda: sign * scale * z,
            )

        return self.placed(offset)

    def mean(self) -> Array:
        return math.nan

    def variance(self) -> Array:
        return math.nan

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[1]) + math.log(4 * math.pi)

    def kl(self, other: Law) -> Array:
        """Chyzak and Nielsen (2019)."""
        xp, (loc, scale), (other_loc, other_scale) = self.xp, self.parameters, other.parameters
        unit = 2 * xp.sqrt(scale) * xp.sqrt(other_scale)
        shift, stretch = loc - other_loc, scale - other_scale
        square = (shift / unit) ** 2 + (stretch / unit) ** 2
        far = 2 * log_ratio(xp, xp.hypot(shift, stretch), unit)
        return xp.where(square < 1e30, xp.log1p(square), far)


class Cauchy(ContinuousDistribution):
    """The density ``1 / (pi scale (1 + z**2))``, with ``z = (x - loc) / scale``.

    Args:
        loc: The location, finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Cauchy().ppf([0.25, 0.75]).round(4)
        array([-1.,  1.])
    """

    _densities = (CauchyDensity,)

    def __init__(self, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(CauchyDensity, validate, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return draw_by_label(_MOVED.label, rng, size, *self._parameters, **options)
