"""One component of a beta or Dirichlet density.

Such a density is a product of gamma densities, one for each component, over that of their sum. Any
common rate gives the same result, and the sum of the shapes puts each factor near its mode.
"""

from typing import NamedTuple

from ..._arrays import Array, Namespace
from ...special._saddle_point import Ratio, centre, digamma_at_centre, log_gamma_density_at_centre


class Component(NamedTuple):
    """``others`` is ``total - shape``, and ``residual`` is ``shape - total * x``, unrounded."""

    xp: Namespace
    x: Array
    shape: Array
    total: Array
    others: Array
    residual: Array

    def _ratio(self, log_x: Array) -> tuple[Ratio, Array]:
        """The ratio of ``rate * x`` to the shape's centre, and their difference."""
        xp, rate, point = self.xp, centre(self.xp, self.total), centre(self.xp, self.shape)
        deviation = xp.where(self.shape < 1, rate * self.x - 1, -self.residual)
        far_log = log_x + xp.log(rate / point)
        return Ratio(xp, rate / point * self.x, deviation / point, far_log), deviation

    def log_kernel(self, log_x: Array) -> Array:
        """The component's gamma log-density, less its value at the shape's centre."""
        ratio, deviation = self._ratio(log_x)
        return ratio.log_kernel(self.shape, deviation)

    def score_in_shape(self) -> Array:
        """``log(x) + digamma(total) - digamma(shape)``."""
        xp, shape = self.xp, self.shape
        digammas = digamma_at_centre(xp, self.total) - digamma_at_centre(xp, shape)
        logarithm = self._ratio(xp.log(self.x))[0].log(shape)
        return logarithm + (digammas + self.others / self.total / shape)

    def steep_score_in_shape(self) -> tuple[Array, Array]:
        """The same score as a fraction, for a shape so small that its inverse overflows."""
        return self.others / self.total, self.xp.where(self.x == 0, 0.0, self.shape)

    def score_in_x(self) -> Array:
        return self.xp.where(self.shape == 1, 0.0, (self.shape - 1) / self.xp.abs(self.x))


def log_normaliser(xp: Namespace, total: Array, count: int) -> Array:
    """What the factors of ``count`` components leave out."""
    return (count - 1) * xp.log(centre(xp, total)) - log_gamma_density_at_centre(xp, total)
