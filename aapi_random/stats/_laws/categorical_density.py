"""The formulas of a categorical law: a table for each row, in which the points are looked up.

They may run in the caller's library, as composed.py describes. A row is measured against its
largest entry, so the logarithm of a probability near 1 keeps its digits.
"""

import math
from functools import cached_property, partial
from types import MappingProxyType

from ..._arrays import Array, dtypes
from ..._arrays.sums import sum_to
from ..._engine.rules import LOGITS, WEIGHTS
from ..._formulas.control import branch, constant, current
from ...special._logarithms import expm1_minus_x
from .._base.count_quantile import is_tie
from .._base.density import Density
from .._base.law import Law
from .._shared.lookups import look_up, tally, whole_numbers

# A running sum of so few terms stays within the error that a quantile allows for at a tie.
_PLAIN_SUM = 64


class Categories(Density):
    """What belongs to a whole row keeps the last axis, with length 1."""

    is_discrete = True

    @cached_property
    def _is_good(self) -> Array:
        xp, (row,), (rule,) = self.xp, self.parameters, self.intervals.values()
        is_live = xp.any(row > rule.low, axis=-1, keepdims=True)
        return is_live & xp.all(rule.holds(row), axis=-1, keepdims=True)

    @cached_property
    def _row(self) -> Array:
        """With ones in place of a bad one."""
        return self.xp.where(self._is_good, self.parameters[0], 1.0)

    @cached_property
    def _numbers(self) -> Array:
        return whole_numbers(self.xp, self._row.shape[-1])

    @cached_property
    def _is_top(self) -> Array:
        """At the first of the largest entries. ``argmax`` may need an int64 that a device lacks."""
        xp, k = self.xp, self._numbers
        is_largest = self._row == xp.max(self._row, axis=-1, keepdims=True)
        return k == xp.min(xp.where(is_largest, k, k.shape[0]), axis=-1, keepdims=True)

    @cached_property
    def _peak(self) -> Array:
        return self._sum(self.xp.where(self._is_top, self._row, 0.0))

    @cached_property
    def _is_live(self) -> Array:
        raise NotImplementedError

    @cached_property
    def _weights(self) -> Array:
        """Over the largest."""
        raise NotImplementedError

    @cached_property
    def _log_weights(self) -> Array:
        """With 0 for a weight of 0."""
        raise NotImplementedError

    def _in_parameter(self, in_logits: Array, tallies: Array, total: Array, log: bool) -> Array:
        """A gradient, from that in the logits, each category's cotangent and the terms' total."""
        raise NotImplementedError

    @cached_property
    def _rest(self) -> Array:
        return self._sum(self.xp.where(self._is_top, 0.0, self._weights))

    @cached_property
    def _shares(self) -> Array:
        return self._weights / (1 + self._rest)

    @cached_property
    def _log_shares(self) -> Array:
        """Finite, and to be read where a category is live."""
        return self._log_weights - self.xp.log1p(self._rest)

    def _sum(self, values: Array) -> Array:
        return self.xp.sum(values, axis=-1, keepdims=True)

    def valid(self) -> Array:
        return self._is_good

    def support(self) -> tuple[Array, Array]:
        xp, k = self.xp, self.xp.astype(self._numbers, self._row.dtype)
        least = xp.min(xp.where(self._is_live, k, math.inf), axis=-1, keepdims=True)
        return least, xp.max(xp.where(self._is_live, k, 0.0), axis=-1, keepdims=True)

    def mean(self) -> Array:
        return self._sum(self._shares * self.xp.astype(self._numbers, self._row.dtype))

    def variance(self) -> Array:
        xp, k = self.xp, self.xp.astype(self._numbers, self._row.dtype)
        steps = k - self._sum(xp.where(self._is_top, k, 0.0))
        return self._sum(self._shares * (steps - self._sum(self._shares * steps)) ** 2)

    def entropy(self) -> Array:
        return self.xp.log1p(self._rest) - self._sum(self._shares * self._log_weights)

    def kl(self, other: Law) -> Array:
        """A sum of the terms ``p log(p / q) - p + q``, none of which is negative."""
        assert isinstance(other, Categories)
        xp, p, q = self.xp, self._shares, other._shares
        log_ratio = xp.where(self._is_live, self._log_shares - other._log_shares, 0.0)
        is_near = self._is_live & (xp.abs(log_ratio) < 0.25)
        near = p * expm1_minus_x(xp, xp.where(is_near, -log_ratio, 0.0))
        terms = xp.where(is_near, near, p * log_ratio + (q - p))
        return self._sum(xp.where(self._is_live & ~other._is_live, math.inf, terms))

    def _entries(self, table: Array, index: Array, before: float, after: float) -> Array:
        """Of a table that has one more entry at each end. A NaN x reads one past those."""
        xp = self.xp
        ends = [xp.full_like(table[..., :1], end) for end in (before, after, math.nan)]
        padded = xp.concat([ends[0], table, *ends[1:]], axis=-1)
        return look_up(xp, xp.where(self._is_good, padded, math.nan), index)

    def _place(self, is_exact: bool) -> Array:
        """Of x in such a table. If it must be exact, any other x is taken for the last."""
        xp, x, length = self.xp, self.x, self._row.shape[-1]
        is_inside = (x < length) & ((x >= 0) & (xp.floor(x) == x) if is_exact else x >= 0)
        index = xp.astype(xp.where(is_inside, x, float(length)), self._numbers.dtype) + 1
        if not is_exact:
            index = xp.where(x < 0, 0, index)
        return xp.where(xp.isnan(x), length + 2, index)

    def probability(self, log: bool) -> Array:
        nothing = -math.inf if log else 0.0
        table = self.xp.where(self._is_live, self._log_shares, nothing) if log else self._shares
        return self._entries(table, self._place(is_exact=True), nothing, nothing)

    def gradient(self, name: str, log: bool) -> Array:
        """Of ``sum(cotangent * probability(log))``, in x or the parameter."""
        xp, shape = self.xp, tuple(self._row.shape)
        cotangent, undefined = self.inputs["cotangent"], xp.isnan(self.x) | ~self._is_good[..., 0]
        if name == "x":
            terms = xp.where(undefined & (cotangent != 0), math.nan, xp.zeros_like(self.x))
            return sum_to(xp, terms, self.x.shape)
        # The last entry of the table counts the undefined points whose cotangent is not 0.
        index = xp.where(undefined, shape[-1] + 2, self._place(is_exact=True))
        weights = xp.where(undefined, xp.astype(cotangent != 0, cotangent.dtype), cotangent)
        sums = tally(xp, (*shape[:-1], shape[-1] + 3), index, weights)
        tallies = xp.where(self._is_live, sums[..., 1:-2], 0.0) if log else sums[..., 1:-2]
        counts = tallies if log else tallies * self._shares
        others, total = self._sum(xp.where(self._is_top, 0.0, counts)), self._sum(counts)
        at_top = (counts * self._rest - others) / (1 + self._rest)
        in_logits = xp.where(self._is_top, at_top, counts - total * self._shares)
        found = self._in_parameter(in_logits, tallies, total, log)
        return xp.where(sums[..., -1:] == 0, found, math.nan)

    def _running(self, values: Array, upper: bool, scan: Array) -> Array:
        """A scan up to each category, or over those after it, with that of the whole row last."""
        xp = self.xp
        found = scan(xp.flip(values, axis=-1) if upper else values)
        if not upper:
            return found
        found = xp.flip(found, axis=-1)
        return xp.concat([found[..., 1:], found[..., :1]], axis=-1)

    def _log_sums(self, logs: Array) -> Array:
        """The logarithms of running sums, by doubling the span. Hillis and Steele (1986)."""
        xp, span = self.xp, 1
        while span < logs.shape[-1]:
            a, b = logs[..., span:], logs[..., :-span]
            top, other = xp.where(a > b, a, b), xp.where(a > b, b, a)
            logs = xp.concat([logs[..., :span], top + xp.log1p(xp.exp(other - top))], axis=-1)
            span *= 2
        return logs

    def _summed(self, weights: Array, upper: bool) -> Array:
        """Running sums of weights of at most 1, whose roundings do not pile up along a long row."""
        xp, length = self.xp, weights.shape[-1]
        scan = partial(xp.cumulative_sum, axis=-1)
        if length <= _PLAIN_SUM:
            return self._running(weights, upper, scan)
        # Multiples of this unit add up exactly, and what they leave is small.
        unit = float(xp.finfo(weights.dtype).eps) * 2 ** int(length).bit_length()
        coarse = xp.floor(weights / unit) * unit
        return self._running(coarse, upper, scan) + self._running(weights - coarse, upper, scan)

    def _absent_part(self, upper: bool) -> Array:
        """What the weights of 0 add to each tail. That is 0, but it has a derivative in them."""
        return constant(self.xp, 0.0)

    def _tails(self, upper: bool, log: bool) -> Array:
        """At each category."""
        xp, (least, greatest) = self.xp, self.support()
        k = xp.astype(self._numbers, self._row.dtype)
        own, others = self._absent_part(upper), self._absent_part(not upper)
        nothing, everything = (-math.inf, xp.log1p(-others)) if log else (own, 1 - others)
        if log:
            absent = -float(xp.finfo(k.dtype).max)
            logs = xp.where(self._is_live, self._log_shares, absent)
            rest = self._tails(not upper, log=False)
            near = xp.log1p(-xp.where(rest < 0.5, rest, 0.0))
            far, lowest = self._running(logs, upper, self._log_sums), -0.9 * math.log(-absent)
            if own.ndim:
                far = far + xp.log1p(own * xp.exp(-xp.where(far > lowest, far, lowest)))
            found = xp.where(rest < 0.5, near, far)
        else:
            sums = self._summed(self._weights, upper)
            found = sums / sums[..., -1:]
        found = xp.where(k < least, everything if upper else nothing, found)
        return xp.where(k >= greatest, nothing if upper else everything, found)

    def tail(self, upper: bool, log: bool) -> Array:
        ends = (-math.inf, 0.0) if log else (0.0, 1.0)
        table, index = self._tails(upper, log), self._place(is_exact=False)
        return self._entries(table, index, ends[upper], ends[not upper])

    def search(self, upper: bool, dtype: str) -> Array:
        """The quantile of x, by bisection in the tails as users of this dtype see them."""
        xp, q, length = self.xp, self.x, self._row.shape[-1]
        rounded = xp.astype(self._tails(upper, log=False), getattr(xp, dtypes.precision_of(dtype)))
        tails, (least, greatest) = xp.astype(rounded, q.dtype), (x[..., 0] for x in self.support())

        def tail_before(index: Array) -> Array:
            return look_up(xp, tails, xp.clip(index, 1, length) - 1)

        def first_to_reach(level: Array) -> Array:
            passed = xp.zeros_like(level, dtype=self._numbers.dtype)
            for power in reversed(range((length - 1).bit_length())):
                tail = tail_before(ahead := passed + 2**power)
                passed = xp.where(tail > level if upper else tail < level, ahead, passed)
            return passed

        index = first_to_reach(q)
        before = tail_before(index)
        # Categories of weight 0 may lie between a tie and the count after it.
        tied = is_tie(xp, q, before, tail_before(index + 1))
        index = branch(xp, tied, lambda: first_to_reach(before), lambda: index)
        k = xp.minimum(xp.maximum(xp.astype(index, q.dtype), least), greatest)
        k = xp.where(q == float(not upper), greatest, k)
        return xp.where((q >= 0) & (q <= 1) & self._is_good[..., 0], k, math.nan)


