"""The noncentral chi-square density and tails, in y = x / 2, a = df / 2 and mu = nonc / 2.

y has the gamma distribution of shape a + j, for j from the Poisson distribution of mean mu. The sum
over j is a Bessel function of the order a - 1, at 2 sqrt(mu y). The radius is the hypotenuse of the
two. For a small radius the density is that sum, and else Debye's expansion (DLMF 10.41.3).

A tail is the like sum of gamma tails.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas import Special, is_negligible, iterate, patched, two_sum
from ._gamma import GAMMA_TAIL
from ._incomplete_gamma import Point, Tail, leading_term
from ._normal import INVERSE_ROOT_TWO_PI, mills_ratio
from ._saddle_point import Ratio, is_regular, log_factorial_remainder, log_quotient
from ._series import LOG_ROOT_TWO_PI, log_factorial, log_minus_excess, polynomial

_DEBYE_START, _DEBYE_TERMS, _SERIES_TERMS, _RECURRENCE_TERMS = 40, 10, 64, 600
# Derivatives at mu = 0 need the first few terms, however small they are.
_LEAST_TERMS, _MOST_TERMS = 8, 128
# Below this, strides would misjudge the terms next to j = 0.
_LEAST_WIDE_PEAK = 40


def half_df(xp: Namespace, df: Array) -> Array:
    """The gamma shape, which the least float leaves positive."""
    return xp.where(df / 2 > 0, df / 2, df)


def halving_loss(xp: Namespace, df: Array) -> Array:
    """Half of df over ``half_df``. It is 1, unless df is an odd multiple of the least float."""
    return xp.where(df < 2 * xp.finfo(df.dtype).smallest_normal, df / (2 * half_df(xp, df)), 1.0)


def log_poisson_mixture(
    xp: Namespace,
    mu: Array,
    peak: Array,
    terms: Callable[[Array], Sequence[Array]],
    means: int = 0,
    least: int = 0,
    is_wanted: Array = True,
) -> list[Array]:
    """The logarithm of a mixture from j = ``least`` on, and some means under its terms.

    ``terms(j)`` gives the logarithm of a component, and then the quantities to average. The terms
    form one smooth peak, so where that is wide, every h-th term stands for h of them. The error of
    this trapezoidal rule is below ``exp(-pi**2 j / h**2)``.
    """
    epsilon = float(xp.finfo(mu.dtype).eps)
    stride = xp.floor(xp.sqrt(xp.where(peak > _LEAST_WIDE_PEAK, peak / 4.5, 1.0)))
    # Large nodes are exact only as multiples of a power of 2, and huge ones not even so.
    stride = xp.where(peak > 1 / 256 / epsilon, 2.0 ** xp.floor(xp.log2(stride)), stride)
    is_huge = peak > 1 / 256 / epsilon**2
    centre = xp.floor(xp.where(xp.abs(peak - mu) < 8 * epsilon * mu, mu, peak) / stride) * stride
    centre = xp.where(centre < least, least, centre)

    def weighted(j: Array) -> list[Array]:
        log_term, *rest = terms(j)
        ratio = Ratio(xp, mu / j, (mu - j) / j, xp.log(mu) - xp.log(j))
        return [log_term - (ratio.deviance(j, j - mu) + log_factorial_remainder(xp, j)), *rest]

    def step(k: Array, first: Array, last: Array, *sums: Array) -> list[Array]:
        half = xp.floor(k / 2)
        j = centre + stride * xp.where(k == 2 * half, half, -1 - half)  # 0, -1, 1, -2, 2, ...
        logarithm, *rest = weighted(xp.abs(j))
        first = xp.where(k == 0, logarithm, first)
        weight = xp.where(j >= least, xp.exp(xp.clip(logarithm - first, -math.inf, 64.0)), 0.0)
        parts = [weight, *(xp.where(weight > 0, weight * own, 0.0) for own in rest)]
        new = [old + part for old, part in zip(sums, parts, strict=True)]
        goes_on = (weight + last > epsilon / 8 * new[0]) | (k < _LEAST_TERMS)
        return [goes_on & xp.isfinite(first), first, weight, *new]

    first, _, total, *sums = iterate(xp, _MOST_TERMS, step, is_wanted, *[0.0] * (3 + means))
    width = xp.where(is_huge, xp.sqrt(centre) / INVERSE_ROOT_TWO_PI, total * stride)
    logarithm = xp.where(xp.isfinite(first), first + xp.log(width), first)
    return [logarithm, *(own / total for own in sums)]


def log_mixed_tail(
    xp: Namespace, mu: Array, peak: Array, log_tail: Callable[[Array], Array], is_wanted: Array
) -> Array:
    """A mixture of tails. For a tiny shape, the first term may be far from its neighbours."""
    (rest,) = log_poisson_mixture(
        xp, mu, peak, lambda j: [log_tail(j)], least=1, is_wanted=is_wanted
    )
    return xp.logaddexp(log_tail(0.0) - mu, rest)


def mixed_hazard(xp: Namespace, log_density: Array, log_tail: Array, mean_ratio: Array) -> Array:
    """Far out the logarithms cancel. There the mean of the terms' tails over densities serves."""
    is_far = log_tail < (-1e4 if xp.dtype == "float64" else -100.0)
    return patched(xp, xp.exp(log_density - log_tail), is_far, 1 / mean_ratio)


