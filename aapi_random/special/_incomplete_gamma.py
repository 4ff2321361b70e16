"""The regularised incomplete gamma functions, as kernels/special/incomplete_gamma.h has them.

These are differentiated for the second derivatives, so no step may cancel in its slope.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas.control import branch, iterate, patched
from .._formulas.differentiation import push_forward
from .._formulas.exact import product_less
from .._formulas.formula import Special
from ._digamma import digamma_parts
from ._gaussian import INVERSE_ROOT_TWO_PI, mills_ratio, mills_remainder
from ._saddle_point import Ratio, is_regular
from ._series import (
    log1p_cubic_part,
    log_factorial,
    log_factorial_slope,
    log_minus_excess,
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


def _mills_slope(xp: Namespace, z: Array) -> Array:
    return xp.where(z < 1, z * _MILLS_RATIO(z) - 1, -_MILLS_RATIO(z) / (z + mills_remainder(xp, z)))


# Its slope is stated, since that of its fit loses digits that a large shape magnifies.
_MILLS_RATIO = Special(
    "fitted mills_ratio",
    ["z"],
    mills_ratio,
    partials=lambda xp, z: {"z": partial(_mills_slope, xp, z)},
)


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
    normal = (1 + after * inverse) * root * _MILLS_RATIO(xp.abs(eta) * root)
    return normal + xp.where(deviation < 0, -total, total)


def leading_term(xp: Namespace, a: Array, point: Point) -> tuple[Array, Array]:
    """``(exponent, norm)`` with ``y**a exp(-y) / Gamma(a + 1) = norm * exp(exponent)``."""
    y, low, log_y = point
    is_large = a >= _LARGE_SHAPE

    def large() -> Array:
        deviation, ratio = (y - a) + low, y / a
        # A deviance of 700 would magnify the rounding of the ratio past 1e-12.
        lost = (low - product_less(xp, a, ratio, y)) * (deviation / y)
        excess = deviation / a
        is_near = xp.abs(excess) < 0.3
        found = a * log_minus_excess(xp, ratio, xp.where(is_near, excess, ratio - 1))
        found = found - xp.where(is_near, 0.0, lost)
        return xp.where(is_regular(xp, ratio), found, a * (log_y - xp.log(a)) - deviation)

    def norm() -> Array:
        return INVERSE_ROOT_TWO_PI * xp.exp(-stirling_error(xp, a)) / xp.sqrt(a)

    def overflowed() -> Array:
        """A shape near the largest float can make up for it."""
        log_ratio = xp.clip(log_y - xp.log(a), 0.0, 2000.0)
        return a * (log_ratio - xp.expm1(log_ratio))

    exponent = branch(xp, is_large, large, lambda: a * log_y - log_factorial(xp, a) - y)
    exponent = branch(xp, y == math.inf, overflowed, lambda: exponent)
    return exponent, branch(xp, is_large, norm, lambda: 1.0)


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

        def of_small_shape() -> Array:
            taylor = polynomial(power, _EXPM1_SERIES)
            first = depth * xp.where(xp.abs(power) < 0.1, taylor, xp.expm1(power) / power)
            return (first + _alternating_series(xp, a, y, near_one)) * xp.exp(y)

        def below() -> Array:
            return branch(xp, near_one, of_small_shape, lambda: _power_series(xp, a, y, series))

        def near_mean() -> Array:
            return _uniform(xp, a, deviation) / xp.where(deviation < 0, 1.0, a)

        def above() -> Array:
            return branch(xp, fraction, lambda: 1 / _fraction(xp, a, y, fraction) / y, near_mean)

        is_upper = near_one | (~series & (deviation >= 0)) | fraction
        return Tail(xp, a, is_upper, *leading_term(xp, a, point), branch(xp, series, below, above))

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
        y, near = _bounded(xp, point.y), found
        is_far = _regions(xp, a, y)[1]
        found = branch(xp, is_far, lambda: _fraction(xp, a, y, is_far) * rate / scale, lambda: near)
        found = branch(
            xp,
            point.y == math.inf,
            lambda: _overflowed_hazard(xp, a, point) * rate / scale,
            lambda: found,
        )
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

    def below() -> Array:
        return -slope(lambda a, y: _power_series(xp, a, y, series), score) * (x / a)

    def above() -> Array:
        return slope(lambda a, y: 1 / _fraction(xp, a, y, fraction), score + 1 / a) * (scale / rate)

    def near_mean() -> Array:
        return slope(lambda a, y: _uniform(xp, a, y - a), score) * (xp.where(y < a, -x, x) / a)

    def overflowed() -> Array:
        return (score + 1 / a) / _overflowed_hazard(xp, a, point) * (scale / rate)

    found = branch(xp, series, below, lambda: branch(xp, fraction, above, near_mean))
    found = branch(xp, point.y == math.inf, overflowed, lambda: found)
    found = patched(xp, found, (x <= 0) | (x == math.inf), 0.0)
    return patched(xp, _checked(xp, found, a), a == 0, 0.0)