class CategoricalDensity(Categories):
    name = "categorical"
    intervals = MappingProxyType({"p": WEIGHTS})
    cores = ("p",)

    @cached_property
    def _is_live(self) -> Array:
        return self._row > 0

    @cached_property
    def _weights(self) -> Array:
        return self.xp.where(self._is_top, 1.0, self._row / self._peak)

    @cached_property
    def _log_weights(self) -> Array:
        xp = self.xp
        is_regular = self._weights >= xp.finfo(self._row.dtype).smallest_normal
        is_tiny = self._is_live & ~is_regular
        top, bottom = (xp.where(is_tiny, x, 1.0) for x in (self._row, self._peak))
        return xp.log(xp.where(is_regular, self._weights, top)) - xp.log(bottom)

    def _absent_part(self, upper: bool) -> Array:
        if current.get().is_sealed:  # Nothing takes a derivative.
            return super()._absent_part(upper)
        xp, k = self.xp, self._numbers
        sums = self._summed(xp.where(self._is_live, 0.0, self._shares), upper)
        return xp.where(k == k.shape[0] - 1, 0.0, sums) if upper else sums

    def _in_parameter(self, in_logits: Array, tallies: Array, total: Array, log: bool) -> Array:
        """But for the largest weight, ``in_logits`` has a factor that may underflow."""
        xp, row = self.xp, self.xp.where(self._is_live, self._row, 1.0)
        found = (-total if log else tallies - total) / (1 + self._rest) / self._peak
        return xp.where(
            self._is_top, in_logits / self._peak, found + tallies / row if log else found
        )


class CategoricalByLogitsDensity(Categories):
    name = "categorical"
    header = "categorical_by_logits"
    intervals = MappingProxyType({"logits": LOGITS})
    cores = ("logits",)

    @cached_property
    def _is_live(self) -> Array:
        return self._row - self._peak > -math.inf

    @cached_property
    def _weights(self) -> Array:
        return self.xp.where(self._is_live, self.xp.exp(self._log_weights), 0.0)

    @cached_property
    def _log_weights(self) -> Array:
        return self.xp.where(self._is_live & ~self._is_top, self._row - self._peak, 0.0)

    def _in_parameter(self, in_logits: Array, tallies: Array, total: Array, log: bool) -> Array:
        return in_logits