def mean_over_shapes(
    xp: Namespace, x: Array, df: Array, nonc: Array, of_shape: Callable[[Array], Array]
) -> Array:
    """The mean of ``of_shape(a + j)``, with j weighted by its term of the density at x.

    Those weights depend on y and mu only through their product. Here it is split so that both
    factors of a term peak at one j, and so no large logarithms cancel, however far out x lies.
    """
    y, a, mu = x / 2, half_df(xp, df), nonc / 2
    point = xp.floor(a / 2 + xp.hypot(a / 2, xp.sqrt(y) * xp.sqrt(mu))) + 1
    # At a mean of 0 only one term is left, which cannot tell how the next one grows.
    mean = mu * (y / point) + xp.minimum(a, 1.0) * float(xp.finfo(x.dtype).smallest_normal) ** 0.4

    def terms(j: Array) -> list[Array]:
        exponent, norm = leading_term(xp, a + j, Point(point, xp.zeros_like(y), xp.log(point)))
        return [exponent + xp.log(norm * (a + j)), of_shape(a + j)]

    # For a tiny shape, the second term may be far above the first.
    peak = xp.where(mean * point > a, xp.maximum(mean, 1.0), mean)
    return log_poisson_mixture(xp, mean, peak, terms, means=1)[1]


class _Saddle(NamedTuple):
    """The terms peak at ``j = mu * ratio``. The exponent holds only for a large radius."""

    radius: Array
    ratio: Array
    exponent: Array


def _saddle(xp: Namespace, x: Array, a: Array, mu: Array) -> _Saddle:
    y = x / 2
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
    # Half of a subnormal x is rounded, so the logarithm takes x itself.
    far = order * (log_quotient(xp, x, middle) - math.log(2)) + ((radius - y) - mu)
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


