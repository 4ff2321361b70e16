"""Hypergeometric probabilities, of the 2 x 2 table [[a, b], [c, d]] given its margins.

A tail of few terms is summed. A longer one is the integral of its terms' smooth interpolation by
gamma functions, and a correction from the differences about its end. So the work is bounded.
"""

import math

from .._arrays import Array, Namespace
from .._formulas import iterate, patched, product_less
from ._quadrature import integral
from ._saddle_point import Ratio
from ._series import deviance, polynomial
from ._stirling import from_one

# Terms are smooth if they spread over 12 or more, and fall by less than exp(-0.4) at first. Any
# others are negligible after _MOST_TERMS.
_LEAST_VARIANCE, _LARGEST_RATE, _MOST_TERMS = 144, 0.4, 160
# The integral ends where a parabola in the terms' logarithm has fallen by this much.
_LOG_CUTOFF = 42
# From scripts/hypergeometric_rules.py.
_END_WEIGHTS = (
    0.05984979299564494,
    -0.00855555593504448,
    0.00202784677685052,
    -0.00048559573118554924,
    9.934977992661571e-05,
    -1.546661444853505e-05,
    1.5892000897396522e-06,
    -7.981009139050703e-08,
)


def determinant(xp: Namespace, a: Array, d: Array, b: Array, c: Array) -> Array:
    """``a d - b c``, to full precision. It is the total times a's surplus over its mean."""
    product = b * c
    return product_less(xp, a, d, product) - product_less(xp, b, c, product)


def log_probability(xp: Namespace, a: Array, d: Array, b: Array, c: Array) -> Array:
    """The table's log-probability. With the least cell first, no terms cancel near 0."""
    swaps = xp.minimum(b, c) < xp.minimum(a, d)
    a, d, b, c = (xp.where(swaps, x, y) for x, y in ((b, a), (c, d), (a, b), (d, c)))
    a, d, total = xp.minimum(a, d), xp.maximum(a, d), (b + d) + (a + c)
    surplus, first, second = determinant(xp, a, d, b, c) / total, (a + b) / total, (c + d) / total
    means = first * (a + c), second * (b + d), first * (b + d), second * (a + c)

    def of_cell(cell: Array, mean: Array, residual: Array) -> Array:
        ratio = Ratio(xp, mean / cell, -residual / cell, xp.log(mean) - xp.log(cell))
        return ratio.rough_deviance(cell, residual)

    deviances = sum(map(of_cell, (a, d, b, c), means, (surplus, surplus, -surplus, -surplus)))

    def error(cell: Array) -> Array:
        return patched(xp, from_one(xp, cell), cell == 0, 0.0)

    pairs = (a + b, b), (a + c, c), (c + d, d), (b + d, total)
    errors = sum(error(top) - error(bottom) for top, bottom in pairs) - error(a)
    logarithm = xp.where(
        a > 0,
        xp.log((a + b) * (a + c) / (b * c) * (means[1] / (2 * math.pi * a * d))),
        xp.where(d > 0, xp.log1p(-surplus / d), xp.log(2 * math.pi * means[1])),
    )
    return xp.where(xp.minimum(b, c) == 0, 0.0, logarithm / 2 + errors - deviances)


def _ratio(a: Array, d: Array, b: Array, c: Array, j: Array) -> Array:
    """Term j + 1 over term j."""
    return (a - j) * (d - j) / ((b + (j + 1)) * (c + (j + 1)))


def _midpoint_error(y: Array) -> Array:
    """``log Gamma(y + 1/2)`` less ``y log y - y + log sqrt(2 pi)``, by DLMF 5.11.8."""
    return polynomial(1 / (y * y), (-1 / 24, 7 / 2880, -31 / 40320)) / y


def tail_sum(xp: Namespace, a: Array, d: Array, b: Array, c: Array) -> Array:
    """The probability that the first cell is at most a, over that of a, for a below the mean."""
    middles = [cell + 0.5 for cell in (a, d, b, c)]
    curvature = sum(1 / middle for middle in middles)
    excess = determinant(xp, b, c, a, d) + ((b - a) + (c - d)) / 2
    rate = xp.log1p(excess / (middles[0] * middles[1]))
    is_smooth = (curvature < 1 / _LEAST_VARIANCE) & (rate < _LARGEST_RATE)

    def add(i: Array, term: Array, total: Array) -> tuple[Array, ...]:
        for j in (4 * i + offset for offset in range(4)):
            term = term * _ratio(a, d, b, c, j)
            total = total + term
        return term > total * (float(xp.finfo(a.dtype).eps) / 16), term, total

    def smooth() -> Array:
        length = 2 * _LOG_CUTOFF / (rate + xp.sqrt(rate * rate + 2 * _LOG_CUTOFF * curvature))
        first = sum(map(_midpoint_error, middles))

        def term(t: Array) -> Array:
            x = length * t - 0.5
            pairs = zip(middles, (-x, -x, x, x), strict=True)
            growths = (deviance(xp, m + s, m, s) + _midpoint_error(m + s) for m, s in pairs)
            return xp.exp(first - x * rate - sum(growths))

        total, ahead, behind = length * integral(xp, 24, term, is_smooth), 1.0, 1.0
        for i, weight in enumerate(_END_WEIGHTS):
            behind = behind * _ratio(b, c, a, d, i)
            total, ahead = total + weight * (ahead - behind), ahead * _ratio(a, d, b, c, i)
        return total

    _, summed = iterate(xp, _MOST_TERMS // 4, add, ~is_smooth, 1.0, 1.0)
    return xp.where(is_smooth, smooth(), summed)
