"""The exponential distribution, by inversion."""

import math
from types import MappingProxyType
from typing import Any, Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, PartOptions, public, with_positional
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE, SCALE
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
from .._base.density import Curvatures, Density, Scores, SteepScores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import SCALE_SLOPE
from .._shared.rates import by_scale_or_rate, scale_of_rate


def _exponential(draws: Draws, scale: Array) -> Array:
    xp = draws.xp
    return xp.maximum(draws.exponentials(0) * scale, xp.nextafter(xp.zeros_like(scale), scale))


EXPONENTIAL = Sampler(
    "exponential", {"scale": SCALE}, _exponential, narrowing="nonzero", slopes=SCALE_SLOPE
)


@public
def standard_exponential(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    method: str = "zig",
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw from the exponential distribution with density ``exp(-x)`` for x > 0.

    Args:
        method: As in NumPy, "zig" or "inv". Both draw by inversion.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.standard_exponential(ar.key(0), size=3).round(3)
        array([0.543, 0.695, 5.343])
    """
    if method not in ("zig", "inv"):
        raise ValueError(f"method must be 'zig' or 'inv', got {method!r}")
    return draw(EXPONENTIAL, key, size, with_positional(options, dtype, out), 1.0)


@public
def exponential(
    key: Key, scale: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the exponential distribution with mean ``scale``.

    The density is ``exp(-x / scale) / scale`` for x > 0. Only a scale of 0 gives 0.

    Args:
        scale: The mean, non-negative.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.exponential(ar.key(0), 2.0, size=3).round(3)
        array([ 1.085,  1.391, 10.685])
    """
    return draw(EXPONENTIAL, key, size, options, scale)


class ExponentialDensity(Density):
    name = "exponential"
    is_fused = True
    intervals = MappingProxyType({"scale": POSITIVE})

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def _scale(self) -> tuple[Array, Array]:
        """As a numerator and a denominator."""
        (given,) = self.parameters
        one = self.xp.ones_like(given)
        return (one, given) if "rate" in self.intervals else (given, one)

    def log_density(self) -> Array:
        (scale,) = self.parameters
        return -self.x / scale - self.xp.log(scale)

    def scores(self) -> Scores:
        (scale,) = self.parameters
        return {"x": lambda: -1 / scale, "scale": lambda: (self.x / scale - 1) / scale}

    def curvatures(self) -> Curvatures:
        (scale,) = self.parameters
        return {
            ("x", "scale"): lambda: 1 / scale / scale,
            ("scale", "scale"): lambda: (1 - 2 * (self.x / scale)) / scale / scale,
        }

    def steep_scores(self) -> SteepScores:
        (scale,) = self.parameters
        return {
            "x": lambda: (self.xp.ones_like(scale), scale),
            "scale": lambda: (self.x / scale - 1, scale),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, (scale, rate) = self.xp, self._scale()
        log_t = xp.log(self.x) + log_ratio(xp, rate, scale) if log and not upper else None
        return tail_of_exponential(xp, self.x * rate / scale, upper, log, log_t)

    def hazard(self, upper: bool) -> Array:
        scale, rate = self._scale()
        return (
            rate / scale if upper else lower_hazard_ratio(self.xp, self.x * rate / scale) / self.x
        )

    def quantile(self, q: Array, upper: bool) -> Array:
        scale, rate = self._scale()
        return exponential_quantile(self.xp, q, upper) * scale / rate

    def velocities(self) -> Partials:
        relative = self.x / self.parameters[0]
        return {"scale": lambda: relative, "rate": lambda: -relative}

    def mean(self) -> Array:
        scale, rate = self._scale()
        return scale / rate

    standard_deviation = mean

    def variance(self) -> Array:
        return self.mean() ** 2

    def entropy(self) -> Array:
        return 1 + log_ratio(self.xp, *self._scale())

    def kl(self, other: Law) -> Array:
        assert isinstance(other, ExponentialDensity)
        (scale, rate), (other_scale, other_rate) = self._scale(), other._scale()
        return ratio_divergence(self.xp, scale * other_rate, rate * other_scale)


class ExponentialByRateDensity(ExponentialDensity):
    header = "exponential_by_rate"
    intervals = MappingProxyType({"rate": POSITIVE})

    def log_density(self) -> Array:
        (rate,) = self.parameters
        return self.xp.log(rate) - self.x * rate

    def scores(self) -> Scores:
        (rate,) = self.parameters
        return {"x": lambda: -rate, "rate": lambda: 1 / rate - self.x}

    def curvatures(self) -> Curvatures:
        (rate,) = self.parameters
        return {
            ("x", "rate"): lambda: -self.xp.ones_like(rate),
            ("rate", "rate"): lambda: -1 / rate / rate,
        }

    def steep_scores(self) -> SteepScores:
        (rate,) = self.parameters
        return {"rate": lambda: (1 - self.x * rate, rate)}


class Exponential(ContinuousDistribution):
    """The density ``exp(-x / scale) / scale`` for x >= 0.

    Args:
        scale: The mean, positive and finite. The default is 1.
        rate: ``1 / scale``, in its place. Gradients are in the one that was given.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.
        TypeError: Both ``scale`` and ``rate`` were given.

    Example:
        >>> ar.stats.Exponential(rate=2).logsf([1, 500])
        array([   -2., -1000.])
    """

    _densities = (ExponentialDensity, ExponentialByRateDensity)

    def __init__(self, scale: Array = None, *, rate: Array = None, validate: bool = True) -> None:
        density, given = by_scale_or_rate(scale, rate, *self._densities)
        super().__init__(density, validate, given)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        (given,) = self._parameters
        scale = scale_of_rate(given) if self._density is ExponentialByRateDensity else given
        return exponential(rng, scale, size, **options)
