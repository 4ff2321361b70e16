"""The noncentral chi-square density and tails, in y = x / 2, a = df / 2 and mu = nonc / 2.

y has the gamma distribution of shape a + j, for j from the Poisson distribution of mean mu. The sum
over j is a Bessel function of the order a - 1, at 2 sqrt(mu y). The radius is the hypotenuse of the
two. For a small radius the density is that sum, and else Debye's expansion (DLMF 10.41.3).

A tail is the like sum of gamma tails. Its terms form a smooth peak, so where that is wide, every
h-th term stands for h of them: the error of this trapezoidal rule is below exp(-pi**2 j / h**2).
"""

import math
from functools import cache
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas.control import branch, is_negligible, iterate, patched
from .._formulas.exact import two_sum
from ._gaussian import INVERSE_ROOT_TWO_PI, mills_ratio
from ._incomplete_gamma import Point, Tail, leading_term
from ._saddle_point import log_quotient
from ._series import LOG_ROOT_TWO_PI, log_factorial, log_minus_excess, outward, polynomial

_DEBYE_START, _DEBYE_TERMS, _SERIES_TERMS, _NODES = 40, 10, 64, 40


def half_df(xp: Namespace, df: Array) -> Array:
    """The gamma shape, which the least float leaves positive."""
    return xp.where(df / 2 > 0, df / 2, df)


def halving_loss(xp: Namespace, df: Array) -> Array:
    """Half of df over ``half_df``. It is 1, unless df is an odd multiple of the least float."""
    return xp.where(df < 2 * xp.finfo(df.dtype).smallest_normal, df / (2 * half_df(xp, df)), 1.0)


class _Saddle(NamedTuple):
    """The terms peak at ``j = mu * ratio``. The exponent holds only for a large radius."""

    radius: Array
    ratio: Array
    exponent: Array


def _saddle(xp: Namespace, y: Array, a: Array, mu: Array) -> _Saddle:
    # The unit is floored to give it no derivative, since that of sqrt(0) is infinite.
    order, unit = a - 1, xp.floor(xp.maximum(a, xp.sqrt(y) * xp.sqrt(mu))) + 1
    radius = unit * xp.sqrt((order / unit) * (order / unit) + 4 * ((y / unit) * (mu / unit)))
    radius = patched(xp, radius, radius == math.inf, float(xp.finfo(radius.dtype).max))
    first, first_error = two_sum(y, -mu)
    second, second_error = two_sum(first, -a)
    middle = order / 2 + radius / 2
    # The ratio solves mu ratio**2 + order ratio = y.
    ratio, excess = y / middle, ((second + 1) + (first_error + second_error)) / (mu + middle)
    near = order * log_minus_excess(xp, 1 + excess, excess) - mu * excess * excess
    far = order * log_quotient(xp, y, middle) + ((radius - y) - mu)
    return _Saddle(radius, ratio, xp.where((ratio > 0.25) & (ratio < 4), near, far))


@cache
def _debye_polynomials() -> list[list[float]]:
    """Each ``U_k(p) / p**k``, in powers of p**2 (DLMF 10.41.9)."""
    rows = [[1.0]]
    for k in range(_DEBYE_TERMS):
        row = [0.0] * (k + 2)
        for i, coefficient in enumerate(rows[-1]):
            m = k + 2 * i
            row[i] += coefficient * (m / 2 + 1 / (8 * (m + 1)))
            row[i + 1] -= coefficient * (m / 2 + 5 / (8 * (m + 3)))
        rows.append(row)
    return rows


