"""The binomial distribution."""

from types import MappingProxyType

from .._arrays import Array
from .._rules import NON_NEGATIVE, PROBABILITY
from ._density import Density, Slopes, is_count
from ._distribution import CountDistribution
from ._exact import product_less
from ._saddle import factorial_excess, share_ratio


class BinomialDensity(Density):
    name = "binomial"
    intervals = MappingProxyType({"n": NON_NEGATIVE, "p": PROBABILITY})
    whole = ("n",)

    def supported(self) -> Array:
        k, (n, p) = self.x, self.parameters
        return is_count(self.xp, k) & (k <= n) & ((p > 0) | (k == 0)) & ((p < 1) | (k == n))

    def log_density(self) -> Array:
        xp, k, (n, p) = self.xp, self.x, self.parameters
        surplus = -product_less(xp, n, p, k)
        successes = share_ratio(xp, k, n, p, surplus).deviance(k, surplus)
        failures = share_ratio(xp, n - k, n, 1 - p, -surplus).deviance(n - k, -surplus)
        ways = (factorial_excess(xp, n) - factorial_excess(xp, n - k)) - factorial_excess(xp, k)
        return ways - (successes + failures)

    def slopes(self) -> Slopes:
        xp, k, (n, p) = self.xp, self.x, self.parameters

        def in_p() -> Array:
            inner = -product_less(xp, n, p, k) / (p * (1 - p))
            at_end = xp.where(k == 0, -n / (1 - p), n / p)
            return xp.where(n == 0, 0.0, xp.where((k == 0) | (k == n), at_end, inner))

        return {"p": in_p}


class Binomial(CountDistribution):
    """The probability ``C(n, k) p**k (1 - p)**(n - k)`` of k = 0, ..., n.

    ``n`` is a whole number, and so has no gradient.
    """

    def __init__(self, n: Array, p: Array, *, validate: bool = True) -> None:
        super().__init__(BinomialDensity, validate, n, p)
