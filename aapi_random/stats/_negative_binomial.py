"""The negative binomial distribution, by its successes and by its mean."""

from functools import cached_property
from types import MappingProxyType

from .._arrays import Array, Namespace
from .._rules import NON_NEGATIVE, POSITIVE, POSITIVE_PROBABILITY
from .._special import stirling_error
from ._density import Density, Slopes, is_count
from ._digamma import digamma_gap, gap_slope, series_start
from ._distribution import CountDistribution
from ._exact import share_surplus
from ._saddle import Ratio, factorial_excess, log_quotient, share_ratio


def _log_ways(xp: Namespace, n: Array, k: Array, log_growth: Array) -> Array:
    """What the deviances leave of the binomial coefficient, given ``log((n + k) / n)``."""
    errors = stirling_error(xp, n + k) - stirling_error(xp, n)
    return errors - log_growth / 2 - factorial_excess(xp, k)


def _gap_difference(xp: Namespace, n: Array, k: Array) -> Array:
    return xp.where(k == 0, 0.0, digamma_gap(xp, n) - digamma_gap(xp, n + k))


class NegativeBinomialDensity(Density):
    name = "negative_binomial"
    intervals = MappingProxyType({"n": POSITIVE, "p": POSITIVE_PROBABILITY})

    @cached_property
    def _surplus(self) -> Array:
        """The successes, less the mean number in n + k trials."""
        n, p = self.parameters
        return share_surplus(self.xp, n, self.x, p)

    def supported(self) -> Array:
        return is_count(self.xp, self.x) & ((self.parameters[1] < 1) | (self.x == 0))

    def log_density(self) -> Array:
        xp, k, (n, p), surplus = self.xp, self.x, self.parameters, self._surplus
        successes = share_ratio(xp, n, n + k, p, surplus).deviance(n, surplus)
        failures = share_ratio(xp, k, n + k, 1 - p, -surplus).deviance(k, -surplus)
        return _log_ways(xp, n, k, log_quotient(xp, n + k, n)) - (successes + failures)

    def slopes(self) -> Slopes:
        xp, k, (n, p), surplus = self.xp, self.x, self.parameters, self._surplus
        return {
            "n": lambda: share_ratio(xp, n, n + k, p, surplus).log() + _gap_difference(xp, n, k),
            "p": lambda: xp.where(k == 0, n / p, surplus / (p * (1 - p))),
        }


class GeneralizedNegativeBinomialDensity(Density):
    """The same terms with n = 1 / alpha, in forms that stay finite as alpha goes to 0."""

    name = "generalized_negative_binomial"
    intervals = MappingProxyType({"mu": NON_NEGATIVE, "alpha": NON_NEGATIVE})

    @cached_property
    def _line(self) -> tuple[Array, Array, Array]:
        """``1 + alpha * t`` at t = 0, mu and k, over ``max(alpha, 1)`` to keep them finite."""
        xp, (mu, alpha) = self.xp, self.parameters
        start, rate = xp.where(alpha > 1, 1 / alpha, 1.0), xp.where(alpha > 1, 1.0, alpha)
        return start, start + rate * mu, start + rate * self.x

    @cached_property
    def _surplus(self) -> Array:
        """The failures, less the mean number in n + k trials."""
        start, at_mu, _ = self._line
        return (self.x - self.parameters[0]) * (start / at_mu)

    def _successes(self) -> tuple[Ratio, Array]:
        """The successes' ratio and deviance."""
        xp, (mu, alpha), (_, at_mu, at_k) = self.xp, self.parameters, self._line
        excess = xp.where(alpha > 1, 1.0, alpha) * (self.x - mu) / at_mu
        ratio = Ratio(xp, at_k / at_mu, excess, xp.log(at_k) - xp.log(at_mu))
        n = xp.where(xp.isfinite(1 / alpha), 1 / alpha, 0.0)
        return ratio, ratio.deviance(n, -self._surplus)

    def supported(self) -> Array:
        return is_count(self.xp, self.x) & ((self.parameters[0] > 0) | (self.x == 0))

    def log_density(self) -> Array:
        xp, k, (mu, alpha), surplus = self.xp, self.x, self.parameters, self._surplus
        growth, successes = self._successes()
        start, at_mu, at_k = self._line
        far_log = xp.log(mu) - xp.log(k) + growth.far_log
        ratio = Ratio(xp, (mu / at_mu) * (at_k / k), -surplus / k, far_log)
        failures = ratio.deviance(k, surplus)
        ways = _log_ways(xp, 1 / xp.abs(alpha), k, log_quotient(xp, at_k, start))
        return ways - (successes + failures)

    def slopes(self) -> Slopes:
        xp, k, (mu, alpha), surplus = self.xp, self.x, self.parameters, self._surplus
        start, at_mu, at_k = self._line

        def in_alpha() -> Array:
            n, (growth, deviance) = 1 / xp.abs(alpha), self._successes()
            is_flat = xp.abs(growth.excess) < float(xp.finfo(k.dtype).eps)
            bend = xp.where(is_flat, surplus * surplus / 2, n * deviance)
            series = k / at_k * gap_slope(alpha, alpha / at_k)
            direct = n * (n * _gap_difference(xp, n, k))
            return bend - xp.where(n < series_start(xp, n), direct, series)

        return {"mu": lambda: xp.where(k == 0, -start / at_mu, surplus / mu), "alpha": in_alpha}


class NegativeBinomial(CountDistribution):
    """The probability of k = 0, 1, ... failures before ``n`` successes of probability ``p``.

    It is ``Gamma(k + n) / (k! Gamma(n)) p**n (1 - p)**k``, for a real n > 0 and 0 < p <= 1.
    """

    def __init__(self, n: Array, p: Array, *, validate: bool = True) -> None:
        super().__init__(NegativeBinomialDensity, validate, n, p)


class GeneralizedNegativeBinomial(CountDistribution):
    """Counts k = 0, 1, ... with mean ``mu >= 0`` and variance ``mu + alpha * mu**2``.

    This is the negative binomial with ``n = 1 / alpha`` and ``p = 1 / (1 + alpha * mu)``, and at
    ``alpha = 0`` the Poisson distribution.
    """

    def __init__(self, mu: Array, alpha: Array, *, validate: bool = True) -> None:
        super().__init__(GeneralizedNegativeBinomialDensity, validate, mu, alpha)
