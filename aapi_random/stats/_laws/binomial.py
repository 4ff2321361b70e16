"""The binomial distribution: inversion for a small mean, and else BTRS.

Hörmann, "The generation of binomial random variates" (1993).
"""

import math
from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple, Unpack

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import COUNT, NON_NEGATIVE, NOT_NAN, PROBABILITY, Relation
from ..._formulas.control import branch, iterate
from ..._formulas.formula import Partials
from ..._random import counts
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler
from ...special._beta import beta_hazard
from ...special._exact import product_less
from ...special._gaussian import normal_isf
from ...special._incomplete_beta.point import Form
from ...special._logarithms import log1pexp, sigmoid
from ...special._saddle_point import Ratio, is_regular, log_factorial_remainder, mean_ratio
from ...special._series import deviance, stirling_error
from .._base.density import Curvatures, Scores, SteepScores, is_count, log_curvature
from .._base.distribution import draw_by_label
from .._base.law import Law
from .._base.univariate import CountDistribution
from .._shared.beta_counts import BetaCountDensity
from .._shared.by_logits import ByLogits, require_one_form

# In strides on either side of the mean.
_KL_REACH = 56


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

    Raises:
        ValueError: If a parameter is outside its range, or a draw might not fit the dtype.

    Example:
        >>> ar.binomial(ar.key(1), 10, 0.3, 100_000).mean().round(1).item()
        3.0
    """
    return draw(BINOMIAL, key, size, options, n, p)


class _Chance(NamedTuple):
    value: Array
    log: Array


def _log_coefficient(xp: Namespace, n: Array, k: Array) -> Array:
    """What the deviances leave of the binomial coefficient."""
    remainder = log_factorial_remainder(xp, n) - log_factorial_remainder(xp, n - k)
    return remainder - log_factorial_remainder(xp, k)


class _Trials(BetaCountDensity):
    """What the two ways to give the chance of a success share."""

    whole = ("n",)

    @property
    def chances(self) -> tuple[_Chance, _Chance]:
        """Of a success and of a failure."""
        raise NotImplementedError

    def support(self) -> tuple[Array, Array]:
        xp, n, (success, failure) = self.xp, self.parameters[0], self.chances
        return xp.where(failure.log > -math.inf, 0.0, n), xp.where(success.log > -math.inf, n, 0.0)

    def as_beta(self) -> tuple[Array, Array, Array]:
        n, chance = self.parameters
        return self.x + 1, n - self.x, chance

    def logit_density_ratio(self) -> Array:
        return (self.parameters[0] - self.x) * self.chances[0].value

    def mean(self) -> Array:
        return self.parameters[0] * self.chances[0].value

    def dispersion(self) -> Array:
        return self.chances[1].value

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        """The Cornish-Fisher expansion."""
        z, skew = normal_isf(self.xp, q), 2 * self.dispersion() - 1
        deviation = self.standard_deviation() * (z if upper else -z)
        return self.mean() + deviation + (z * z - 1) * (skew / 6) - 0.5

    def kl(self, other: Law) -> Array:
        assert isinstance(other, _Trials)
        xp, (n, given), (m, others) = self.xp, self.parameters, other.parameters
        (p, q), (r, s) = self.chances, other.chances
        if self.form != other.form:
            gap = p.value * s.value - q.value * r.value
        elif self.form == Form.PROBABILITY:
            gap = given - others
        else:
            step = xp.where(xp.isinf(given) & (given == others), 0.0, given - others)
            rising, falling = p.value * s.value, q.value * r.value
            gap = xp.where(step > 0, -rising * xp.expm1(-step), falling * xp.expm1(step))

        def deviance(own: _Chance, other: _Chance, gap: Array) -> Array:
            ratio = Ratio(xp, other.value / own.value, -gap / own.value, other.log - own.log)
            return ratio.deviance(own.value, gap)

        found = xp.where(n == m, n * (deviance(p, r, gap) + deviance(q, s, -gap)), math.inf)
        # A count that is always 0 is possible under any number of trials.
        is_zero = (n > m) & (p.log == -math.inf)
        found = xp.where(is_zero, xp.where(m == 0, 0.0, -m * s.log), found)
        return branch(
            xp, n < m, lambda: self._summed_kl(other), lambda: xp.where(n == 0, 0.0, found)
        )

    def _summed_kl(self, other: "_Trials") -> Array:
        """Over the counts near the mean. If those are many, every h-th stands for h of them."""
        xp, variance, centre = self.xp, self.variance(), self.xp.floor(self.mean())
        stride = xp.floor(xp.sqrt(xp.where(variance > 4.5, variance / 4.5, 1.0)))

        def step(i: Array, total: Array) -> tuple[Array, Array]:
            k = centre + stride * (i - _KL_REACH)
            own, others = self.evaluate("logpdf", k), other.evaluate("logpdf", k)
            term = xp.where(others == -math.inf, math.inf, xp.exp(own) * (own - others))
            return is_wanted, total + xp.where(own == -math.inf, 0.0, term)

        is_wanted = self.parameters[0] < other.parameters[0]
        start = xp.zeros_like(centre + other.mean())
        return stride * iterate(xp, 2 * _KL_REACH + 1, step, is_wanted, start)[0]


class BinomialDensity(_Trials):
    name = "binomial"
    is_fused = True
    form = Form.PROBABILITY
    intervals = MappingProxyType({"n": NON_NEGATIVE, "p": PROBABILITY})
    kernels = MappingProxyType(
        {"tail": "special/binomial_tail", "quantile": "special/binomial_quantile"}
    )

    @cached_property
    def chances(self) -> tuple[_Chance, _Chance]:
        xp, p = self.xp, self.parameters[1]
        return _Chance(p, xp.log(p)), _Chance(1 - p, xp.log1p(-p))

    def supported(self) -> Array:
        k, (n, p) = self.x, self.parameters
        return is_count(self.xp, k) & (k <= n) & ((p > 0) | (k == 0)) & ((p < 1) | (k == n))

    def log_density(self) -> Array:
        xp, k, (n, p) = self.xp, self.x, self.parameters
        residual = -product_less(xp, n, p, k)
        successes = mean_ratio(xp, k, n, p, residual).deviance(k, residual)
        failures = mean_ratio(xp, n - k, n, 1 - p, -residual).deviance(n - k, -residual)
        return _log_coefficient(xp, n, k) - (successes + failures)

    def scores(self) -> Scores:
        xp, k, (n, p) = self.xp, self.x, self.parameters

        def in_p() -> Array:
            inner = -product_less(xp, n, p, k) / (p * (1 - p))
            at_end = xp.where(k == 0, -n / (1 - p), n / p)
            return xp.where(n == 0, 0.0, xp.where((k == 0) | (k == n), at_end, inner))

        return {"p": in_p}

    def curvatures(self) -> Curvatures:
        xp, p = self.xp, self.parameters[1]
        k, n = xp.floor(self.x), xp.floor(self.parameters[0])
        return {("p", "p"): lambda: log_curvature(xp, k, p) + log_curvature(xp, n - k, 1 - p)}

    def steep_scores(self) -> SteepScores:
        n, p = self.parameters
        return {"p": lambda: (product_less(self.xp, n, p, self.x), p * (1 - p))}

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        xp, (n, p) = self.xp, self.parameters
        is_low, ones = p < 0.5, xp.ones_like(p)
        rarer = xp.where(is_low, p, 1 - p)
        return xp.where(is_low, ones, -ones), (n - steps) / (steps + 1) * (rarer / (1 - rarer))

    def velocities(self) -> Partials:
        n, p = self.parameters
        return {"p": lambda: (n - self.x) / (1 - p)}


class BinomialByLogitsDensity(_Trials):
    name = "binomial"
    header = "binomial_by_logits"
    form = Form.LOGIT
    intervals = MappingProxyType({"n": NON_NEGATIVE, "logits": NOT_NAN})

    @cached_property
    def chances(self) -> tuple[_Chance, _Chance]:
        xp, logits = self.xp, self.parameters[1]
        success, failure = (_Chance(sigmoid(xp, x), -log1pexp(xp, -x)) for x in (logits, -logits))
        return success, failure

    @cached_property
    def _residual(self) -> Array:
        """``k - n p``."""
        xp, k, (n, logits), (p, q) = self.xp, self.x, self.parameters, self.chances
        from_even = (k - n / 2) - n / 2 * xp.tanh(logits / 2)
        return xp.where(xp.abs(logits) < 0.25, from_even, k * q.value - (n - k) * p.value)

    def log_density(self) -> Array:
        xp, k, n, (p, q) = self.xp, self.x, self.parameters[0], self.chances

        def deviance(count: Array, chance: _Chance, residual: Array) -> Array:
            far_log = chance.log + xp.log(n / count)
            ratio = xp.where(is_regular(xp, chance.value), n / count * chance.value, 0.0)
            return Ratio(xp, ratio, -residual / count, far_log).deviance(count, residual)

        inside = deviance(k, p, self._residual) + deviance(n - k, q, -self._residual)
        return _log_coefficient(xp, n, k) - inside

    def scores(self) -> Scores:
        return {"logits": lambda: self._residual}

    def velocities(self) -> Partials:
        return {"logits": self.logit_density_ratio}

    def log_tail_slopes(self, upper: bool) -> Partials:
        """The velocity may underflow where the hazard overflows."""
        sign = 1 if upper else -1
        return {"logits": lambda: sign * beta_hazard(*self.as_beta(), self.form, not upper)}


class Binomial(CountDistribution):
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

    _densities = (BinomialDensity, BinomialByLogitsDensity)

    def __init__(
        self, n: Array, p: Array = None, *, logits: Array = None, validate: bool = True
    ) -> None:
        require_one_form(p, logits)
        if logits is None:
            super().__init__(BinomialDensity, validate, n, p)
        else:
            super().__init__(BinomialByLogitsDensity, validate, n, logits)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        sampler = BINOMIAL if self._density is BinomialDensity else _BY_LOGITS
        return draw_by_label(sampler.label, rng, size, *self._parameters, **options)
