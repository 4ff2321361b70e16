"""The binomial distribution: inversion for a small mean, and else BTRS.

Hörmann, "The generation of binomial random variates" (1993).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple, Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import COUNT, NON_NEGATIVE, NOT_NAN, PROBABILITY, Relation
from ..._formulas import Partials, iterate, patched, product_less
from ..._random import counts
from ...special._beta import beta_hazard
from ...special._incomplete_beta.point import Form
from ...special._normal import NORMAL_ISF
from ...special._saddle_point import (
    Ratio,
    is_moderate,
    is_regular,
    log_factorial_remainder,
    mean_ratio,
)
from ...special._series import deviance, stirling_error
from .._base.hooks import Fractions, Hessian, log_curvature
from .._shared.beta_counts import BetaCount
from .._shared.by_logits import ByLogits, p_or_logits
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import last_count_below

# How many strides the sum of a divergence takes on either side of the mean.
_KL_REACH = 56
_TRIALS = replace(NON_NEGATIVE, whole=True)


def _search(draws: Draws, n: Array, p: Array) -> Array:
    xp, trials, odds = draws.xp, draws.to_real(n), p / (1 - p)
    count = counts.search_from_zero(
        draws,
        counts.search_uniforms(draws, 0),
        xp.exp(trials * xp.log1p(-p)),
        lambda k: (trials - (k - 1)) * odds * (1 / k),
    )
    return xp.minimum(count, n)


def _attempt(draws: Draws, block: Sequence[Word], trials: Array, p: Array) -> tuple[Array, Array]:
    xp = draws.xp
    mean = trials * p
    whole, deviation = xp.floor(mean), xp.sqrt(mean * (1 - p))
    part, b = mean - whole, 1.15 + 2.53 * deviation
    offset, height = counts.propose(draws, block, part + 0.5, 0.0248 * b + 0.01 * p - 0.0873, b)

    def log_weight(offset: Array) -> Array:
        """log P(k) up to a constant, in terms of x = k + 1 and y = n - k + 1."""
        x, y, surplus = whole + 1, trials - whole + 1, 1 - part - 2 * p
        deviances = deviance(xp, x + offset, x - surplus, surplus + offset) + deviance(
            xp, y - offset, y + surplus, -surplus - offset
        )
        errors = stirling_error(xp, x + offset) + stirling_error(xp, y - offset)
        return (xp.log1p(offset / x) + xp.log1p(-offset / y)) / 2 - deviances - errors

    level = xp.log(height * (2.83 + 5.1 / b) * deviation)
    possible = (offset >= -whole) & (offset <= trials - whole)
    accepted = possible & (level <= log_weight(offset) - log_weight(xp.floor(part + p)))
    return draws.to_count(whole) + draws.to_count(offset), accepted


def _reject(draws: Draws, n: Array, p: Array) -> Array:
    return draws.reject(2, _attempt, draws.to_real(n), p)


def _binomial(draws: Draws, n: Array, p: Array) -> Array:
    rarer = draws.xp.minimum(p, 1 - p)
    is_small = draws.to_real(n) * rarer < counts.SEARCH_LIMIT
    count = draws.choose(is_small, _search, _reject, n, rarer)
    return draws.xp.where(p > 0.5, n - count, count)


def _binomial_by_logits(draws: Draws, n: Array, logits: Array) -> Array:
    odds = draws.xp.exp(-draws.xp.abs(logits))
    count = _binomial(draws, n, odds / (1 + odds))
    return draws.xp.where(logits > 0, n - count, count)


def _fits(top: float) -> Relation | None:
    if top >= COUNT.high:
        return None
    return Relation(
        counts.fit_message(top),
        {"n": max, "p": max},
        lambda xp, n, p: (n <= top) | counts.stays_below(xp, n * p, 0.0, top),
    )


def _logits_fit(top: float) -> Relation | None:
    if top >= COUNT.high:
        return None
    # The odds exceed p, and a mean of an eighth of the top leaves room for any draw.
    return Relation(
        counts.fit_message(top),
        {"n": max, "logits": max},
        lambda xp, n, logits: (n <= top) | (xp.log(n + 1.0) + logits < math.log(top / 8)),
    )


_BY_LOGITS = ByLogits(
    "binomial",
    {"n": COUNT, "logits": NOT_NAN},
    _binomial_by_logits,
    label="binomial by logits",
    values="count",
    fits=_logits_fit,
    has_request=False,
)
BINOMIAL = Sampler(
    "binomial", {"n": COUNT, "p": PROBABILITY}, _binomial, values="count", fits=_fits
)


@public
def binomial(key: Key, n: Array, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw the number of successes in ``n`` trials that each succeed with probability ``p``.

    The probability of k = 0, ..., n is ``C(n, k) p**k (1 - p)**(n - k)``.

    Args:
        n: The trials, a whole number from 0 to ``2**63 - 1``.
        p: Between 0 and 1.

    Returns:
        Counts, as integers unless ``dtype`` says otherwise.

    Example:
        >>> ar.binomial(ar.key(1), 10, 0.3, 100_000).mean().round(1).item()
        3.0
    """
    return draw(BINOMIAL, key, size, options, n, p)


