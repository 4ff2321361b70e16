"""Both tails of the beta distribution, and how its quantiles move with the shapes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._arrays import Array, Namespace
from ..._formulas import patched, push_forward
from .._logarithms import log1mexp
from .._polygamma import digamma_parts, log_minus_digamma
from .._series import log1pmx
from .expansions import SERIES_LIMIT, mills_ratio, series
from .log_beta import exact_digamma_rise, log_leading, log_peak, shifted
from .point import Point


class Tails(NamedTuple):
    """The tail on the side that the expansions take, and the density of the logit."""

    xp: Namespace
    is_upper: Array
    log_tail: Array
    log_other_tail: Array
    log_density: Array
    log_mills_ratio: Array

    def _either(self, upper: bool, own: Array, other: Array) -> Array:
        return self.xp.where(self.is_upper if upper else ~self.is_upper, own, other)

    def value(self, upper: bool) -> Array:
        return self._either(upper, self.xp.exp(self.log_tail), -self.xp.expm1(self.log_tail))

    def logarithm(self, upper: bool) -> Array:
        return self._either(upper, self.log_tail, self.log_other_tail)

    def hazard(self, upper: bool) -> Array:
        """The density of the logit over a tail."""
        other = self.log_density - self.log_other_tail
        return self.xp.exp(self._either(upper, -self.log_mills_ratio, other))


def tails(given: Point, peak: Array = None) -> Tails:
    """``peak`` is ``log_peak`` of the shapes, if the caller has it."""
    xp, is_upper = given.xp, given.is_high()
    at, peak = given.mirrored(is_upper), log_peak(xp, given.a, given.b) if peak is None else peak
    log_density, by_series = peak - given.deviance(), at.a < SERIES_LIMIT
    log_ratio, total = xp.log(mills_ratio(at, ~by_series)), series(at, by_series)
    rest = xp.log1p(at.a * total)
    power = at.a * at.log_of_x(shifted(xp, at.b), xp.ones_like(at.b))
    log_series = power + log_leading(xp, at.a, at.b) + rest
    log_tail = xp.where(by_series, log_series, log_density + log_ratio)
    log_ratio = xp.where(by_series, rest - at.b * xp.log1p(-at.x) - xp.log(at.a), log_ratio)
    log_tail = xp.where(log_tail > 0, 0.0, log_tail)
    # For a tiny a the other tail is a multiple of a, which may be too small for a float.
    base, shift = digamma_parts(xp, at.b)
    slope = at.log_of_x(base, xp.ones_like(base)) + (shift - 1 / at.b + np.euler_gamma) + total
    underflows = by_series & (log_tail > -float(xp.finfo(at.x.dtype).smallest_normal))
    log_other_tail = xp.where(underflows, xp.log(at.a) + xp.log(-slope), log1mexp(xp, log_tail))
    return Tails(xp, is_upper, log_tail, log_other_tail, log_density, log_ratio)


def at_even_odds(at: Point, tail: Array) -> Array:
    """A fair coin's tails are multiples of 2**-n, and its quantiles depend on their last bit."""
    xp, a, b = at[:3]
    most = 40 if xp.finfo(tail.dtype).bits == 64 else 14
    is_even = (at.x == 0.5) & (at.residual == (a - b) / 2)
    is_on_grid = is_even & (xp.floor(a) == a) & (xp.floor(b) == b) & (a + b <= most + 1)
    tail = xp.where(is_on_grid, xp.round(tail * 2.0**most) / 2.0**most, tail)
    return xp.where(is_even & (a == b), 0.5, tail)


def _with_slope(
    function: Callable[[Point], Array], at: Point, in_a: Array, holds_ratio: bool
) -> tuple[Array, Array]:
    """A function of the point, and its slope in log a where ``in_a``, and else in log b."""
    xp, a, b, x, y, bx, ay, residual, _ = at
    slopes = [(a, 0.0), (0.0, b), None, None, (0.0, bx), None, (ay, -bx), None]
    if holds_ratio:
        both = x * y
        slopes[2:5] = (both, -both), (-both, both), (bx * y, bx * x)
        slopes[6] = residual * y, residual * x
    tangents = [pair and xp.where(in_a, *pair) for pair in slopes]
    return push_forward(lambda *own: function(Point(xp, *own)), at[1:], tangents)


def velocity(given: Point, in_b: bool, holds_ratio: bool) -> Array:
    """The derivative in log a or log b, at a fixed probability, of the logit or else of log f."""
    xp, is_upper = given.xp, given.is_high()
    at, in_a = given.mirrored(is_upper), is_upper if in_b else ~is_upper
    own = given.mirrored() if in_b else given
    # The rise is proportional to a tiny step, and would lose its digits with a subnormal one.
    least = xp.clip(own.a, 0.0, 1.0) * (float(xp.finfo(own.a.dtype).smallest_normal) * 2.0**30)
    step = xp.maximum(own.b, least)
    rise = exact_digamma_rise(xp, own.a, step)
    by_series = at.a < SERIES_LIMIT

    def from_ratio() -> Array:
        ratio, slope = _with_slope(lambda own: mills_ratio(own, ~by_series), at, in_a, holds_ratio)
        return ratio * (own.log_power(holds_ratio) + rise) + slope

    def from_series() -> Array:
        total, slope = _with_slope(lambda own: series(own, by_series), at, in_a, holds_ratio)
        a, b, odds = at.a, at.b, at.a / at.b
        of_a = (
            at.log_of_x(a + b, a + 1) + log_minus_digamma(xp, a + 1) - log_minus_digamma(xp, a + b)
        )
        # Where a / b underflows, the quotient has its limit.
        curved = patched(xp, log1pmx(xp, odds) / odds, odds < 1e-30, -odds / 2)
        of_b = (
            curved + at.x if holds_ratio else xp.where(odds > 1, xp.log1p(odds) / odds, curved + 1)
        )
        power = xp.where(in_a, of_a + at.y if holds_ratio else of_a, of_b + rise / step)
        rest = slope + xp.where(in_a, total, 0.0)
        return xp.exp(-b * xp.log1p(-at.x)) * ((1 + a * total) * power + rest)

    slope = xp.where(by_series, from_series(), from_ratio())
    return xp.where(is_upper, slope, -slope)
