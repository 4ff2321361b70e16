"""The beta distribution."""

from functools import cached_property
from types import MappingProxyType

from .._arrays import Array
from .._rules import POSITIVE, Relation
from ._density import Density, Slopes, rise_from_edge
from ._distribution import Distribution
from ._exact import share_surplus
from ._shares import Share, log_normaliser


class BetaDensity(Density):
    name = "beta"
    intervals = MappingProxyType({"a": POSITIVE, "b": POSITIVE})
    relations = (
        Relation("a + b must be finite", {"a": max, "b": max}, lambda xp, a, b: xp.isfinite(a + b)),
    )

    @cached_property
    def _shares(self) -> tuple[Share, Share]:
        xp, x, (a, b) = self.xp, self.x, self.parameters
        surplus = share_surplus(xp, a, b, x)
        return Share(xp, x, a, a + b, b, surplus), Share(xp, 1 - x, b, a + b, a, -surplus)

    def supported(self) -> Array:
        return (self.x >= 0) & (self.x <= 1)

    def log_density(self) -> Array:
        xp, (first, second) = self.xp, self._shares
        factors = first.log_factor(xp.log(first.x)) + second.log_factor(xp.log(second.x))
        return factors + log_normaliser(xp, first.total, 2)

    def slopes(self) -> Slopes:
        xp, x, (a, b), (first, second) = self.xp, self.x, self.parameters, self._shares

        def in_x() -> Array:
            plain = first.slope_in_x() - second.slope_in_x()
            near_mode = (first.surplus + (2 * x - 1)) / xp.abs(x * (1 - x))
            return xp.where((a < 2) | (b < 2), plain, near_mode)

        return {"x": in_x, "a": first.slope_in_shape, "b": second.slope_in_shape}

    def rise(self) -> Array:
        xp, x, (a, b) = self.xp, self.x, self.parameters
        from_zero = rise_from_edge(xp, x == 0, a - 1, b * (b + 1))
        return from_zero - rise_from_edge(xp, x == 1, b - 1, a * (a + 1))


class Beta(Distribution):
    """The density ``x**(a - 1) (1 - x)**(b - 1) / B(a, b)`` on [0, 1], for a, b > 0."""

    def __init__(self, a: Array, b: Array, *, validate: bool = True) -> None:
        super().__init__(BetaDensity, validate, a, b)
