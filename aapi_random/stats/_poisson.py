"""The Poisson distribution."""

from types import MappingProxyType

from .._arrays import Array
from .._rules import NON_NEGATIVE
from ._density import Density, Slopes, is_count
from ._distribution import CountDistribution
from ._saddle import Ratio, factorial_excess


class PoissonDensity(Density):
    name = "poisson"
    intervals = MappingProxyType({"lam": NON_NEGATIVE})

    def supported(self) -> Array:
        return is_count(self.xp, self.x) & ((self.parameters[0] > 0) | (self.x == 0))

    def log_density(self) -> Array:
        xp, k, (lam,) = self.xp, self.x, self.parameters
        ratio = Ratio(xp, lam / k, (lam - k) / k, xp.log(lam) - xp.log(k))
        return -ratio.deviance(k, k - lam) - factorial_excess(xp, k)

    def slopes(self) -> Slopes:
        k, (lam,) = self.x, self.parameters
        return {"lam": lambda: self.xp.where(k == 0, -1.0, (k - lam) / lam)}


class Poisson(CountDistribution):
    """The probability ``lam**k exp(-lam) / k!`` of k = 0, 1, ..., for lam >= 0."""

    def __init__(self, lam: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(PoissonDensity, validate, lam)
