"""The hypergeometric distribution: inversion for a small mean, and else the ratio of uniforms.

Stadlober, "The ratio of uniforms approach for generating discrete random variates" (1990).
"""

import math
from collections.abc import Sequence
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import COUNT, Interval, Relation
from ..._random import counts
from ...special._hypergeometric import determinant, log_probability, tail_sum
from ...special._normal import NORMAL_ISF
from ...special._series import deviance, stirling_error
from .._base.univariate import Discrete
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import ShapeMoments, last_count_below, shape_formulas, unless_certain

POPULATION = Interval(0, 2**61, includes="both", whole=True, text="a whole number from 0 to 2**61")
_FITS_POPULATION = Relation(
    "nsample must not be above ngood + nbad",
    {"ngood": min, "nbad": min, "nsample": max},
    # Written so that no step overflows a narrow or unsigned dtype.
    lambda xp, ngood, nbad, nsample: (nsample <= ngood) | (nsample - ngood <= nbad),
    exact=True,
)


def log_none_marked(xp: Namespace, m: Array, n: Array, whole: Array, neither: Array) -> Array:
    """The log-probability that n drawn items miss m marked ones, by Stirling's formula.

    ``whole`` is 1 more than the items, and ``neither`` is ``whole - m - n``. No term cancels.
    """
    return (
        (neither - 0.5) * xp.log1p(m / whole * (n / neither))
        + n * xp.log1p(-m / whole)
        + m * xp.log1p(-n / whole)
        + (stirling_error(xp, neither + m) - stirling_error(xp, whole))
        + (stirling_error(xp, neither + n) - stirling_error(xp, neither))
    )


def _search(draws: Draws, marked: Array, drawn: Array, total: Array) -> Array:
    xp, sizes = draws.xp, (marked, drawn, total + 1, total + 1 - marked - drawn)
    m, n, whole, neither = map(draws.to_real, sizes)
    count = counts.search_from_zero(
        draws,
        counts.search_uniforms(draws, 0),
        xp.exp(log_none_marked(xp, m, n, whole, neither)),
        lambda k: (m - (k - 1)) * (n - (k - 1)) / (k * (neither + (k - 1))),
    )
    return xp.minimum(count, xp.minimum(marked, drawn))


def _attempt(
    draws: Draws, block: Sequence[Word], marked: Array, drawn: Array, total: Array
) -> tuple[Array, Array]:
    xp = draws.xp
    m, n, size = map(draws.to_real, (marked, drawn, total))
    mean = m / size * n
    whole = xp.floor(mean)
    origin, surplus = draws.to_count(whole), whole + 1 - (m + 2) / (size + 4) * (n + 2)
    # The 2 x 2 table of marked and drawn. Two cells grow with the count, and two shrink.
    table = origin, total - marked - drawn + origin, marked - origin, drawn - origin
    cells = [draws.to_real(cell + 1) for cell in table]

    def log_weight(offset: Array) -> Array:
        return sum(
            xp.log1p(sign * offset / cell) / 2
            - deviance(xp, cell + sign * offset, cell - sign * surplus, sign * (surplus + offset))
            - stirling_error(xp, cell + sign * offset)
            for cell, sign in zip(cells, (1, 1, -1, -1), strict=True)
        )

    variance = mean * (1 - m / size) * ((size - n) / (size - 1))
    width = 2 * math.sqrt(2 / math.e) * xp.sqrt(variance + 0.5) + (3 - 2 * math.sqrt(3 / math.e))
    u = draws.open_unit(block[0])
    offset = xp.floor(width * ((draws.open_unit(block[1]) - 0.5) / u) + (mean - whole + 0.5))
    possible = (offset > -cells[0]) & (offset < xp.minimum(cells[2], cells[3]))
    peak = log_weight(xp.floor((m + 1) / (size + 2) * (n + 1)) - whole)
    return origin + draws.to_count(offset), possible & (2 * xp.log(u) <= log_weight(offset) - peak)


def _hypergeometric(draws: Draws, good: Array, bad: Array, sample: Array) -> Array:
    """Counts the rarer colour in the smaller of the sample and the rest, which starts at 0."""
    xp, total = draws.xp, good + bad
    marked, drawn = xp.minimum(good, bad), xp.minimum(sample, total - sample)
    limit = counts.SEARCH_LIMIT / 2 * draws.to_real(total)
    count = draws.choose(
        draws.to_real(marked) * draws.to_real(drawn) <= limit,
        _search,
        lambda part, *parameters: part.reject(2, _attempt, *parameters),
        marked,
        drawn,
        total,
    )
    count = xp.where(good > bad, drawn - count, count)
    return xp.where(sample > drawn, good - count, count)


HYPERGEOMETRIC = Sampler(
    "hypergeometric",
    {"ngood": POPULATION, "nbad": POPULATION, "nsample": COUNT},
    _hypergeometric,
    values="count",
    relations=[_FITS_POPULATION],
    fits=lambda top: Relation(
        counts.fit_message(top),
        {"ngood": max, "nsample": max},
        lambda xp, ngood, nsample: (ngood <= top) | (nsample <= top),
    ),
)


