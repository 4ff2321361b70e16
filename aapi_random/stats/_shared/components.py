"""One component of a beta or Dirichlet density, as kernels/densities/common/components.h has it.

Such a density is a product of gamma densities, one for each component, over that of their sum. Any
common rate gives the same result, and the sum of the shapes puts each factor near its mode.
"""

from typing import NamedTuple

from ..._arrays import Array, Namespace
from ...special._digamma import digamma_parts, series_start
from ...special._saddle_point import Ratio, centre, log_gamma_density_at_centre, log_quotient


class Component(NamedTuple):
    """``others`` is ``total - shape``, and ``residual`` is ``shape - total * x``, unrounded."""

    xp: Namespace
    x: Array
    shape: Array
    total: Array
    others: Array
    residual: Array

    def log_factor(self, log_x: Array) -> Array:
        """The component's gamma log-density, less the logarithm of the rate."""
        xp, shape = self.xp, self.shape
        rate, point = centre(xp, self.total), centre(xp, shape)
        deviation = xp.where(shape < 1, rate * self.x - 1, -self.residual)
        ratio = Ratio(xp, rate / point * self.x, deviation / point, log_x + xp.log(rate / point))
        return ratio.log_kernel(shape, deviation) + log_gamma_density_at_centre(xp, shape)

    def score_in_shape(self) -> Array:
        """``log(x) + digamma(total) - digamma(shape)``."""
        xp, shape = self.xp, self.shape
        base, rest = digamma_parts(xp, shape)
        total_base, total_rest = digamma_parts(xp, self.total)
        value = total_base / base * self.x
        excess = xp.where(shape < series_start(xp, shape), value - 1, -self.residual / shape)
        far_log = xp.log(self.x) + log_quotient(xp, total_base, base)
        constant = (total_rest - rest) + self.others / self.total / shape
        return Ratio(xp, value, excess, far_log).log() + constant

    def steep_score_in_shape(self) -> tuple[Array, Array]:
        """Of a shape so small that its inverse overflows."""
        return self.others / self.total, self.xp.where(self.x == 0, 0.0, self.shape)

    def score_in_x(self) -> Array:
        return self.xp.where(self.shape == 1, 0.0, (self.shape - 1) / self.xp.abs(self.x))


def log_normaliser(xp: Namespace, total: Array, count: int) -> Array:
    """What the factors of ``count`` components leave out."""
    return (count - 1) * xp.log(centre(xp, total)) - log_gamma_density_at_centre(xp, total)