def noncentral_log_density(xp: Namespace, x: Array, df: Array, nonc: Array) -> Array:
    y, a, mu = x / 2, half_df(xp, df), nonc / 2
    order, t = a - 1, y * mu
    is_small = order * order + 4 * t < _DEBYE_START**2

    def step(k: Array, term: Array, total: Array) -> tuple[Array, Array, Array]:
        for i in range(1, 5):
            j = 4 * k + i
            term = term * t / ((j + 1) * (a + j))
            total = total + term
        return ~is_negligible(xp, term, total, float(xp.finfo(x.dtype).eps)), term, total

    def series() -> Array:
        total = a + iterate(xp, _SERIES_TERMS // 4, step, is_small, t, t)[1]
        power = xp.where((order == 0) & (x == 0), 0.0, order * (xp.log(x) - math.log(2)))
        return (power - y - mu) + (xp.log(total) - log_factorial(xp, a))

    def debye() -> Array:
        radius, _, exponent = _saddle(xp, y, a, mu)
        square = (order / radius) * (order / radius)
        total = polynomial(1 / radius, [polynomial(square, row) for row in _debye_polynomials()])
        return exponent + (xp.log(total) - xp.log(radius) / 2 - LOG_ROOT_TWO_PI)

    found = branch(xp, is_small, series, debye) - math.log(2)
    return patched(xp, found, (x < 0) | (x == math.inf), -math.inf)


def _log_mixture(xp: Namespace, x: Array, a: Array, mu: Array, peak: Array, upper: Array) -> Array:
    stride, epsilon = xp.floor(xp.sqrt(peak / 4.5)), float(xp.finfo(x.dtype).eps)
    # Whole numbers on a grid that floats hold exactly.
    grid = 2.0 ** xp.ceil(xp.log2((4 * peak + 4) * epsilon))
    grid = xp.where(grid > 1, grid, 1.0)
    stride = xp.maximum(xp.round(stride / grid) * grid, grid)

    def step(k: Array, first: Array, last: Array, total: Array) -> tuple[Array, ...]:
        j = xp.floor(peak / grid) * grid + stride * outward(xp, k)
        exponent, factor = _mixture_term(xp, x, a, mu, xp.abs(j), upper)
        first = xp.where(k == 0, exponent, first)
        # Only the rounding of a huge exponent can reach this limit.
        term = xp.where(j >= 0, xp.exp(xp.clip(exponent - first, -math.inf, 40.0)) * factor, 0.0)
        # Derivatives at mu = 0 need the first few terms, however small they are.
        return (term + last >= epsilon / 8 * total) | (k < 8), first, term, total + term

    everywhere = xp.zeros_like(peak) == 0
    first, _, total = iterate(xp, 2 * _NODES + 1, step, everywhere, 0.0, 0.0, 0.0)
    return first + xp.log(total * stride)


def _mixture_term(
    xp: Namespace, x: Array, a: Array, mu: Array, j: Array, upper: Array
) -> tuple[Array, Array]:
    """A Poisson probability times a gamma tail, as an exponent and a factor."""
    exponent, norm = leading_term(xp, j, Point(mu, xp.zeros_like(mu), xp.log(mu)))
    # What rounding adds to the shape is made up for by the point, at about its velocity.
    shape, error = two_sum(a, j)
    tail = Tail.of(
        xp, shape, Point(x / 2, -error * xp.clip(x / 2 / shape, 0.0, 1.0), xp.log(x) - math.log(2))
    )
    # Far out, the ratio's product with a tiny shape would underflow.
    taken = xp.where(tail.is_upper & (x > 20000), tail.ratio, 1.0)
    tail = tail._replace(exponent=tail.exponent + xp.log(taken), ratio=tail.ratio / taken)
    is_own = tail.is_upper == upper
    exponent = xp.where(j == 0, -mu, exponent) + xp.where(is_own, tail.exponent, 0.0)
    return exponent, norm * xp.where(is_own, tail.factor() * tail.ratio, 1 - tail.own())


def noncentral_tail(
    xp: Namespace, x: Array, df: Array, nonc: Array, upper: Array, *, log: bool
) -> Array:
    """The upper tail where ``upper`` is 1, and the lower one where it is 0, for x > 0."""
    y, a, mu, epsilon = x / 2, half_df(xp, df), nonc / 2, float(xp.finfo(x.dtype).eps)
    # The tail that is not near 1.
    is_upper = (y - mu > a) | ((a + mu < 0.5) & (a * (xp.log(x) - math.log(2)) - mu > -0.7))
    radius, ratio, exponent = _saddle(xp, y, a, mu)
    peak = xp.where(a > 1, mu * ratio, xp.abs(radius - 1) / 2)
    own = _log_mixture(xp, x, a, mu, peak, is_upper)
    # Where floats cannot tell the terms apart, the signed root of the exponent is normal.
    is_normal = (peak > 2.0**-20 / epsilon**2) | (exponent < -1 / (4 * epsilon))
    z = xp.clip(xp.sqrt(-exponent) * math.sqrt(2), 0.0, 2.0**100)
    normal = exponent + xp.log(mills_ratio(xp, z) * INVERSE_ROOT_TWO_PI)
    own = xp.where(is_normal & (radius > _DEBYE_START), normal, own)
    if log:
        return xp.where(is_upper == (upper != 0), own, xp.log1p(-xp.exp(own)))
    return xp.where(is_upper == (upper != 0), xp.exp(own), -xp.expm1(own))
