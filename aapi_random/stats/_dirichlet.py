"""The Dirichlet distribution."""

import math
from functools import cached_property
from types import MappingProxyType

from .._arrays import Array
from .._arrays.sums import folded_sum
from .._rules import POSITIVE, Relation
from ._density import Density, Slopes, rise_from_edge
from ._distribution import Distribution
from ._exact import product_less, row_sum
from ._saddle import pivot
from ._shares import Share, log_normaliser


class DirichletDensity(Density):
    """What belongs to a whole row keeps the last axis, with length 1."""

    name = "dirichlet"
    intervals = MappingProxyType({"alpha": POSITIVE})
    relations = (
        Relation(
            "alpha must be at most 2**-48 of the largest float, so that a row's sum is finite",
            {"alpha": max},
            lambda xp, alpha: xp.isfinite(alpha * 2.0**48),
        ),
    )
    whole_rows = True

    def _sum(self, values: Array) -> Array:
        return folded_sum(self.xp, values, [values.ndim - 1])

    @cached_property
    def _shares(self) -> Share:
        xp, x, (alpha,) = self.xp, self.x, self.parameters
        total, error = row_sum(xp, alpha)
        surplus = -product_less(xp, total, x, alpha) - error * x
        return Share(xp, x, alpha, total, (total - alpha) + error, surplus)

    @cached_property
    def _off_simplex(self) -> Array:
        total, error = row_sum(self.xp, self.x)
        return (total - 1) + error

    @cached_property
    def _parts(self) -> tuple[Array, Array]:
        """The log-density without the factors ``0**(alpha - 1)``, and the sum of their powers."""
        xp, x, shares = self.xp, self.x, self._shares
        factors = self._sum(shares.log_factor(xp.where(x == 0, 0.0, xp.log(x))))
        level = log_normaliser(xp, shares.total, x.shape[-1])
        power = self._sum(xp.where(x == 0, shares.shape - 1, 0.0))
        return factors + level + pivot(xp, shares.total) * self._off_simplex, power

    def supported(self) -> Array:
        xp = self.xp
        on_plane = xp.abs(self._off_simplex) <= self.tolerance
        return on_plane & xp.all(self.x >= 0, axis=-1, keepdims=True)

    def log_density(self) -> Array:
        regular, power = self._parts
        return self.xp.where(power == 0, regular, -power * math.inf)

    def slopes(self) -> Slopes:
        return {"x": self._shares.slope_in_x, "alpha": self._shares.slope_in_shape}

    def rise(self) -> Array:
        xp, (alpha,), (regular, power) = self.xp, self.parameters, self._parts
        at_edge = (self.x == 0) & (alpha > 1) & (power > 0)
        return rise_from_edge(xp, at_edge, power, (alpha - 1) * xp.exp(regular))


class Dirichlet(Distribution):
    """The density ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex, for alpha > 0.

    The last axis of x and of ``alpha`` holds the shares of one point, and the density drops it.
    A point's shares must sum to 1: within 1e-9 in float64, 1e-5 in float32, 2e-3 in float16 and
    2e-2 in bfloat16. The gradient in x treats each share as free.
    """

    def __init__(self, alpha: Array, *, validate: bool = True) -> None:
        super().__init__(DirichletDensity, validate, alpha)
