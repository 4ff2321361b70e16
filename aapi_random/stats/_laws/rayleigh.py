"""The Rayleigh distribution, by inversion."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

import numpy as np

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE, SCALE
from ..._formulas.control import branch
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    log_ratio,
    lower_hazard_ratio,
    ratio_divergence,
    tail_of_exponential,
)
from .._base.density import Density, Scores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import SCALE_SLOPE


def _rayleigh(draws: Draws, scale: Array) -> Array:
    return draws.xp.sqrt(2 * draws.exponentials(0)) * scale


RAYLEIGH = Sampler("rayleigh", {"scale": SCALE}, _rayleigh, slopes=SCALE_SLOPE)


@public
def rayleigh(key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Rayleigh distribution.

    The density is ``x / scale**2 exp(-(x / scale)**2 / 2)`` for x > 0.

    Args:
        scale: The mode, non-negative.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.rayleigh(ar.key(0), size=3).round(3)
        array([1.042, 1.179, 3.269])
    """
    return draw(RAYLEIGH, key, size, options, scale)


class RayleighDensity(Density):
    """``(x / scale)**2 / 2`` is a standard exponential."""

    name = "rayleigh"
    kernels = MappingProxyType({"logpdf": "special/rayleigh_logpdf"})
    intervals = MappingProxyType({"scale": POSITIVE})

    @cached_property
    def _t(self) -> Array:
        z = self.x / self.parameters[0]
        return z / 2 * z

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        xp, (scale,) = self.xp, self.parameters
        return log_ratio(xp, self.x, scale) - xp.log(scale) - self._t

    def scores(self) -> Scores:
        x, (scale,) = self.x, self.parameters

        def in_x() -> Array:
            """For a subnormal scale, both terms may overflow."""
            plain = 1 / x - x / scale / scale
            return branch(
                self.xp, self.xp.isnan(plain), lambda: (1 - 2 * self._t) / x, lambda: plain
            )

        return {"x": in_x, "scale": lambda: 2 * (self._t - 1) / scale}

    def boundary_derivative(self) -> Array:
        (scale,) = self.parameters
        return self.xp.where(self.x == 0, 1 / scale / scale, 0.0)

    def tail(self, upper: bool, log: bool) -> Array:
        xp, (scale,) = self.xp, self.parameters
        log_t = 2 * log_ratio(xp, self.x, scale) - math.log(2) if log and not upper else None
        return tail_of_exponential(xp, self._t, upper, log, log_t)

    def hazard(self, upper: bool) -> Array:
        x, (scale,) = self.x, self.parameters
        return x / scale / scale if upper else 2 * lower_hazard_ratio(self.xp, self._t) / x

    def quantile(self, q: Array, upper: bool) -> Array:
        return self.parameters[0] * self.xp.sqrt(2 * exponential_quantile(self.xp, q, upper))

    def velocities(self) -> Partials:
        return {"scale": lambda: self.x / self.parameters[0]}

    def mean(self) -> Array:
        return math.sqrt(math.pi / 2) * self.parameters[0]

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        return math.sqrt(2 - math.pi / 2) * self.parameters[0]

    def entropy(self) -> Array:
        return self.xp.log(self.parameters[0]) + (1 + (np.euler_gamma - math.log(2)) / 2)

    def kl(self, other: Law) -> Array:
        (scale,), (other_scale,) = self.parameters, other.parameters
        excess = (scale - other_scale) / other_scale
        return 2 * ratio_divergence(self.xp, scale, other_scale) + excess * excess


class Rayleigh(ContinuousDistribution):
    """The distribution with ``sf(x) = exp(-(x / scale)**2 / 2)`` for x >= 0.

    Args:
        scale: The mode, positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Rayleigh(2).logsf([2, 40])
        array([  -0.5, -200. ])
    """

    _densities = (RayleighDensity,)

    def __init__(self, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(RayleighDensity, validate, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        (scale,) = self._parameters
        return rayleigh(rng, scale, size, **options)
