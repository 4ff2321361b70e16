"""The power distribution, by inversion."""

from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE
from ..._formulas.control import patched
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    log_tail_elasticity,
    lower_hazard_ratio,
    ratio_divergence,
    tail_of_exponential,
    times_log,
)
from .._base.density import Density, Scores, power_derivative_at_zero
from .._base.law import Law
from .._base.univariate import ContinuousDistribution


class PowerDensity(Density):
    """``-a log(x)`` is a standard exponential."""

    name = "power"
    kernels = MappingProxyType({"logpdf": "special/power_logpdf"})
    intervals = MappingProxyType({"a": POSITIVE})

    def support(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def log_density(self) -> Array:
        xp, (a,) = self.xp, self.parameters
        return xp.log(a) + times_log(xp, a - 1, xp.log(self.x))

    def scores(self) -> Scores:
        xp, x, (a,) = self.xp, self.x, self.parameters
        return {
            "x": lambda: patched(xp, (a - 1) / x, (x == 0) & (a == 1), 0.0),
            "a": lambda: 1 / a + xp.log(x),
        }

    def boundary_derivative(self) -> Array:
        (a,) = self.parameters
        return power_derivative_at_zero(self.xp, self.x == 0, a - 1, a)

    def tail(self, upper: bool, log: bool) -> Array:
        xp, (a,), size = self.xp, self.parameters, -self.xp.log(self.x)
        log_t = xp.log(a) + xp.log(size) if log and upper else None
        return tail_of_exponential(xp, a * size, not upper, log, log_t)

    def hazard(self, upper: bool) -> Array:
        xp, (a,), size = self.xp, self.parameters, -self.xp.log(self.x)
        return (lower_hazard_ratio(xp, a * size) / size if upper else a) / self.x

    def log_tail_slopes(self, upper: bool) -> Partials:
        xp, (a,) = self.xp, self.parameters
        return {"a": lambda: log_tail_elasticity(xp, -a * xp.log(self.x), not upper) / a}

    def quantile(self, q: Array, upper: bool) -> Array:
        return self.xp.exp(-exponential_quantile(self.xp, q, not upper) / self.parameters[0])

    def velocities(self) -> Partials:
        return {"a": lambda: -times_log(self.xp, self.x, self.xp.log(self.x)) / self.parameters[0]}

    def mean(self) -> Array:
        (a,) = self.parameters
        return self.xp.where(a < 1, a / (a + 1), 1 - 1 / (a + 1))

    def variance(self) -> Array:
        (a,) = self.parameters
        return self.mean() / (a + 1) / (a + 2)

    def entropy(self) -> Array:
        (a,) = self.parameters
        return -ratio_divergence(self.xp, self.xp.ones_like(a), a)

    def kl(self, other: Law) -> Array:
        return ratio_divergence(self.xp, other.parameters[0], self.parameters[0])


def _power(draws: Draws, a: Array) -> Array:
    return draws.xp.exp(-draws.exponentials(0) / a)


POWER = Sampler("power", {"a": POSITIVE}, _power, velocities=PowerDensity.of_draws())


@public
def power(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the power distribution.

    The density is ``a x**(a - 1)`` for 0 < x < 1.

    Args:
        a: The shape, positive and finite.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.power(ar.key(0), 3.0, size=3).round(3)
        array([0.835, 0.793, 0.168])
    """
    return draw(POWER, key, size, options, a)


class Power(ContinuousDistribution):
    """The distribution with ``cdf(x) = x**a`` on [0, 1].

    Args:
        a: The shape, positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Power(2).cdf([0.1, 0.5]).round(4)
        array([0.01, 0.25])
    """

    _densities = (PowerDensity,)

    def __init__(self, a: Array, *, validate: bool = True) -> None:
        super().__init__(PowerDensity, validate, a)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        (a,) = self._parameters
        return power(rng, a, size, **options)
