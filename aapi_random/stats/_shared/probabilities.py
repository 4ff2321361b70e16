"""Formulas for a row of probabilities, given as themselves, as weights or as logits."""

import math
from typing import NamedTuple

from ..._arrays import Array, Namespace, dtypes
from ..._arrays.shapes import shape_of
from ..._formulas import patched, two_sum
from ...special._logarithms import expm1_minus_x
from ...special._saddle_point import is_regular

# How far a short row of probabilities may sum from 1, by the dtype that it was rounded to.
SUM_TOLERANCE = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5, "float64": 1e-9}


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


def sum_less(xp: Namespace, values: Array, part: Array) -> Array:
    """A row's sum less a part of it, to full precision however little is left."""
    return (xp.row_sum(values) - part) + xp.row_sum_error(values)


def sums_to(xp: Namespace, counts: Array, total: Array, is_allowed: Array) -> Array:
    """Whether a row holds whole numbers from 0 on that are all allowed, and has this sum.

    Where the floats skip whole numbers, the counts and the total have been rounded.
    """
    epsilon = float(xp.finfo(counts.dtype).eps)
    tolerance = xp.where(total > 2 / epsilon, 2 * epsilon * total, 0.0)
    is_count = (counts >= 0) & (xp.floor(counts) == counts) & is_allowed
    return xp.abs(xp.row_sum(xp.where(is_count, counts, math.nan)) - total) <= tolerance


def _totals(xp: Namespace, weights: Array, weight: Array) -> tuple[Array, Array, Array]:
    """The sum of weights whose largest is 1, its logarithm, and the fraction beside one weight."""
    total = xp.row_sum(weights)
    return total, xp.log1p(sum_less(xp, weights, 1.0)), sum_less(xp, weights, weight) * (1 / total)


class Probabilities(NamedTuple):
    """The probabilities ``weight / total`` of the categories of a row.

    Attributes:
        weight: From weights or logits, the largest is 1, so a probability near 1 keeps its digits.
        log_weight: It stays finite where the weight underflows.
        total: NaN for a bad row of weights or logits.
        complement: ``1 - p``.
        jacobian: The derivative of a category's weight in its own parameter, over the total.
        log_weight_error: What rounding took from ``log_weight``, for logits alone.
    """

    weight: Array
    log_weight: Array
    total: Array
    log_total: Array
    complement: Array
    is_possible: Array
    jacobian: Array
    log_weight_error: Array = None

    @classmethod
    def as_given(cls, xp: Namespace, p: Array) -> "Probabilities":
        return cls(p, xp.log(p), 1.0, 0.0, 1 - p, p > 0, 1.0)

    @classmethod
    def of_weights(cls, xp: Namespace, row: Array, entry: Array = None) -> "Probabilities":
        """The probability of each entry of the row, or of one ``entry`` that was picked from it."""
        largest, entry = xp.row_max(row), row if entry is None else entry
        weight, weights = entry / largest, xp.where(row >= 0, row / largest, math.nan)
        far_log = xp.log(entry) - xp.log(largest)
        log_weight = patched(xp, xp.log(weight), ~is_regular(xp, weight) & (entry > 0), far_log)
        jacobian = 1 / xp.row_sum(weights) / largest
        return cls(weight, log_weight, *_totals(xp, weights, weight), entry > 0, jacobian)

    @classmethod
    def of_logits(cls, xp: Namespace, row: Array, entry: Array = None) -> "Probabilities":
        largest = xp.row_max(row)
        log_weight, error = two_sum(row if entry is None else entry, -largest)
        weight, weights = xp.exp(log_weight), xp.exp(row + -largest)
        jacobian, is_possible = weight * (1 / xp.row_sum(weights)), log_weight > -math.inf
        return cls(weight, log_weight, *_totals(xp, weights, weight), is_possible, jacobian, error)

    @property
    def p(self) -> Array:
        return self.weight * (1 / self.total)

    @property
    def log(self) -> Array:
        return self.log_weight - self.log_total

    def surplus(self, xp: Namespace) -> Array:
        """How far the probabilities sum beyond 1, which they can only if they are ``as_given``."""
        return sum_less(xp, self.weight, 1.0) if isinstance(self.total, float) else 0.0

    def log_ratio(self, xp: Namespace, other: "Probabilities") -> Array:
        """``log(p / q)`` where p is possible. An error that a row shares cancels in ``kl``."""
        ratio = self.log_weight - other.log_weight
        if xp.has_spare_digits:
            return ratio - (self.log_total - other.log_total)
        if self.log_weight_error is None and other.log_weight_error is None:
            near = xp.log1p((self.weight - other.weight) / other.weight)
            ratio = xp.where((xp.abs(ratio) < 0.3) & is_regular(xp, other.weight), near, ratio)
        elif self.log_weight_error is not None and other.log_weight_error is not None:
            error = self.log_weight_error - other.log_weight_error
            ratio = ratio + xp.where(other.is_possible, error, 0.0)
        return ratio - (self.log_total - other.log_total)

    def kl(self, xp: Namespace, other: "Probabilities") -> Array:
        """``sum(p log(p / q) - p + q)``, of whose terms none is negative."""
        p, q, log_ratio = self.p, other.p, self.log_ratio(xp, other)
        near = p * expm1_minus_x(xp, -log_ratio)
        terms = xp.where(xp.abs(log_ratio) < 0.25, near, p * log_ratio + (q - p))
        terms = xp.where(self.is_possible, xp.where(other.is_possible, terms, math.inf), q)
        if not xp.has_spare_digits:
            return xp.row_sum(terms)
        # The textbook's sum needs no other pass over the row than the one for the totals.
        ratios = xp.where(self.is_possible, self.weight * (self.log_weight - other.log_weight), 0.0)
        plain = xp.row_sum(ratios) / self.total - (self.log_total - other.log_total)
        plain = plain + (other.surplus(xp) - self.surplus(xp))
        return patched(xp, plain, ~((plain > 1e-9) & (plain < math.inf)), xp.row_sum(terms))

    def kl_slopes(self, xp: Namespace, other: "Probabilities") -> tuple[Array, Array]:
        """The derivatives of ``kl`` in both rows. ``p log p`` counts as constant where p is 0."""
        kl, p = self.kl(xp, other), self.p
        log_ratio = xp.where(self.is_possible, self.log_ratio(xp, other), -1.0)
        is_normalised = not isinstance(self.total, float)
        first = self.jacobian * (log_ratio - kl if is_normalised else log_ratio)
        if other.log_weight_error is None:
            second = other.jacobian * xp.where(self.is_possible, -xp.expm1(log_ratio), 1.0)
        elif xp.has_spare_digits:
            second = other.p - p
        else:
            is_near = xp.abs(log_ratio) < 0.25
            second = xp.where(is_near, p * xp.expm1(-log_ratio), other.p - p)
        return xp.where(kl == math.inf, 0.0, first), xp.where(kl == math.inf, 0.0, second)
