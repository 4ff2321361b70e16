"""The hypergeometric distribution: inversion for a small mean, and else the ratio of uniforms.

Stadlober, "The ratio of uniforms approach for generating discrete random variates" (1990).
"""

import math
from collections.abc import Sequence
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import COUNT, Interval, Relation
from .._special import deviance, stirling_error
from . import _counts
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, Sampler, public

POPULATION = Interval("a whole number from 0 to 2**61", 0, 2**61, whole=True)


def _search(draws: Draws, marked: Array, drawn: Array, total: Array) -> Array:
    xp = draws.xp
    m, n, whole, neither = map(
        draws.to_real, (marked, drawn, total + 1, total + 1 - marked - drawn)
    )
    # P(0) by Stirling's formula, with its large terms merged so that none cancels.
    log_first = (
        (neither - 0.5) * xp.log1p(m / whole * (n / neither))
        + n * xp.log1p(-m / whole)
        + m * xp.log1p(-n / whole)
        + (stirling_error(xp, neither + m) - stirling_error(xp, whole))
        + (stirling_error(xp, neither + n) - stirling_error(xp, neither))
    )
    count = _counts.search_from_zero(
        draws,
        _counts.search_uniforms(draws, 0),
        xp.exp(log_first),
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
    limit = _counts.SEARCH_LIMIT / 2 * draws.to_real(total)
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
    kind="count",
    relations=[
        Relation(
            "nsample must not be above ngood + nbad",
            {"ngood": min, "nbad": min, "nsample": max},
            # Written so that no step overflows a narrow or unsigned dtype.
            lambda xp, ngood, nbad, nsample: (nsample <= ngood) | (nsample - ngood <= nbad),
            exact=True,
        )
    ],
    fits=lambda top: Relation(
        _counts.fit_message(top),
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
    """
    return draw(HYPERGEOMETRIC, key, size, options, ngood, nbad, nsample)
