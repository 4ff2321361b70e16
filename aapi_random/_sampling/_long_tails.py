"""Counts from 1 with long tails, each the whole part of a continuous draw.

Kemp, "Efficient generation of logarithmically distributed pseudo-random variables" (1981).
Devroye, "Non-uniform random variate generation" (1986), chapter X.6.
"""

import math
from collections.abc import Sequence
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import POSITIVE_PROBABILITY, Interval, Relation
from ._counts import NEGLIGIBLE, fit_message, whole_parts
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, Sampler, public


def _geometric(draws: Draws, p: Array) -> Array:
    return whole_parts(draws, 1, 1 - draws.exponentials(0) / draws.xp.log1p(-p))


def _logseries(draws: Draws, p: Array) -> Array:
    xp = draws.xp
    # A geometric draw whose chance to go on is 1 - (1 - p)**U, which is exp(-rate).
    rate = xp.log1p(1 / xp.abs(xp.expm1(-draws.uniforms(0) * xp.log1p(-p))))
    return whole_parts(draws, 2, 1 + draws.exponentials(1) / rate)


def _zipf_attempt(draws: Draws, block: Sequence[Word], power: Array) -> tuple[Array, Array]:
    xp = draws.xp
    mass = -xp.expm1(-power * ((63 if draws.is_double else 31) * math.log(2)))
    x = xp.exp(-xp.log1p(-mass * draws.open_unit(block[0])) / power)
    k = xp.floor(x)
    level = draws.open_unit(block[1]) * k * -xp.expm1(-power * xp.log1p(1 / k))
    return x, level <= -xp.expm1(-power * math.log(2))


def _zipf(draws: Draws, a: Array) -> Array:
    return whole_parts(draws, 1, draws.reject(0, _zipf_attempt, a - 1))


GEOMETRIC = Sampler("geometric", {"p": POSITIVE_PROBABILITY}, _geometric, kind="count")
LOGSERIES = Sampler(
    "logseries",
    {"p": Interval("at least 0 and below 1", 0.0, 1.0, open_high=True)},
    _logseries,
    kind="count",
    fits=lambda top: Relation(
        fit_message(top), {"p": max}, lambda xp, p: p <= math.exp(-NEGLIGIBLE / top)
    ),
)
ZIPF = Sampler(
    "zipf",
    {"a": Interval("above 1 and finite", 1.0, open_low=True, open_high=True)},
    _zipf,
    kind="count",
)


@public
def geometric(key: Key, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw the number of trials up to and including the first success.

    The probability of k = 1, 2, ... is ``p (1 - p)**(k - 1)``. A count that is too large for the
    dtype becomes its largest value.
    """
    return draw(GEOMETRIC, key, size, options, p)


@public
def logseries(key: Key, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the logarithmic series distribution.

    The probability of k = 1, 2, ... is ``-p**k / (k log(1 - p))``.
    """
    return draw(LOGSERIES, key, size, options, p)


@public
def zipf(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Zipf or zeta distribution.

    The probability of k = 1, 2, ... is proportional to ``k**-a``. As in NumPy it is cut off at
    2**63 - 1, and a count that is too large for a narrower dtype becomes its largest value.
    """
    return draw(ZIPF, key, size, options, a)