def _log_density(xp: Namespace, x: Array, df: Array, nonc: Array) -> Array:
    y, a, mu = x / 2, half_df(xp, df), nonc / 2
    order, t = a - 1, y * mu
    is_small = order * order + 4 * t < _DEBYE_START**2

    def step(k: Array, term: Array, total: Array) -> tuple[Array, Array, Array]:
        """Four terms share a division."""
        top, bottom = 0.0, 1.0
        for i in range(1, 5):
            factor = (4 * k + (i + 1)) * (a + (4 * k + i))
            top, bottom = xp.fma(top, factor, t**i), bottom * factor
        term, total = term / bottom * t**4, xp.fma(term / bottom, top, total)
        return ~is_negligible(xp, term, total, float(xp.finfo(x.dtype).eps)), term, total

    total = a + iterate(xp, _SERIES_TERMS // 4, step, is_small, t, t)[1]
    power = patched(xp, order * (xp.log(x) - math.log(2)), (order == 0) & (x == 0), 0.0)
    series = (power - y - mu) + (xp.log(total) - log_factorial(xp, a))

    radius, _, exponent = _saddle(xp, x, a, mu)
    square = (order / radius) * (order / radius)
    total = polynomial(1 / radius, [polynomial(square, row) for row in _debye_polynomials()])
    debye = exponent + (xp.log(total) - xp.log(radius) / 2 - LOG_ROOT_TWO_PI)

    found = patched(xp, series, ~is_small, debye) - math.log(2)
    return patched(xp, found, (x < 0) | (x == math.inf), -math.inf)


NONCENTRAL_LOG_DENSITY = Special("noncentral_log_density", ("x", "df", "nonc"), _log_density)


def _by_recurrence(
    xp: Namespace, x: Array, a: Array, mu: Array, peak: Array, upper: Array
) -> tuple[Array, Array]:
    """The logarithm of a tail by sums of positive terms, and where those have converged.

    With the Poisson probabilities w[j] and the leading terms d[j] of the shapes a + j, the upper
    tail's terms are ``w[j] (Q + d[0] + ... + d[j - 1])``, and the lower's are
    ``d[j] (w[0] + ... + w[j])``. All are in units of ``w[0] d[0]``.
    """
    y, floats = x / 2, xp.finfo(x.dtype)
    epsilon, longest = float(floats.eps), 250 if floats.bits == 64 else 8

    def step(k: Array, _: Array, term: Array, product: Array, total: Array) -> tuple[Array, ...]:
        inverse = 1 / ((k + 1) * (a + (k + 1)))
        of_weight, of_leading = mu * (a + (k + 1)) * inverse, y * (k + 1) * inverse
        following = product * (of_weight * of_leading)
        term = xp.where(upper, (term + product) * of_weight, xp.fma(term, of_leading, following))
        goes_on = (k < peak + 1) | (term > total * (epsilon / 4))
        return goes_on, goes_on, term, following, total + term

    is_short = (peak < longest) & (a < 4 * longest) & (y < 10 * longest) & is_regular(xp, y)
    first = xp.where(upper, a / (x * GAMMA_TAIL(x, a, 2.0, 1.0, upper=True, hazard=True)), 1.0)
    is_unfinished, *_, total = iterate(
        xp, _RECURRENCE_TERMS, step, is_short, True, first, 1.0, first
    )
    exponent, norm = leading_term(xp, a, Point(y, xp.zeros_like(y), xp.log(x) - math.log(2)))
    is_found = ~is_unfinished & is_regular(xp, first * epsilon) & (total < math.inf)
    return (exponent - mu) + xp.log(norm * total), is_found


def noncentral_tail(
    xp: Namespace, x: Array, df: Array, nonc: Array, upper: Array, log: bool
) -> Array:
    """The upper tail where ``upper`` holds, and else the lower one, for x > 0."""
    y, a, mu, epsilon = x / 2, half_df(xp, df), nonc / 2, float(xp.finfo(x.dtype).eps)
    # The tail that is not near 1.
    is_upper = (y - mu > a) | ((a + mu < 0.5) & (a * (xp.log(x) - math.log(2)) - mu > -0.7))
    radius, ratio, exponent = _saddle(xp, x, a, mu)
    peak = xp.where(a > 1, mu * ratio, xp.abs(radius - 1) / 2)
    short, is_found = _by_recurrence(xp, x, a, mu, peak, is_upper)
    # Where floats cannot tell the terms apart, the signed root of the exponent is normal.
    is_normal = (peak > 2.0**-20 / epsilon**2) | (exponent < -1 / (4 * epsilon))
    z = xp.clip(xp.sqrt(-exponent) * math.sqrt(2), 0.0, 2.0**100)
    normal = exponent + xp.log(mills_ratio(xp, z) * INVERSE_ROOT_TWO_PI)

    def log_tail(j: Array) -> Array:
        shape, error = two_sum(a, j)
        plain = (GAMMA_TAIL(x, shape, 2.0, 1.0, upper=side, log=True) for side in (True, False))
        # What rounding adds to the shape is made up for by the point, at about its velocity.
        moved = Point(y, -error * xp.clip(y / shape, 0.0, 1.0), xp.log(x) - math.log(2))
        exact = Tail.of(xp, shape, moved).logarithm(is_upper)
        is_rounded = xp.abs(error) > 16 * epsilon * xp.sqrt(shape + 1)
        return patched(xp, xp.where(is_upper, *plain), is_rounded, exact)

    mixed = log_mixed_tail(xp, mu, peak, log_tail, ~is_found)
    own = patched(
        xp, short, ~is_found, xp.where(is_normal & (radius > _DEBYE_START), normal, mixed)
    )
    if log:
        return xp.where(is_upper == upper, own, xp.log1p(-xp.exp(own)))
    return xp.where(is_upper == upper, xp.exp(own), -xp.expm1(own))
