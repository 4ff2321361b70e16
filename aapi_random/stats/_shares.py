"""One share of a beta or Dirichlet density, as kernels/shares.h has it.

Such a density is a product of gamma densities, one for each share, over that of their sum. Any
common rate gives the same result, and the sum of the shapes puts each factor near its mode.
"""

from typing import NamedTuple

from .._arrays import Array, Namespace
from ._digamma import digamma_parts, series_start
from ._saddle import Ratio, log_gamma_density_at_pivot, log_quotient, pivot


class Share(NamedTuple):
    """``others`` is ``total - shape``, and ``surplus`` is ``shape - total * x``, both unrounded."""

    xp: Namespace
    x: Array
    shape: Array
    total: Array
    others: Array
    surplus: Array

    def log_factor(self, log_x: Array) -> Array:
        """The share's gamma log-density, less the logarithm of the rate."""
        xp, shape = self.xp, self.shape
        rate, point = pivot(xp, self.total), pivot(xp, shape)
        overshoot = xp.where(shape < 1, rate * self.x - 1, -self.surplus)
        ratio = Ratio(xp, rate / point * self.x, overshoot / point, log_x + xp.log(rate / point))
        return ratio.power(shape, overshoot) + log_gamma_density_at_pivot(xp, shape)

    def slope_in_shape(self) -> Array:
        """``log(x) + digamma(total) - digamma(shape)``."""
        xp, shape = self.xp, self.shape
        base, rest = digamma_parts(xp, shape)
        total_base, total_rest = digamma_parts(xp, self.total)
        value = total_base / base * self.x
        excess = xp.where(shape < series_start(xp, shape), value - 1, -self.surplus / shape)
        far_log = xp.log(self.x) + log_quotient(xp, total_base, base)
        level = (total_rest - rest) + self.others / self.total / shape
        return Ratio(xp, value, excess, far_log).log() + level

    def slope_in_x(self) -> Array:
        return self.xp.where(self.shape == 1, 0.0, (self.shape - 1) / self.xp.abs(self.x))


def log_normaliser(xp: Namespace, total: Array, count: int) -> Array:
    """What the factors of ``count`` shares leave out."""
    return (count - 1) * xp.log(pivot(xp, total)) - log_gamma_density_at_pivot(xp, total)
