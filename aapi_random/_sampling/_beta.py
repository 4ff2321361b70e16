"""Beta and Dirichlet: gamma draws over their sum, scaled before any of them can underflow."""

from typing import Unpack

from .._arrays import Array
from .._arrays.shapes import Size
from .._rules import NON_NEGATIVE, POSITIVE, Relation
from ._draw import draw
from ._draws import Draws
from ._gamma import GAMMA_SUB_DRAWS, gamma_parts, join
from ._sampler import Key, Options, Sampler, public


def _beta(draws: Draws, a: Array, b: Array) -> Array:
    x, y = gamma_parts(draws, 0, a), gamma_parts(draws, GAMMA_SUB_DRAWS, b)
    peak = draws.xp.maximum(x.boost, y.boost)
    first, second = join(draws, x.base, x.boost - peak), join(draws, y.base, y.boost - peak)
    halve = draws.xp.where(
        draws.xp.isfinite(first + second), draws.constant(1), draws.constant(0.5)
    )
    return first * halve / (first * halve + second * halve)


def _dirichlet(draws: Draws, alpha: Array) -> Array:
    xp = draws.xp
    base, boost = (
        xp.reshape(part, (-1, draws.row_length))
        for part in xp.broadcast_arrays(*gamma_parts(draws, 0, alpha))
    )
    peak = xp.maximum(xp.max(boost, axis=1, keepdims=True), draws.constant(-draws.largest))
    weight = join(draws, base, boost - peak)
    total = xp.sum(weight, axis=1, keepdims=True)
    return xp.reshape(xp.where(total > 0, weight / total, total), (-1,))


BETA = Sampler("beta", {"a": POSITIVE, "b": POSITIVE}, _beta)
DIRICHLET = Sampler(
    "dirichlet",
    {"alpha": NON_NEGATIVE},
    _dirichlet,
    relations=[
        Relation(
            "alpha must be at most 2**-48 of the largest float, so that a row's sum is finite",
            {"alpha": max},
            lambda xp, alpha: xp.isfinite(alpha * 2.0**48),
        )
    ],
    whole_rows=True,
)


@public
def beta(key: Key, a: Array, b: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the beta distribution.

    The density is ``x**(a - 1) (1 - x)**(b - 1) / B(a, b)`` for 0 < x < 1. With tiny parameters,
    draws round to 0 and to 1.
    """
    return draw(BETA, key, size, options, a, b)


@public
def dirichlet(key: Key, alpha: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw rows of non-negative shares that sum to 1.

    The density is ``prod(x**(alpha - 1)) / B(alpha)`` on the simplex. The last axis of ``alpha``
    is the row, and its leading axes broadcast to ``size``, so the result has the shape
    ``(*size, alpha.shape[-1])``. An ``alpha`` of 0 gets the share 0.
    """
    return draw(DIRICHLET, key, size, options, alpha)
