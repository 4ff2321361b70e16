"""The uniform distribution of floats."""

import math
from types import MappingProxyType
from typing import Any, Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.operation import Slope
from ..._engine.options import Options, PartOptions, public, with_positional
from ..._engine.plans import draw
from ..._engine.rules import FINITE, NOT_NAN, RangeError, Relation
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import log_ratio
from .._base.density import Curvatures, Density, Scores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution


def _random(draws: Draws) -> Array:
    return draws.half_open_unit(draws.words(0))


def _uniform(draws: Draws, low: Array, high: Array) -> Array:
    xp = draws.xp
    offset = (high - low) * _random(draws)
    x = low + offset
    # The sum is rounded down, so that each float of a narrow range is as likely as its gap is wide.
    below = xp.nextafter(x, draws.constant(-math.inf))
    return xp.maximum(xp.where((x - low > offset) | (x >= high), below, x), low)


RANDOM = Sampler("random", {}, _random, narrowing="down")


UNIFORM = Sampler(
    "uniform",
    {"low": NOT_NAN, "high": NOT_NAN},
    _uniform,
    relations=[
        Relation(
            "high - low must be finite",
            {"low": min, "high": max},
            lambda xp, low, high: xp.isfinite(high - low),
            RangeError,
        ),
        Relation(
            "high must not be below low",
            {"low": max, "high": min},
            lambda xp, low, high: low <= high,
        ),
    ],
    narrowing="down",
    slopes={"low": Slope(0.0, lambda z: 1 - z), "high": Slope(1.0, lambda z: z)},
)


@public
def random(
    key: Key,
    size: Size = None,
    dtype: Any = None,
    out: Array = None,
    **options: Unpack[PartOptions],
) -> Array:
    """Draw floats uniformly from [0, 1).

    They are multiples of 2**-53 in float64 and of 2**-24 in float32. Halves are rounded down.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: ``size`` is negative, or does not match ``out``.

    Example:
        >>> ar.random(ar.key(0), size=3).round(3)
        array([0.581, 0.499, 0.005])
    """
    return draw(RANDOM, key, size, with_positional(options, dtype, out))


@public
def uniform(
    key: Key, low: Array = 0.0, high: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw floats uniformly from [low, high), with density ``1 / (high - low)``.

    Values are rounded down, and never reach ``high`` unless it equals ``low``.

    Args:
        low: The least value, finite.
        high: The bound above, finite and at least ``low``.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.uniform(ar.key(0), -1, 1, size=3).round(3)
        array([ 0.162, -0.002, -0.99 ])
    """
    return draw(UNIFORM, key, size, options, low, high)


class UniformDensity(Density):
    name = "uniform"
    is_fused = True
    intervals = MappingProxyType({"low": FINITE, "high": FINITE})
    relations = (
        Relation(
            "high must be above low", {"low": max, "high": min}, lambda xp, low, high: low < high
        ),
    )

    def support(self) -> tuple[Array, Array]:
        return self.parameters[0], self.parameters[1]

    def _width(self) -> tuple[Array, Array]:
        """The width in a unit that keeps it finite, and that unit."""
        xp, (low, high) = self.xp, self.parameters
        unit = xp.where(high - low == math.inf, 4.0, xp.ones_like(low))
        return high / unit - low / unit, unit

    def log_density(self) -> Array:
        width, unit = self._width()
        return -self.xp.log(width) - self.xp.log(unit)

    def scores(self) -> Scores:
        width, unit = self._width()
        return {"low": lambda: 1 / width / unit, "high": lambda: -1 / width / unit}

    def curvatures(self) -> Curvatures:
        square = self.scores()["low"]() ** 2
        return {
            ("low", "low"): lambda: square,
            ("low", "high"): lambda: -square,
            ("high", "high"): lambda: square,
        }

    def _shares(self) -> tuple[Array, Array]:
        """The lower and the upper tail."""
        (low, high), (width, unit) = self.parameters, self._width()
        return (self.x / unit - low / unit) / width, (high / unit - self.x / unit) / width

    def tail(self, upper: bool, log: bool) -> Array:
        xp, shares, (width, unit) = self.xp, self._shares(), self._width()
        if not log:
            return shares[upper]
        distance = xp.abs(self.x / unit - self.parameters[upper] / unit)
        rest = shares[not upper]
        return xp.where(rest < 0.5, xp.log1p(-rest), log_ratio(xp, distance, width))

    def hazard(self, upper: bool) -> Array:
        return 1 / self.xp.abs(self.x - self.parameters[upper])

    def quantile(self, q: Array, upper: bool) -> Array:
        """From the end whose tail is the lesser."""
        xp, (low, high), (width, unit) = self.xp, self.parameters, self._width()
        distance = xp.minimum(q, 1 - q) * width * unit
        return xp.where((q < 0.5) != upper, low + distance, high - distance)

    def velocities(self) -> Partials:
        below, above = self._shares()
        return {"low": lambda: above, "high": lambda: below}

    def mean(self) -> Array:
        low, high = self.parameters
        return low / 2 + high / 2

    def variance(self) -> Array:
        width, unit = self._width()
        return width / 12 * width * unit * unit

    def standard_deviation(self) -> Array:
        width, unit = self._width()
        return width / math.sqrt(12) * unit

    def entropy(self) -> Array:
        return -self.log_density()

    def kl(self, other: Law) -> Array:
        xp, (low, high), (other_low, other_high) = self.xp, self.parameters, other.parameters
        width, unit = self._width()
        margin = ((low - other_low) + (other_high - high)) / unit
        far = self.log_density() - other.log_density()
        inside = xp.where(margin / width < math.inf, xp.log1p(margin / width), far)
        return xp.where((other_low <= low) & (high <= other_high), inside, math.inf)


class Uniform(ContinuousDistribution):
    """The density ``1 / (high - low)`` on [low, high].

    Args:
        low: The least point, finite.
        high: The greatest point, finite and above ``low``.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Uniform(1, 5).ppf([0, 0.25])
        array([1., 2.])
    """

    _densities = (UniformDensity,)

    def __init__(self, low: Array = 0.0, high: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(UniformDensity, validate, low, high)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        low, high = self._parameters
        return uniform(rng, low, high, size, **options)