class Probability(NamedTuple):
    value: Array
    log: Array


def _log_coefficient(xp: Namespace, n: Array, k: Array) -> Array:
    """What the deviances leave of the binomial coefficient."""
    remainder = log_factorial_remainder(xp, n) - log_factorial_remainder(xp, n - k)
    return remainder - log_factorial_remainder(xp, k)


class Binomial(BetaCount):
    """The number of successes in ``n`` trials that each succeed with probability ``p``.

    The probability of k = 0, ..., n is ``C(n, k) p**k (1 - p)**(n - k)``. With logits, results are
    exact for a p within a rounding of the true one, or likewise for 1 - p if that is less. That
    adds a relative error of about ``4e-16 |k - n p|`` to a probability.

    There is no closed form for ``entropy``. The ``kl`` from a distribution with more trials is a
    sum, with an absolute error of about 1e-15.

    Args:
        n: The trials, a whole number, which has no gradient.
        p: Between 0 and 1.
        logits: In place of ``p``, the log-odds ``log(p / (1 - p))``. They keep a probability near
            1 precise, and may be infinite.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If a parameter is outside its range.

    Example:
        >>> ar.stats.Binomial(4, 0.5).cdf([0, 1, 2]).tolist()
        [0.0625, 0.3125, 0.6875]
        >>> ar.stats.Binomial(1, logits=800.0).logpmf(0).item()
        -800.0
    """

    _name = "binomial"
    domains = {"n": _TRIALS, "p": PROBABILITY}
    _has_request = True
    _compiled: ClassVar[tuple[str, ...]] = ("logpdf", "logpdf_vjp")
    _float32: ClassVar[tuple[str, ...]] = ("logpdf",)
    _sampler = BINOMIAL
    _form = Form.PROBABILITY

    def __init__(
        self, n: Array, p: Array = None, *, logits: Array = None, validate: bool = True
    ) -> None:
        if logits is not None:
            self._law = BinomialByLogits
        super().__init__(n, p_or_logits(p, logits), validate=validate)

    # A formula that takes ``given``, which is p or the logits, serves both.

    @staticmethod
    def _probabilities(xp: Namespace, p: Array) -> tuple[Probability, Probability]:
        """The probabilities of a success and of a failure."""
        return Probability(p, xp.log(p)), Probability(1 - p, xp.log1p(-p))

    @staticmethod
    def support_formula(xp: Namespace, n: Array, p: Array) -> tuple[Array, Array]:
        return patched(xp, 0.0, p == 1, n), patched(xp, n, p == 0, 0.0)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Array:
        residual = -product_less(xp, n, p, k)
        successes = mean_ratio(xp, k, n, p, residual).rough_deviance(k, residual)
        failures = mean_ratio(xp, n - k, n, 1 - p, -residual).rough_deviance(n - k, -residual)
        return _log_coefficient(xp, n, k) - (successes + failures)

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Partials:
        found = xp.fma(-n, p, k) * (1 / (p * (1 - p)))
        # At an end of the support, p or 1 - p cancels from that quotient, and may be 0.
        at_end = xp.where(n == 0, 0.0, xp.where(k == 0, -n / (1 - p), n / p))
        exact = xp.where((k == 0) | (k == n), at_end, xp.fma(-n, p, k) / (p * (1 - p)))
        return {"p": lambda: patched(xp, found, ~is_regular(xp, p * (1 - p)), exact)}

    @staticmethod
    def _hessian_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Hessian:
        k, n = xp.floor(k), xp.floor(n)
        return {("p", "p"): lambda: log_curvature(xp, k, p) + log_curvature(xp, n - k, 1 - p)}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Fractions:
        return {"p": lambda: (product_less(xp, n, p, k), p * (1 - p))}

    @staticmethod
    def _edge_ratio_formula(
        xp: Namespace, n: Array, p: Array, steps: int
    ) -> tuple[Array | float, Array]:
        is_low, ones = p < 0.5, xp.ones_like(p)
        rarer = xp.where(is_low, p, 1 - p)
        return xp.where(is_low, ones, -ones), (n - steps) / (steps + 1) * (rarer / (1 - rarer))

    @staticmethod
    def _as_beta(xp: Namespace, k: Array, n: Array, given: Array) -> tuple[Array, Array, Array]:
        return k + 1, n - k, given

    @classmethod
    def _logit_density_ratio(cls, xp: Namespace, k: Array, n: Array, given: Array) -> Array:
        return (n - k) * cls._probabilities(xp, given)[0].value

    @staticmethod
    def _velocity_formula(xp: Namespace, k: Array, n: Array, p: Array) -> Partials:
        return {"p": lambda: (n - k) / (1 - p)}

    @classmethod
    def mean_formula(cls, xp: Namespace, n: Array, given: Array) -> Array:
        return n * cls._probabilities(xp, given)[0].value

    @classmethod
    def mode_formula(cls, xp: Namespace, n: Array, given: Array) -> Array:
        p, q = (own.value for own in cls._probabilities(xp, given))
        return xp.where(p < 0.5, last_count_below(xp, (n + 1) * p), n - xp.floor((n + 1) * q))

    @staticmethod
    def skewness_formula(xp: Namespace, n: Array, p: Array) -> Array:
        return xp.where(n * (p * (1 - p)) > 0, (1 - 2 * p) / xp.sqrt(n * (p * (1 - p))), math.nan)

    @staticmethod
    def kurtosis_formula(xp: Namespace, n: Array, p: Array) -> Array:
        return xp.where(n * (p * (1 - p)) > 0, (1 / (p * (1 - p)) - 6) / n, math.nan)

    @classmethod
    def _dispersion(cls, xp: Namespace, n: Array, given: Array) -> Array:
        return cls._probabilities(xp, given)[1].value

    @classmethod
    def _quantile_guess_formula(
        cls, xp: Namespace, q: Array, n: Array, given: Array, upper: bool
    ) -> Array:
        """The guess is the Cornish-Fisher expansion."""
        z, skew = NORMAL_ISF(q), 2 * cls._dispersion(xp, n, given) - 1
        deviation = cls.std_formula(xp, n, given) * (z if upper else -z)
        return cls.mean_formula(xp, n, given) + deviation + (z * z - 1) * (skew / 6) - 0.5

    @classmethod
    def _trial_kl(
        cls, xp: Namespace, other: type["Binomial"], given: Array, others: Array
    ) -> Array:
        """The divergence between one trial of each distribution."""
        (p, q), (r, s) = cls._probabilities(xp, given), other._probabilities(xp, others)
        if cls._form != other._form:
            gap = p.value * s.value - q.value * r.value
        elif cls._form == Form.PROBABILITY:
            gap = given - others
        else:
            step = xp.where(xp.isinf(given) & (given == others), 0.0, given - others)
            up, down = p.value * s.value, q.value * r.value
            gap = xp.where(step > 0, -up * xp.expm1(-step), down * xp.expm1(step))

        def deviance(own: Probability, other: Probability, gap: Array) -> Array:
            ratio = Ratio(xp, other.value / own.value, -gap / own.value, other.log - own.log)
            return ratio.deviance(own.value, gap)

        exact = deviance(p, r, gap) + deviance(q, s, -gap)
        if not (xp.has_spare_digits and cls._form == other._form == Form.LOGIT):
            return exact
        # For the rarer outcome, these two terms cancel only as far as the root of their difference.
        odds, step = xp.exp(-xp.abs(given)), xp.where(given < 0, 1.0, -1.0) * (others - given)
        rarer = odds / (1 + odds)
        rough = xp.log1p(rarer * xp.expm1(step)) - rarer * step
        return patched(xp, rough, ~(xp.abs(given) + xp.abs(others) < 200), exact)

    @classmethod
    def _mixed_kl_formula(
        cls, xp: Namespace, other: type["Binomial"], n: Array, given: Array, m: Array, others: Array
    ) -> Array:
        def summed() -> Array:
            """The sum runs over the counts near the mean, in strides if those are many."""
            variance = cls.var_formula(xp, n, given)
            centre = xp.floor(cls.mean_formula(xp, n, given))
            stride = xp.floor(xp.sqrt(xp.where(variance > 4.5, variance / 4.5, 1.0)))

            def step(i: Array, total: Array) -> tuple[Array, Array]:
                k = centre + stride * (i - _KL_REACH)
                own = cls._formula("logpdf")(k, n, given)
                second = other._formula("logpdf")(k, m, others)
                term = xp.where(second == -math.inf, math.inf, xp.exp(own) * (own - second))
                return n < m, total + xp.where(own == -math.inf, 0.0, term)

            start = xp.zeros_like(centre + m + others)
            return stride * iterate(xp, 2 * _KL_REACH + 1, step, n < m, start)[0]

        # A count that is always 0 is possible under any number of trials.
        at_zero = xp.where(m == 0, 0.0, -m * other._probabilities(xp, others)[1].log)
        fewer = xp.where(cls.support_formula(xp, n, given)[1] == 0, at_zero, math.inf)
        found = n * cls._trial_kl(xp, other, given, others)
        return patched(xp, found, (n != m) | (n == 0), xp.where(n < m, summed(), fewer))


