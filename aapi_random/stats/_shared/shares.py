"""The probabilities of categories along a last axis, from themselves or from their logits.

Libraries differentiate these in reverse, so each branch is finite where it is not taken.
"""

import math
from typing import NamedTuple

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import shape_of
from ..._arrays.sums import folded_sum
from ...special._exact import row_sum, two_sum
from ...special._series import polynomial

# How far a short row of probabilities may sum from 1, by the dtype that it was rounded to.
SUM_TOLERANCE = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5, "float64": 1e-9}
# (exp(d) - 1 - d) / d**2
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 15))


def along_row(xp: Namespace, values: Array) -> Array:
    """The sum over the last axis, which is kept."""
    return folded_sum(xp, values, [values.ndim - 1])


def rounding_of_sum(dtype: str, length: int) -> float:
    """How much farther from 1 the length of a normalised row, such as a softmax, may take its sum.

    Each addition in the normaliser may round, up to about the root of the precision in all. Half
    precision is summed in float32, and the small entries of float16 underflow.
    """
    epsilon, most = (2.0**-52, 2**26) if dtype == "float64" else (2.0**-23, 2**12)
    return min(length, most) * epsilon + (length * 2.0**-25 if dtype == "float16" else 0.0)


def sum_tolerance(given: Array, dtype: str) -> float:
    """How far from 1 the sum of each row may be, for a result of ``dtype``."""
    names = {dtypes.name_of(getattr(given, "dtype", dtype)), dtype} & SUM_TOLERANCE.keys()
    length = max(shape_of(given)[-1:], default=1)
    return max(max(SUM_TOLERANCE[name], rounding_of_sum(name, length)) for name in names)


def sums_to(xp: Namespace, counts: Array, total: Array) -> Array:
    """Whether a row holds whole numbers from 0 on, with this sum.

    Where the floats skip whole numbers, the counts and the total have been rounded.
    """
    epsilon = float(xp.finfo(counts.dtype).eps)
    allowed = xp.where(total > 2 / epsilon, 2 * epsilon * total, 0.0)
    are_counts = xp.all((counts >= 0) & (xp.floor(counts) == counts), axis=-1, keepdims=True)
    return are_counts & (xp.abs(row_sum(xp, counts)[0] - total) <= allowed)


class Shares(NamedTuple):
    """``rest`` is ``1 - p``. ``log`` stays finite where p underflows, and is 0 where p is not
    ``possible``. From logits it is ``below + lost - log_total``, where the first two are exactly
    how far a logit lies below the largest.
    """

    p: Array
    rest: Array
    log: Array
    possible: Array
    below: Array = None
    lost: Array = None
    log_total: Array = None

    @classmethod
    def of_probabilities(cls, xp: Namespace, p: Array) -> "Shares":
        return cls(p, 1 - p, xp.log(xp.where(p > 0, p, 1.0)), p > 0)

    @classmethod
    def of_logits(cls, xp: Namespace, logits: Array) -> "Shares":
        peak, possible = xp.max(logits, axis=-1, keepdims=True), logits > -math.inf
        below = logits - peak
        weights, is_top = xp.exp(below), logits == peak
        # The sum less 1, in which the largest weight does not round the others away.
        beyond = xp.where(is_top, xp.expm1(below), weights)
        excess = along_row(xp, beyond) + (along_row(xp, xp.astype(is_top, logits.dtype)) - 1)
        p, log_total = weights / (1 + excess), xp.log1p(excess)
        rest = xp.where(is_top, (excess - beyond) / (1 + excess), 1 - p)
        below, lost = two_sum(xp.where(possible, logits, peak), -peak)
        return cls(
            p, rest, xp.where(possible, below - log_total, 0.0), possible, below, lost, log_total
        )


def relative_entropy(xp: Namespace, first: Shares, second: Shares) -> Array:
    """``sum(p log(p / q))``, as that of ``p log(p / q) - p + q``, of which none is negative."""
    p, q, both = first.p, second.p, first.possible & second.possible
    step = xp.where(both, second.log - first.log, 0.0)
    is_near = both & (xp.abs(step) < 0.3)
    # An error that a whole row shares cancels to first order.
    if first.below is None and second.below is None:
        near = xp.log1p(xp.where(is_near, q - p, 0.0) / xp.where(is_near, p, 1.0))
    elif first.below is None or second.below is None:
        near = xp.where(is_near, step, 0.0)
    else:
        moved = (second.below - first.below) + (second.lost - first.lost)
        near = xp.where(is_near, moved - (second.log_total - first.log_total), 0.0)
    series = p * near * near * polynomial(near, _EXP_SERIES)
    terms = xp.where(is_near, series, (q - p) - p * step)
    return along_row(xp, xp.where(first.possible & ~second.possible, math.inf, terms))
