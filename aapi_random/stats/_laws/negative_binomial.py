"""The negative binomial distribution: Poisson, with a rate drawn from a gamma distribution."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE, POSITIVE_PROBABILITY, Relation
from ..._formulas.formula import Partials
from ..._random.counts import fit_message, stays_below
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._beta import beta_velocity
from ...special._digamma import log_minus_digamma
from ...special._exact import binomial_residual
from ...special._incomplete_beta.point import Form
from ...special._saddle_point import Ratio, log_factorial_remainder, log_quotient
from ...special._series import stirling_error
from ...special._trigamma import trigamma_drop
from .._base.density import Curvatures, Scores, SteepScores, is_count, log_curvature
from .._base.univariate import CountDistribution
from .._shared.beta_counts import BetaCountDensity
from .gamma import gammas
from .poisson import POISSON_SUB_DRAWS, marked_poissons


def _negative_binomial(draws: Draws, n: Array, p: Array) -> Array:
    odds = draws.xp.minimum((1 - p) / p, draws.constant(draws.largest))
    return marked_poissons(draws, gammas(draws, POISSON_SUB_DRAWS, n, odds))


NEGATIVE_BINOMIAL = Sampler(
    "negative_binomial",
    {"n": POSITIVE, "p": POSITIVE_PROBABILITY},
    _negative_binomial,
    values="count",
    fits=lambda top: Relation(
        fit_message(top),
        {"n": max, "p": min},
        # Raising a tiny n keeps 1 / n finite, and can only make the test stricter.
        lambda xp, n, p: stays_below(xp, (n + 1e-9) * ((1 - p) / p), 1 / (n + 1e-9), top),
    ),
)


@public
def negative_binomial(
    key: Key, n: Array, p: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw the number of failures before ``n`` successes, each of probability ``p``.

    The probability of k = 0, 1, ... is ``Gamma(k + n) / (k! Gamma(n)) p**n (1 - p)**k``.

    Args:
        n: The successes, positive. It need not be whole.
        p: Above 0, and at most 1.

    Returns:
        Counts, as integers unless ``dtype`` says otherwise.

    Raises:
        ValueError: If a parameter is outside its range, or a draw might not fit the dtype.

    Example:
        >>> ar.negative_binomial(ar.key(1), 3.0, 0.6, 100_000).mean().round(1).item()
        2.0
    """
    return draw(NEGATIVE_BINOMIAL, key, size, options, n, p)


def log_binomial_remainder(xp: Namespace, n: Array, k: Array, log_growth: Array) -> Array:
    """What the deviances leave of the binomial coefficient, given ``log((n + k) / n)``."""
    errors = stirling_error(xp, n + k) - stirling_error(xp, n)
    return errors - log_growth / 2 - log_factorial_remainder(xp, k)


def digamma_remainder(xp: Namespace, n: Array, k: Array) -> Array:
    return xp.where(k == 0, 0.0, log_minus_digamma(xp, n) - log_minus_digamma(xp, n + k))


def _log_growth(xp: Namespace, n: Array, k: Array) -> Array:
    """``log((n + k) / n)``, even where the sum or the quotient overflows."""
    return xp.where(k < n, xp.log1p(k / n), log_quotient(xp, k, n) + xp.log1p(n / k))


def _mean_ratio(xp: Namespace, count: Array, others: Array, p: Array, residual: Array) -> Ratio:
    """The ratio of the mean ``(count + others) * p`` to the count, given count - mean."""
    far_log = xp.log(p) + _log_growth(xp, count, others)
    # Beside a subnormal count, the residual has been rounded away.
    excess = xp.where(others == 0, p - 1, -residual / count)
    return Ratio(xp, (1 + others / count) * p, excess, far_log)


class NegativeBinomialDensity(BetaCountDensity):
    name = "negative_binomial"
    is_fused = True
    form, is_mirrored = Form.PROBABILITY, False
    intervals = MappingProxyType({"n": POSITIVE, "p": POSITIVE_PROBABILITY})

    @cached_property
    def _residual(self) -> Array:
        """The successes, less the mean number in n + k trials."""
        n, p = self.parameters
        return binomial_residual(self.xp, n, self.x, p)

    def supported(self) -> Array:
        return is_count(self.xp, self.x) & ((self.parameters[1] < 1) | (self.x == 0))

    def log_density(self) -> Array:
        xp, k, (n, p), residual = self.xp, self.x, self.parameters, self._residual
        successes = _mean_ratio(xp, n, k, p, residual).deviance(n, residual)
        failures = _mean_ratio(xp, k, n, 1 - p, -residual).deviance(k, -residual)
        return log_binomial_remainder(xp, n, k, _log_growth(xp, n, k)) - (successes + failures)

    def scores(self) -> Scores:
        xp, k, (n, p), residual = self.xp, self.x, self.parameters, self._residual
        return {
            "n": lambda: _mean_ratio(xp, n, k, p, residual).log() + digamma_remainder(xp, n, k),
            "p": lambda: xp.where(k == 0, n / p, residual / (p * (1 - p))),
        }

    def curvatures(self) -> Curvatures:
        xp, k, (n, p) = self.xp, self.xp.floor(self.x), self.parameters
        return {
            ("n", "n"): lambda: -trigamma_drop(xp, n, k),
            ("n", "p"): lambda: 1 / p,
            ("p", "p"): lambda: log_curvature(xp, n, p) + log_curvature(xp, k, 1 - p),
        }

    def steep_scores(self) -> SteepScores:
        n, p = self.parameters
        return {"n": lambda: (self.xp.ones_like(n), n), "p": lambda: (self._residual, p * (1 - p))}

    def support(self) -> tuple[Array, Array]:
        p = self.parameters[1]
        return 0.0, self.xp.where(p < 1, math.inf, self.xp.zeros_like(p))

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        n, p = self.parameters
        return 1.0, (n + steps) / (steps + 1) * (1 - p)

    def as_beta(self) -> tuple[Array, Array, Array]:
        n, p = self.parameters
        return n, self.x + 1, p

    def logit_density_ratio(self) -> Array:
        n, p = self.parameters
        return (n + self.x) * (1 - p)

    def velocities(self) -> Partials:
        n, p = self.parameters
        return {
            "n": lambda: self.logit_density_ratio() / n * beta_velocity(*self.as_beta(), self.form),
            "p": lambda: -(n + self.x) / p,
        }

    def mean(self) -> Array:
        n, p = self.parameters
        return n * (1 - p) / p

    def dispersion(self) -> Array:
        return 1 / self.parameters[1]


class NegativeBinomial(CountDistribution):
    """The number of failures before ``n`` successes, each of probability ``p``.

    The probability of k = 0, 1, ... is ``Gamma(k + n) / (k! Gamma(n)) p**n (1 - p)**k``. There is
    no closed form for ``entropy`` or ``kl``.

    Args:
        n: The successes, positive. It need not be whole.
        p: Above 0, and at most 1.

    Raises:
        ValueError: If a parameter is outside its range.

    Example:
        >>> ar.stats.NegativeBinomial(3.0, 0.5).cdf([0, 1, 2]).tolist()
        [0.125, 0.3125, 0.5]
    """

    _densities = (NegativeBinomialDensity,)

    def __init__(self, n: Array, p: Array, *, validate: bool = True) -> None:
        super().__init__(NegativeBinomialDensity, validate, n, p)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        n, p = self._parameters
        return negative_binomial(rng, n, p, size, **options)
