"""The quantiles of a mixture of continuous laws, by Newton's method between their own quantiles.

Between two distant components the cdf is flat to all its digits. So the equation takes from each
component only its smaller tail: the lower tails of those above x must balance the upper tails of
those below x, after the weight of the latter has been set against the level.
"""

import math
from collections.abc import Sequence
from typing import Any

from ..._arrays import Array, Namespace
from ..._formulas import iterate, patched
from .._base.derived_methods import log_complement
from .._base.traced_law import TracedLaw

# After the first steps, every other one is a bisection. About 64 of those close any bracket.
_FREE_STEPS, _MOST_STEPS = 14, 160


def _middle(xp: Namespace, low: Array, high: Array) -> Array:
    """The point that about as many floats lie below as above."""
    floats = xp.finfo(None)
    sizes = [xp.clip(abs(x), float(floats.smallest_normal), float(floats.max)) for x in (low, high)]
    geometric = xp.copysign(xp.sqrt(sizes[0]) * xp.sqrt(sizes[1]), low + high)
    is_short = high - low < xp.minimum(*sizes)
    return xp.where(is_short, low / 2 + high / 2, xp.where((low < 0) & (high > 0), 0.0, geometric))


class MixtureQuantile:
    """The search for one of the methods ppf, isf, ilogcdf and ilogsf, with a ``Blend``."""

    def __init__(self, parts: Sequence[TracedLaw], blend: Any, method: str, q: Array) -> None:
        self.parts, self.blend, self.xp = parts, blend, blend.xp
        xp, is_log, is_of_sf = blend.xp, "log" in method, method.endswith("sf")
        levels = (xp.exp(q), -xp.expm1(q)) if is_log else (q, 1 - q)
        logs = (q, log_complement(xp, q)) if is_log else (xp.log(q), xp.log1p(-q))
        # The search takes the smaller of the two tails.
        self.level, self.log_level = xp.minimum(*levels), xp.minimum(*logs)
        self.is_upper = logs[not is_of_sf] < logs[is_of_sf]
        each = [part.evaluate(method, q) for part in parts]
        self.bracket = 0.0 - blend.greatest([-x for x in each]), blend.greatest(each)

    def balance(self, x: Array) -> tuple[Array, Array, Array]:
        """The logarithm of the two sides' ratio, its slope, and the size of its rounding."""
        xp, blend, is_upper = self.xp, self.blend, self.is_upper
        lower, upper, densities = (
            [part.evaluate(own, x) for part in self.parts] for own in ("logcdf", "logsf", "logpdf")
        )
        are_below = [a > b for a, b in zip(lower, upper, strict=True)]
        taken = blend.mean([xp.where(is_upper, ~own, own) + 0.0 for own in are_below])
        left, sides, slope = self.level - taken, [], 0.0
        log_left = xp.where(taken + left == left, self.log_level, xp.log(abs(left)))
        for is_lower, tails in (True, lower), (False, upper):

            def log_sum(logs: Sequence[Array], is_lower: bool = is_lower) -> Array:
                pairs = zip(are_below, logs, strict=True)
                own = [
                    xp.where(~below if is_lower else below, log, -math.inf) for below, log in pairs
                ]
                return blend.log_mean(own, False)

            has_rest = xp.where(left < 0, ~is_upper, is_upper)
            rest = xp.where(has_rest if is_lower else ~has_rest, log_left, -math.inf)
            sides.append(xp.logaddexp(log_sum(tails), rest))
            slope += xp.exp(log_sum(densities) - sides[-1])
        # In a gap of the support both sides are 0, and the quantile is the gap's lower end.
        miss = xp.where(xp.maximum(*sides) == -math.inf, math.inf, sides[0] - sides[1])
        return miss, slope, xp.minimum(-xp.maximum(*sides), float(xp.finfo(None).max))

    def value(self) -> Array:
        xp, eps, (low, high) = self.xp, float(self.xp.finfo(None).eps), self.bracket

        def step(k: Array, x: Array, low: Array, high: Array) -> list[Array]:
            miss, slope, size = self.balance(x)
            low, high = xp.where(miss < 0, x, low), xp.where(miss < 0, high, x)
            newton, middle = x - miss / slope, _middle(xp, low, high)
            is_inside = (low <= newton) & (newton <= high) & (slope < math.inf)
            is_close = (abs(miss) < eps**0.6 * size) & (abs(newton - x) <= eps**0.6 * abs(x))
            is_done = is_inside & (is_close | (abs(miss) <= 2 * eps * size))
            is_free = (k < _FREE_STEPS) | (xp.floor(k / 2) == k / 2)
            is_open = (low < middle) & (middle < high) & ~xp.isnan(miss)
            x = xp.where(is_done | (is_inside & is_free & is_open), newton, middle)
            x = xp.where(is_done | is_open, x, xp.where(xp.isnan(miss), math.nan, high))
            return [is_open & ~is_done, x, low, high]

        end = xp.where(self.is_upper, high, low)
        is_searched = (self.log_level > -math.inf) & (low < high)
        first = xp.where(xp.isfinite(end) | ~is_searched, end, _middle(xp, low, high))
        x = iterate(xp, _MOST_STEPS, step, is_searched, first, low, high)[0]
        # A bracket that never left an infinite end holds no float.
        x = patched(xp, x, abs(x) >= float(xp.finfo(None).max) / 2, end)
        return patched(xp, xp.stop_gradient(x), ~(self.blend.is_valid() & (low <= high)), math.nan)

    def value_with_derivatives(self) -> Array:
        """Two more steps leave the value as it is, and give it its first three derivatives."""
        xp, x = self.xp, self.value()
        left = xp.stop_gradient(self.balance(x)[0])
        for _ in range(2):
            miss, slope, _ = self.balance(x)
            x = xp.where((slope > 0) & xp.isfinite(miss + slope), x - (miss - left) / slope, x)
        (low, high), is_end = self.bracket, self.log_level == -math.inf
        return patched(xp, x, is_end & ~xp.isnan(x), xp.where(self.is_upper, high, low))