@public
def hypergeometric(
    key: Key,
    ngood: Array,
    nbad: Array,
    nsample: Array,
    size: Size = None,
    **options: Unpack[Options],
) -> Array:
    """Draw how many good items are in a sample of ``nsample``, taken without replacement.

    The probability of k is ``C(ngood, k) C(nbad, nsample - k) / C(ngood + nbad, nsample)``.

    Args:
        ngood: How many items are good, a whole number from 0 to 2**61.
        nbad: How many are bad, likewise.
        nsample: How many are taken, at most ``ngood + nbad``.

    Returns:
        Counts from ``max(nsample - nbad, 0)`` to ``min(nsample, ngood)``.

    Example:
        >>> aces = ar.hypergeometric(ar.key(0), 4, 48, 13, size=100_000)
        >>> print(aces.mean().round(1))
        1.0
    """
    return draw(HYPERGEOMETRIC, key, size, options, ngood, nbad, nsample)


def _cells(xp: Namespace, k: Array, good: Array, bad: Array, n: Array) -> tuple[Array, ...]:
    """The table of good and bad items, in the sample and out of it. The diagonal of k is first."""
    return k, xp.where(bad > n - k, bad - (n - k), 0.0), good - k, n - k


def _shape_moments(xp: Namespace, good: Array, bad: Array, n: Array) -> ShapeMoments:
    total, left = good + bad, (xp.maximum(good, bad) - n) + xp.minimum(good, bad)
    variance = Hypergeometric.var_formula(xp, good, bad, n)
    skewness = (bad - good) / total * (left - n) / xp.maximum(total - 2, 1.0) / xp.sqrt(variance)
    excess = (total * (total + 1) - 6 * (good * bad + n * left)) / variance + 6 * (5 * total - 6)
    # A smaller urn leaves only two counts.
    kurtosis = xp.where(total > 3, excess / (total - 2) / (total - 3), 1 / variance - 6)
    return unless_certain(xp, variance, skewness, kurtosis)


class Hypergeometric(Discrete):
    """How many good items are in a sample that is taken without replacement.

    The probability of k is ``C(ngood, k) C(nbad, nsample - k) / C(ngood + nbad, nsample)``. It is
    computed in floats, so counts above 2**53 are rounded first, or above 2**24 for a result in
    float32. The entropy and the divergence have no closed form.

    Args:
        ngood: How many items are good, a whole number from 0 to 2**61.
        nbad: How many are bad, likewise.
        nsample: How many are taken, at most ``ngood + nbad``.

    Example:
        >>> aces = ar.stats.Hypergeometric(4, 48, 13)
        >>> aces.sf([0, 3]).round(4)
        array([0.6962, 0.0026])
    """

    _name = "hypergeometric"
    domains = {"ngood": POPULATION, "nbad": POPULATION, "nsample": COUNT}
    _relations = (_FITS_POPULATION,)
    _compiled = ("logpdf",)
    _sampler = HYPERGEOMETRIC

    @staticmethod
    def support_formula(xp: Namespace, good: Array, bad: Array, n: Array) -> tuple[Array, Array]:
        return xp.where(n > bad, n - bad, 0.0), xp.minimum(good, n)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, good: Array, bad: Array, n: Array) -> Array:
        return log_probability(xp, *_cells(xp, k, good, bad, n))

    @classmethod
    def _tail_formula(
        cls, xp: Namespace, k: Array, good: Array, bad: Array, n: Array, upper: bool, log: bool
    ) -> Array:
        """The tail that leads away from the mean is summed. The other is its large complement."""
        a, d, b, c = _cells(xp, k, good, bad, n)
        is_low = determinant(xp, a, d, b, c) < -(good + bad) / 2
        first = cls._formula("logpdf")(xp.where(is_low, a, a + 1), good, bad, n)
        a, b = xp.where(is_low, a, b - 1), xp.where(is_low, b, a + 1)
        d, c = xp.where(is_low, d, c - 1), xp.where(is_low, c, d + 1)
        logarithm = first + xp.log(tail_sum(xp, a, d, b, c))
        is_summed, summed = ~is_low if upper else is_low, xp.exp(logarithm)
        if log:
            return xp.where(is_summed, logarithm, xp.log1p(-summed))
        return xp.where(is_summed, summed, 1 - summed)

    @classmethod
    def _quantile_guess_formula(
        cls, xp: Namespace, q: Array, good: Array, bad: Array, n: Array, upper: bool
    ) -> Array:
        deviation = xp.sqrt(cls.var_formula(xp, good, bad, n)) * NORMAL_ISF(q)
        return cls.mean_formula(xp, good, bad, n) + (deviation if upper else -deviation)

    @staticmethod
    def mean_formula(xp: Namespace, good: Array, bad: Array, n: Array) -> Array:
        return xp.where(n == 0, 0.0, n * good / (good + bad))

    @classmethod
    def var_formula(cls, xp: Namespace, good: Array, bad: Array, n: Array) -> Array:
        total, left = good + bad, (xp.maximum(good, bad) - n) + xp.minimum(good, bad)
        mean = cls.mean_formula(xp, good, bad, n)
        return xp.where(total > 1, mean * (bad / total) * (left / (total - 1)), 0.0)

    @classmethod
    def mode_formula(cls, xp: Namespace, good: Array, bad: Array, n: Array) -> Array:
        found = last_count_below(xp, (n + 1) * (good + 1) / (good + bad + 2))
        return xp.clip(found, *cls.support_formula(xp, good, bad, n))

    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)
