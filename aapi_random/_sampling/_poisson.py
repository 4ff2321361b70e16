"""The Poisson distribution: inversion for a small rate, and else PTRS.

Hörmann, "The transformed rejection method for generating Poisson random variables" (1993).
"""

import math
from collections.abc import Sequence
from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import Relation
from .._special import deviance, stirling_error
from . import _counts
from ._draw import draw
from ._draws import Draws, Word
from ._sampler import Key, Options, Sampler, public

POISSON_SUB_DRAWS = 3


def _attempt(draws: Draws, block: Sequence[Word], lam: Array) -> tuple[Array, Array]:
    xp = draws.xp
    whole, b = xp.floor(lam), 0.931 + 2.53 * xp.sqrt(lam)
    offset, height = _counts.propose(draws, block, lam - whole + 0.445, 0.02483 * b - 0.059, b)
    # With x = k + 1, P(k) = sqrt(x / 2 pi) / lam * exp(-deviance(x, lam) - stirling_error(x)).
    x = whole + (offset + 1)
    exponent = deviance(xp, x, lam, offset + 1 - (lam - whole)) + stirling_error(xp, x)
    level = height * (1.1239 + 1.1328 / (b - 3.4)) * lam
    accepted = (x > 0) & (xp.log(level * level * (2 * math.pi) / x) <= -2 * exponent)
    return draws.to_count(whole) + draws.to_count(offset), accepted


def poissons(draws: Draws, sub_draw: int, lam: Array) -> Array:
    """Takes POISSON_SUB_DRAWS sub-draws."""

    def search(part: Draws, lam: Array) -> Array:
        u = _counts.search_uniforms(part, sub_draw)
        return _counts.search_from_zero(part, u, part.xp.exp(-lam), lambda k: lam * (1 / k))

    def reject(part: Draws, lam: Array) -> Array:
        return part.reject(sub_draw + 2, _attempt, lam)

    return draws.choose(lam < _counts.SEARCH_LIMIT, search, reject, lam)


def _fits(top: float) -> Relation:
    return Relation(
        _counts.fit_message(top),
        {"lam": max},
        lambda xp, lam: _counts.stays_below(xp, lam, 0.0, top),
    )


POISSON = Sampler(
    "poisson",
    {"lam": _counts.MEAN},
    lambda draws, lam: poissons(draws, 0, _counts.bounded_mean(draws, lam)),
    kind="count",
    fits=_fits,
)


@public
def poisson(key: Key, lam: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Poisson distribution with mean ``lam``.

    The probability of k = 0, 1, ... is ``lam**k exp(-lam) / k!``.
    """
    return draw(POISSON, key, size, options, lam)
