"""The binomial distribution: inversion for a small mean, and else BTRS.

Hörmann, "The generation of binomial random variates" (1993).
"""

from collections.abc import Sequence
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import COUNT, PROBABILITY, Relation
from .._special import deviance, stirling_error
from . import _counts
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, Sampler, public


def _search(draws: Draws, n: Array, p: Array) -> Array:
    xp, trials, odds = draws.xp, draws.to_real(n), p / (1 - p)
    count = _counts.search_from_zero(
        draws,
        _counts.search_uniforms(draws, 0),
        xp.exp(trials * xp.log1p(-p)),
        lambda k: (trials - (k - 1)) * odds * (1 / k),
    )
    return xp.minimum(count, n)


def _attempt(draws: Draws, block: Sequence[Word], trials: Array, p: Array) -> tuple[Array, Array]:
    xp = draws.xp
    mean = trials * p
    whole, deviation = xp.floor(mean), xp.sqrt(mean * (1 - p))
    part, b = mean - whole, 1.15 + 2.53 * deviation
    offset, height = _counts.propose(draws, block, part + 0.5, 0.0248 * b + 0.01 * p - 0.0873, b)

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
    is_small = draws.to_real(n) * rarer < _counts.SEARCH_LIMIT
    count = draws.choose(is_small, _search, _reject, n, rarer)
    return draws.xp.where(p > 0.5, n - count, count)


def _fits(top: float) -> Relation | None:
    if top >= COUNT.high:
        return None
    return Relation(
        _counts.fit_message(top),
        {"n": max, "p": max},
        lambda xp, n, p: (n <= top) | _counts.stays_below(xp, n * p, 0.0, top),
    )


BINOMIAL = Sampler("binomial", {"n": COUNT, "p": PROBABILITY}, _binomial, kind="count", fits=_fits)


@public
def binomial(key: Key, n: Array, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw the number of successes in ``n`` trials that each succeed with probability ``p``.

    The probability of k = 0, ..., n is ``C(n, k) p**k (1 - p)**(n - k)``.
    """
    return draw(BINOMIAL, key, size, options, n, p)
