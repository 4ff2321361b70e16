"""The geometric distribution: the whole part of an exponential draw."""

import math
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE_PROBABILITY
from ..._formulas.control import patched
from ..._formulas.formula import Partials
from ..._random.counts import whole_parts
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    ratio_divergence,
    tail_of_exponential,
    times_log,
)
from .._base.density import Density, Scores
from .._base.law import Law
from .._base.univariate import CountDistribution


def _geometric(draws: Draws, p: Array) -> Array:
    return whole_parts(draws, 1, 1 - draws.exponentials(0) / draws.xp.log1p(-p))


GEOMETRIC = Sampler("geometric", {"p": POSITIVE_PROBABILITY}, _geometric, values="count")


@public
def geometric(key: Key, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw the number of trials up to and including the first success.

    The probability of k = 1, 2, ... is ``p (1 - p)**(k - 1)``. A count that is too large for the
    dtype becomes its largest value.

    Args:
        p: The probability of a success, above 0 and at most 1.

    Returns:
        The counts, as integers.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.geometric(ar.key(0), 0.2, size=3)
        array([ 3,  4, 24])
    """
    return draw(GEOMETRIC, key, size, options, p)


class GeometricDensity(Density):
    name = "geometric"
    kernels = MappingProxyType({"logpdf": "special/geometric_logpdf"})
    intervals = MappingProxyType({"p": POSITIVE_PROBABILITY})
    is_discrete = True

    def support(self) -> tuple[Array, Array]:
        (p,) = self.parameters
        return 1.0, self.xp.where(p == 1, self.xp.ones_like(p), math.inf)

    def log_density(self) -> Array:
        xp, (p,) = self.xp, self.parameters
        return xp.log(p) + times_log(xp, self.x - 1, xp.log1p(-p))

    def scores(self) -> Scores:
        xp, (p,) = self.xp, self.parameters
        return {"p": lambda: 1 / p - patched(xp, (self.x - 1) / (1 - p), self.x == 1, 0.0)}

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        return 1.0, 1 - self.parameters[0]

    def tail(self, upper: bool, log: bool) -> Array:
        xp, k, (p,) = self.xp, self.x, self.parameters
        tail = tail_of_exponential(xp, -k * xp.log1p(-p), upper, log)
        if log:
            return tail
        # Where the true tail is a float, as for a fair coin, a quantile depends on its last bit.
        power, is_exact = (1 - p) ** k, 1 - (1 - p) == p
        if upper:
            return xp.where(is_exact | (k == 1), power, tail)
        return xp.where(k == 1, p, xp.where(is_exact & (power < 0.99), 1 - power, tail))

    def hazard(self, upper: bool) -> Array:
        (p,) = self.parameters
        return p / (1 - p) if upper else super().hazard(upper)

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        xp = self.xp
        return xp.ceil(exponential_quantile(xp, q, upper) / -xp.log1p(-self.parameters[0]))

    def velocities(self) -> Partials:
        return {"p": lambda: -self.x / self.parameters[0]}

    def mean(self) -> Array:
        return 1 / self.parameters[0]

    def variance(self) -> Array:
        (p,) = self.parameters
        return (1 - p) / p / p

    def standard_deviation(self) -> Array:
        (p,) = self.parameters
        return self.xp.sqrt(1 - p) / p

    def entropy(self) -> Array:
        xp, (p,) = self.xp, self.parameters
        return -times_log(xp, 1 - p, xp.log1p(-p)) / p - xp.log(p)

    def kl(self, other: Law) -> Array:
        xp, (p,), (other_p,) = self.xp, self.parameters, other.parameters
        failures = (1 - p) * ratio_divergence(xp, 1 - other_p, 1 - p, p - other_p)
        return ratio_divergence(xp, other_p, p) + xp.where(p == 1, 1 - other_p, failures) / p


class Geometric(CountDistribution):
    """The trials up to the first success: ``p (1 - p)**(k - 1)`` for k = 1, 2, ...

    Args:
        p: The probability of a success, above 0 and at most 1.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Geometric(0.5).sf([1, 3])
        array([0.5  , 0.125])
    """

    _densities = (GeometricDensity,)

    def __init__(self, p: Array, *, validate: bool = True) -> None:
        super().__init__(GeometricDensity, validate, p)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        (p,) = self._parameters
        return geometric(rng, p, size, **options)
