"""The regularised incomplete gamma functions, as kernels/special/incomplete_gamma.h has them.

These are differentiated for the second derivatives, so no step may cancel in its slope.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas import iterate, patched, product_less, push_forward
from ._normal import INVERSE_ROOT_TWO_PI, MILLS_RATIO
from ._polygamma import digamma_parts
from ._saddle_point import Ratio, is_regular
from ._series import (
    log1p_cubic_part,
    log1pmx,
    log_factorial,
    log_factorial_slope,
    polynomial,
    stirling_error,
)

_LARGE_SHAPE, _FRACTION_START, _TERMS, _UNIFORM_TERMS = 12, 3.0, 44, 26
_EXPM1_SERIES = tuple(1 / math.factorial(n) for n in range(1, 13))


class Point(NamedTuple):
    """``y = x * rate / scale``, what rounding took from it, and its logarithm past underflow."""

    y: Array
    low: Array
    log: Array

    @staticmethod
    def of(xp: Namespace, x: Array, scale: Array, rate: Array) -> "Point":
        """The scale or the rate is 1."""
        product = x * rate
        y = product / scale
        low = (product_less(xp, x, rate, product) - product_less(xp, y, scale, product)) / scale
        log = xp.where(is_regular(xp, y), xp.log(y), xp.log(x) + (xp.log(rate) - xp.log(scale)))
        return Point(y, xp.where(xp.isfinite(low), low, 0.0), log)


def _regions(xp: Namespace, a: Array, y: Array) -> tuple[Array, Array]:
    """Where the series and the fraction serve. The uniform expansion has the rest."""
    is_large, edge = a >= _LARGE_SHAPE, xp.where(a > _FRACTION_START, a, _FRACTION_START)
    return y < xp.where(is_large, 0.3 * a, edge), y >= xp.where(is_large, 2.35 * a, edge)


def _power_series(xp: Namespace, a: Array, y: Array, wanted: Array) -> Array:
    def step(k: Array, total: Array) -> tuple[Array, Array]:
        return wanted, 1 + total * y / (a + (_TERMS - k))

    return iterate(xp, _TERMS, step, wanted, 1.0)[0]


def _alternating_series(xp: Namespace, a: Array, y: Array, wanted: Array) -> Array:
    def step(k: Array, total: Array) -> tuple[Array, Array]:
        n = _TERMS - k
        return wanted, y / n * (1 / (a + n) - total)

    return iterate(xp, _TERMS, step, wanted, 0.0)[0]


def _fraction(xp: Namespace, a: Array, y: Array, wanted: Array) -> Array:
    """The standard density over Q."""

    def step(k: Array, rest: Array) -> tuple[Array, Array]:
        n = _TERMS - k
        return wanted, n * ((a - n) / ((y - a) + (2 * n + 1) + rest))

    return 1 + (1 - a + iterate(xp, _TERMS, step, wanted, 0.0)[0]) / y


@cache
def uniform_coefficients() -> list[float]:
    """Those of ``eta / excess`` in eta, where ``eta**2 / 2 = excess - log1p(excess)``."""
    # Those of the excess follow from excess * excess' = eta * (1 + excess).
    c, d = [Fraction(0), Fraction(1)], [Fraction(1)]
    for n in range(2, _UNIFORM_TERMS + 2):
        c.append((c[-1] - sum((n + 1 - i) * c[i] * c[n + 1 - i] for i in range(2, n))) / (n + 1))
        d.append(-sum((c[i + 1] * d[-i] for i in range(1, n)), Fraction(0)))
    return [float(x) for x in d]


def _uniform(xp: Namespace, a: Array, deviation: Array) -> Array:
    """The tail on the side of ``deviation = y - a``, over the leading term."""
    excess, inverse, root = deviation / a, 1 / a, xp.sqrt(a)
    # The square of eta / excess.
    square = xp.where(
        xp.abs(excess) < 0.3,
        1 - 2 * excess * log1p_cubic_part(excess),
        2 * (excess - xp.log1p(excess)) / (excess * excess),
    )
    eta, total, beta, after = excess * xp.sqrt(square), 0.0, 0.0, 0.0
    for n in range(_UNIFORM_TERMS, 0, -1):
        beta, after = uniform_coefficients()[n] + inverse * ((n + 1) * after), beta
        total = eta * total + beta
    # MILLS_RATIO states its slope. That of the fit would lose digits that a large shape magnifies.
    normal = (1 + after * inverse) * root * MILLS_RATIO(xp.abs(eta) * root)
    return normal + xp.where(deviation < 0, -total, total)


def leading_term(xp: Namespace, a: Array, point: Point) -> tuple[Array, Array]:
    """``(exponent, norm)`` with ``y**a exp(-y) / Gamma(a + 1) = norm * exp(exponent)``."""
    y, low, log_y = point
    is_large, deviation, ratio = a >= _LARGE_SHAPE, (y - a) + low, y / a
    # A deviance of 700 would magnify the rounding of the ratio past 1e-12.
    lost, excess = (low - product_less(xp, a, ratio, y)) * (deviation / y), deviation / a
    large = a * log1pmx(xp, excess, ratio) - xp.where(xp.abs(excess) < 0.3, 0.0, lost)
    large = xp.where(is_regular(xp, ratio), large, a * (log_y - xp.log(a)) - deviation)
    exponent = xp.where(is_large, large, a * log_y - log_factorial(xp, a) - y)
    # A shape near the largest float can make up for a y that overflows.
    log_ratio = xp.clip(log_y - xp.log(a), 0.0, 2000.0)
    exponent = xp.where(y == math.inf, a * (log_ratio - xp.expm1(log_ratio)), exponent)
    norm = INVERSE_ROOT_TWO_PI * xp.exp(-stirling_error(xp, a)) / xp.sqrt(a)
    return exponent, xp.where(is_large, norm, 1.0)


class Tail(NamedTuple):
    """One tail, which is never near 1: ``exp(exponent) * norm * ratio``, times a if the upper."""

    xp: Namespace
    a: Array
    is_upper: Array
    exponent: Array
    norm: Array
    ratio: Array

    @staticmethod
    def of(xp: Namespace, a: Array, point: Point) -> "Tail":
        y = _bounded(xp, point.y)
        (series, fraction), deviation = _regions(xp, a, y), (y - a) + point.low
        # Here Q is about a times the exponential integral, which 1 - P would lose.
        depth = log_factorial_slope(xp, a) - point.log
        power = a * depth
        near_one = series & (a < 0.5) & (power < 0.7)
        taylor = polynomial(power, _EXPM1_SERIES)
        first = depth * xp.where(xp.abs(power) < 0.1, taylor, xp.expm1(power) / power)
        of_small_shape = (first + _alternating_series(xp, a, y, near_one)) * xp.exp(y)
        below = xp.where(near_one, of_small_shape, _power_series(xp, a, y, series))
        near_mean = _uniform(xp, a, deviation) / xp.where(deviation < 0, 1.0, a)
        above = xp.where(fraction, 1 / _fraction(xp, a, y, fraction) / y, near_mean)
        is_upper = near_one | (~series & (deviation >= 0)) | fraction
        return Tail(xp, a, is_upper, *leading_term(xp, a, point), xp.where(series, below, above))

    def factor(self) -> Array:
        return self.norm * self.xp.where(self.is_upper, self.a, 1.0)

    def own(self) -> Array:
        return self.xp.exp(self.exponent) * (self.factor() * self.ratio)

    def value(self, upper: Array) -> Array:
        """Q where ``upper``, and else P."""
        own = self.own()
        return self.xp.where(self.is_upper == upper, own, 1 - own)

    def logarithm(self, upper: Array) -> Array:
        xp = self.xp
        own = self.exponent + (xp.log(self.factor()) + xp.log(self.ratio))
        return xp.where(self.is_upper == upper, own, xp.log1p(-self.own()))

    def elasticity(self, upper: Array) -> Array:
        """y times the density, over that tail."""
        xp, own = self.xp, self.own()
        found = xp.where(self.is_upper, 1.0, self.a) / self.ratio
        return xp.where(self.is_upper == upper, found, found * own / (1 - own))


def _bounded(xp: Namespace, y: Array) -> Array:
    return xp.where(y == math.inf, float(xp.finfo(y.dtype).max), y)


def _overflowed_hazard(xp: Namespace, a: Array, point: Point) -> Array:
    """The standard density over Q, which is ``1 - a / y`` where y overflows."""
    return -xp.expm1(xp.log(a) - point.log)


def _checked(xp: Namespace, values: Array, a: Array) -> Array:
    return patched(xp, values, ~((a > 0) & (a < math.inf)), math.nan)


def gamma_tail(
    xp: Namespace,
    x: Array,
    a: Array,
    scale: Array,
    rate: Array,
    *,
    upper: bool,
    log: bool,
    hazard: bool,
) -> Array:
    """A tail of the gamma distribution, its logarithm, or the density over it."""
    x = xp.where(x < 0, 0.0, x)
    point = Point.of(xp, x, scale, rate)
    tail = Tail.of(xp, a, point)
    if not hazard:
        return _checked(xp, tail.logarithm(upper) if log else tail.value(upper), a)
    # The leading term may underflow where the density does not.
    other = xp.exp(tail.exponent - xp.log(x) + xp.log(tail.norm * a)) / (1 - tail.own())
    found = xp.where(tail.is_upper == upper, tail.elasticity(upper) / x, other)
    if upper:
        y = _bounded(xp, point.y)
        is_far = _regions(xp, a, y)[1]
        far = xp.where(y < point.y, _overflowed_hazard(xp, a, point), _fraction(xp, a, y, is_far))
        found = xp.where(is_far | (y < point.y), far * rate / scale, found)
    return _checked(xp, found, a)


def gamma_velocity(xp: Namespace, x: Array, a: Array, scale: Array, rate: Array) -> Array:
    """dx / da at a fixed probability: minus the cdf's slope in a, over the density."""
    point = Point.of(xp, x, scale, rate)
    y, (base, rest) = _bounded(xp, point.y), digamma_parts(xp, a)
    # The slope of the leading term's logarithm.
    score = (
        Ratio(xp, point.y / base, (point.y - base) / base, point.log - xp.log(base)).log() - rest
    )
    series, fraction = _regions(xp, a, y)

    def slope(multiple: Callable[[Array, Array], Array], score: Array) -> Array:
        value, tangent = push_forward(multiple, [a, y], [1.0, None])
        return value * score + tangent

    below = -slope(lambda a, y: _power_series(xp, a, y, series), score) * (x / a)
    above = slope(lambda a, y: 1 / _fraction(xp, a, y, fraction), score + 1 / a) * (scale / rate)
    near_mean = slope(lambda a, y: _uniform(xp, a, y - a), score) * (xp.where(y < a, -x, x) / a)
    overflowed = (score + 1 / a) / _overflowed_hazard(xp, a, point) * (scale / rate)
    found = xp.where(series, below, xp.where(fraction, above, near_mean))
    found = xp.where(point.y == math.inf, overflowed, found)
    found = patched(xp, found, (x <= 0) | (x == math.inf), 0.0)
    return patched(xp, _checked(xp, found, a), a == 0, 0.0)
