"""The negative binomial distribution: Poisson, with a rate drawn from a gamma distribution."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE, POSITIVE_PROBABILITY, Relation
from ..._formulas import Partials, binomial_residual, patched
from ..._random.counts import fit_message, stays_below
from ...special._beta import beta_velocity
from ...special._incomplete_beta.point import Form
from ...special._polygamma import log_minus_digamma
from ...special._saddle_point import Ratio, log_factorial_remainder, rough_or_exact
from ...special._stirling import STIRLING_ERROR
from .._base.hooks import Fractions
from .._shared.beta_counts import BetaCount
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, last_count_below, shape_formulas, unless_certain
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

    Example:
        >>> ar.negative_binomial(ar.key(1), 3.0, 0.6, 100_000).mean().round(1).item()
        2.0
    """
    return draw(NEGATIVE_BINOMIAL, key, size, options, n, p)


def log_binomial_remainder(xp: Namespace, n: Array, k: Array, log_growth: Array) -> Array:
    """What the deviances leave of the binomial coefficient, given ``log((n + k) / n)``."""
    errors = STIRLING_ERROR(n + k) - STIRLING_ERROR(n)
    return errors - log_growth / 2 - log_factorial_remainder(xp, k)


def digamma_remainder(xp: Namespace, n: Array, k: Array) -> Array:
    return patched(xp, log_minus_digamma(xp, n) - log_minus_digamma(xp, n + k), k == 0, 0.0)


def _log_growth(xp: Namespace, n: Array, k: Array) -> Array:
    """``log((n + k) / n)``, even where the sum or the quotient overflows."""
    return patched(xp, xp.log(1 + k / n), k / n == math.inf, xp.log(k) - xp.log(n))


def _mean_ratio(xp: Namespace, count: Array, others: Array, p: Array, residual: Array) -> Ratio:
    """The ratio of the mean ``(count + others) * p`` to the count, given count - mean."""
    far_log = xp.log(p) + _log_growth(xp, count, others)
    # Beside a subnormal count, the residual has been rounded away.
    excess = xp.where(others == 0, p - 1, -residual / count)
    return Ratio(xp, (1 + others / count) * p, excess, far_log)


def _shape_moments(xp: Namespace, n: Array, p: Array) -> ShapeMoments:
    return unless_certain(
        xp, 1 - p, (2 - p) / xp.sqrt(n) / xp.sqrt(1 - p), (6 + p * p / (1 - p)) / n
    )


class NegativeBinomial(BetaCount):
    """The number of failures before ``n`` successes, each of probability ``p``.

    The probability of k = 0, 1, ... is ``Gamma(k + n) / (k! Gamma(n)) p**n (1 - p)**k``. There is
    no closed form for ``entropy`` or ``kl``.

    Args:
        n: The successes, positive. It need not be whole.
        p: Above 0, and at most 1.

    Example:
        >>> ar.stats.NegativeBinomial(3.0, 0.5).cdf([0, 1, 2]).tolist()
        [0.125, 0.3125, 0.5]
    """

    _name = "negative_binomial"
    domains = {"n": POSITIVE, "p": POSITIVE_PROBABILITY}
    _has_request = True
    _compiled = ("logpdf", "logpdf_vjp")
    _float32 = ("logpdf",)
    _sampler = NEGATIVE_BINOMIAL
    _form, _is_mirrored = Form.PROBABILITY, False

    @staticmethod
    def support_formula(xp: Namespace, n: Array, p: Array) -> tuple[Array, Array]:
        return 0.0, xp.where(p < 1, math.inf, xp.zeros_like(p))

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Array:
        residual = binomial_residual(xp, n, k, p)
        successes = _mean_ratio(xp, n, k, p, residual).rough_deviance(n, residual)
        failures = _mean_ratio(xp, k, n, 1 - p, -residual).rough_deviance(k, -residual)
        return log_binomial_remainder(xp, n, k, _log_growth(xp, n, k)) - (successes + failures)

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Partials:
        residual = binomial_residual(xp, n, k, p)
        exact = xp.where(k == 0, n / p, residual / (p * (1 - p)))
        return {
            "n": lambda: _mean_ratio(xp, n, k, p, residual).log(n) + digamma_remainder(xp, n, k),
            "p": lambda: rough_or_exact(xp, xp.minimum(n, k), n / p - k * (1 / (1 - p)), exact),
        }

    @staticmethod
    def _score_fraction_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Fractions:
        return {
            "n": lambda: (xp.ones_like(n), n),
            "p": lambda: (binomial_residual(xp, n, k, p), p * (1 - p)),
        }

    @staticmethod
    def _edge_ratio_formula(
        xp: Namespace, n: Array, p: Array, steps: int
    ) -> tuple[Array | float, Array]:
        return 1.0, (n + steps) / (steps + 1) * (1 - p)

    @staticmethod
    def _as_beta(xp: Namespace, k: Array, n: Array, p: Array) -> tuple[Array, Array, Array]:
        return n, k + 1, p

    @staticmethod
    def _logit_density_ratio(xp: Namespace, k: Array, n: Array, p: Array) -> Array:
        return (n + k) * (1 - p)

    @staticmethod
    def _velocity_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Partials:
        return {
            "n": lambda: (n + k) * (1 - p) / n * beta_velocity(n, k + 1, p, Form.PROBABILITY),
            "p": lambda: -(n + k) / p,
        }

    @staticmethod
    def mean_formula(xp: Namespace, n: Array, p: Array) -> Array:
        return n * (1 - p) / p

    @staticmethod
    def mode_formula(xp: Namespace, n: Array, p: Array) -> Array:
        return last_count_below(xp, (n - 1) * (1 - p) / p)

    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def _dispersion(xp: Namespace, n: Array, p: Array) -> Array:
        return 1 / p
