"""The Pareto II or Lomax distribution, by inversion."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    log1p_ratio,
    log_ratio,
    lower_hazard_ratio,
    scaled,
    tail_of_exponential,
)
from .._base.density import Density, Scores
from .._base.distribution import draw_by_label
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import with_location_and_scale


class ParetoDensity(Density):
    """``a log1p(x / scale)`` is a standard exponential."""

    name = "pareto"
    kernels = MappingProxyType({"logpdf": "special/pareto_logpdf"})
    intervals = MappingProxyType({"a": POSITIVE, "scale": POSITIVE})

    @cached_property
    def _log_base(self) -> Array:
        return log1p_ratio(self.xp, self.x, self.parameters[1])

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        a, scale = self.parameters
        return log_ratio(self.xp, a, scale) - (a + 1) * self._log_base

    def scores(self) -> Scores:
        x, (a, scale) = self.x, self.parameters
        return {
            "x": lambda: -(a + 1) / (x + scale),
            "a": lambda: 1 / a - self._log_base,
            "scale": lambda: (a * (x / (x + scale)) - scale / (x + scale)) / scale,
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        underflows = self._log_base < xp.finfo(a.dtype).smallest_normal

        def log_t() -> Array:
            return xp.log(a) + xp.where(
                underflows, log_ratio(xp, self.x, scale), xp.log(self._log_base)
            )

        t = branch(xp, underflows, lambda: xp.exp(log_t()), lambda: a * self._log_base)
        return tail_of_exponential(xp, t, upper, log, log_t() if log and not upper else None)

    def _slope_in_log_x(self, upper: bool) -> Array:
        xp, (a, scale), base = self.xp, self.parameters, self._log_base
        share = self.x / (self.x + scale)
        if upper:
            return -a * share
        return lower_hazard_ratio(xp, a * base) * patched(xp, share / base, base < 1e-20, 1.0)

    def hazard(self, upper: bool) -> Array:
        a, scale = self.parameters
        return a / (self.x + scale) if upper else self._slope_in_log_x(upper) / self.x

    def log_tail_slopes(self, upper: bool) -> Partials:
        xp, (a, scale), base = self.xp, self.parameters, self._log_base
        return {
            "a": lambda: -base if upper else lower_hazard_ratio(xp, a * base) / a,
            "scale": lambda: -self._slope_in_log_x(upper) / scale,
        }

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        t = exponential_quantile(xp, q, upper)
        return scaled(
            xp, scale, xp.expm1(t / a), lambda: xp.where(t > a, t / a, log_ratio(xp, t, a))
        )

    def velocities(self) -> Partials:
        x, (a, scale) = self.x, self.parameters
        return {"a": lambda: -(x + scale) * (self._log_base / a), "scale": lambda: x / scale}

    def mean(self) -> Array:
        a, scale = self.parameters
        return self.xp.where(a > 1, scale / (a - 1), math.inf)

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        return xp.where(a > 2, scale / (a - 1) * xp.sqrt(a / (a - 2)), math.inf)

    def entropy(self) -> Array:
        a, scale = self.parameters
        return 1 + 1 / a + log_ratio(self.xp, scale, a)


def _pareto(draws: Draws, a: Array) -> Array:
    return draws.xp.expm1(draws.exponentials(0) / a)


PARETO = Sampler("pareto", {"a": POSITIVE}, _pareto, velocities=ParetoDensity.of_draws(scale=1.0))
_SCALED = with_location_and_scale(PARETO, ParetoDensity.of_draws())


@public
def pareto(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Pareto II or Lomax distribution.

    The density is ``a / (1 + x)**(a + 1)`` for x > 0.

    Args:
        a: The shape, positive and finite.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.pareto(ar.key(0), 3.0, size=3).round(3)
        array([0.198, 0.261, 4.935])
    """
    return draw(PARETO, key, size, options, a)


class Pareto(ContinuousDistribution):
    """NumPy's Pareto II or Lomax distribution: ``sf(x) = (1 + x / scale)**-a`` for x >= 0.

    Args:
        a: The shape, positive and finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Pareto(2).sf([1, 9]).round(4)
        array([0.25, 0.01])
    """

    _densities = (ParetoDensity,)

    def __init__(self, a: Array, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(ParetoDensity, validate, a, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        a, scale = self._parameters
        return draw_by_label(_SCALED.label, rng, size, a, 0.0, scale, **options)