class BinomialByLogits(Binomial):
    _label = "binomial_by_logits"
    domains = {"n": _TRIALS, "logits": NOT_NAN}
    _compiled = _float32 = ()
    _sampler = _BY_LOGITS
    _form = Form.LOGIT
    # Logits have no edge at a finite value, and their score is bounded.
    _hessian_formula = _score_fraction_formula = _edge_ratio_formula = None  # type: ignore[assignment]

    @staticmethod
    def _probabilities(xp: Namespace, logits: Array) -> tuple[Probability, Probability]:
        size, is_low = xp.abs(logits), logits < 0
        odds = xp.exp(-size)
        likelier, log = 1 / (1 + odds), -xp.log1p(odds)

        def probability(if_low: tuple[Array, Array], if_high: tuple[Array, Array]) -> Probability:
            return Probability(*map(partial(xp.where, is_low), if_low, if_high))

        rare, likely = (odds * likelier, log - size), (likelier, log)
        return probability(rare, likely), probability(likely, rare)

    @staticmethod
    def support_formula(xp: Namespace, n: Array, logits: Array) -> tuple[Array, Array]:
        return patched(xp, 0.0, logits == math.inf, n), patched(xp, n, logits == -math.inf, 0.0)

    @classmethod
    def _residual(cls, xp: Namespace, k: Array, n: Array, logits: Array) -> Array:
        """``k - n p``."""
        p, q = cls._probabilities(xp, logits)
        from_even = (k - n / 2) - n / 2 * xp.tanh(logits / 2)
        cancels = (xp.abs(logits) < 0.25) & ~(is_moderate(xp, n) & xp.has_spare_digits)
        return patched(xp, k * q.value - (n - k) * p.value, cancels, from_even)

    @classmethod
    def logpdf_formula(cls, xp: Namespace, k: Array, n: Array, logits: Array) -> Array:
        (p, q), residual = cls._probabilities(xp, logits), cls._residual(xp, k, n, logits)

        def deviance(count: Array, chance: Probability, residual: Array) -> Array:
            far_log = chance.log + xp.log(n / count)
            ratio = n / count * patched(xp, chance.value, ~is_regular(xp, chance.value), 0.0)
            return Ratio(xp, ratio, -residual / count, far_log).rough_deviance(count, residual)

        return _log_coefficient(xp, n, k) - (
            deviance(k, p, residual) + deviance(n - k, q, -residual)
        )

    @classmethod
    def _score_formula(cls, xp: Namespace, k: Array, n: Array, logits: Array) -> Partials:
        return {"logits": lambda: cls._residual(xp, k, n, logits)}

    @classmethod
    def _velocity_formula(cls, xp: Namespace, k: Array, n: Array, logits: Array) -> Partials:
        return {"logits": lambda: cls._logit_density_ratio(xp, k, n, logits)}

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, k: Array, n: Array, logits: Array, upper: bool
    ) -> Partials:
        """The velocity may underflow where the hazard overflows."""
        sign = 1 if upper else -1
        return {"logits": lambda: sign * beta_hazard(k + 1, n - k, logits, Form.LOGIT, not upper)}

    @staticmethod
    def skewness_formula(xp: Namespace, n: Array, logits: Array) -> Array:
        return xp.where(
            (n > 0) & xp.isfinite(logits), -2 * xp.sinh(logits / 2) / xp.sqrt(n), math.nan
        )

    @staticmethod
    def kurtosis_formula(xp: Namespace, n: Array, logits: Array) -> Array:
        return xp.where((n > 0) & xp.isfinite(logits), (2 * xp.cosh(logits) - 4) / n, math.nan)
