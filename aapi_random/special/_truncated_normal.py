"""The quantiles, mass and moments of a normal variable that is held to an interval.

The quantile is the generic twin of kernels/math/truncation.h. The moments are measured from the
mode. The density falls on each side of it, so each side's integrals are of positive terms, however
far out or narrow the interval is.
"""

from operator import mul
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas import Special
from ._normal import INVERSE_ROOT_TWO_PI, mills_ratio, mills_remainder, normal_isf
from ._quadrature import unit_rule
from ._series import polynomial

_PARAMETERS = ("loc", "scale", "low", "high")
_FAR_START = 4
# The quantile near a bound z is y times a series. These are its coefficients
# of y**(2 i) (z y)**j, in row i and column j.
_INVERSE_SERIES = (
    tuple(1 / n for n in range(1, 10)),
    (1 / 6, 7 / 24, 23 / 60, 163 / 360, 71 / 140, 617 / 1120),
    (7 / 120, 127 / 720, 29 / 84, 1867 / 3360),
    (127 / 5040, 4369 / 40320),
)


def standardised(xp: Namespace, x: Array, origin: Array, scale: Array) -> Array:
    """``(x - origin) / scale``, even if the difference overflows."""
    overflows = xp.isfinite(x) & xp.isfinite(origin) & ~xp.isfinite(x - origin)
    # Halving is exact there. A compiler may not merge it with the division.
    half = xp.where(overflows, 0.5, xp.ones_like(x - origin))
    return (x * half - origin * half) / (scale * half)


def _mean_decay(slope: Array, square: Array) -> Array:
    """The mean of ``exp(-slope s - square s**2 / 2)`` over s in [0, 1], for small arguments."""
    before: Array = 0.0
    term: Array = 1.0
    total: Array = 0.0
    for k in range(1, 9):
        before, term = term, (slope * term + square * before) * (-1 / k)
        total = total + term / (k + 1)
    return 1 + total


def _far_distance(xp: Namespace, a: Array, tail: Array) -> Array:
    """The t at which ``Q(a + t)`` is ``tail`` times ``density(a) / a``."""
    excess = 1 / (a + mills_remainder(xp, a))
    first, depth = a + excess, -xp.log(tail * (1 + excess / a))
    t = 2 * (depth / first) / (1 + xp.sqrt(1 + 2 * excess * (depth / first)))
    for _ in range(2):
        excess = 1 / (a + t + mills_remainder(xp, a + t))
        hazard = a + t + excess
        newton = (t * (a + t / 2) + xp.log(hazard / first) - depth) / hazard
        t = t - newton * (1 + newton * excess / 2)
    return t


def truncated_quantile(
    xp: Namespace, lower: Array, upper: Array, loc: Array, scale: Array, low: Array, high: Array
) -> Array:
    """The x with these probabilities below and above it. They sum to 1."""
    near = 2.0**-6 if xp.finfo(lower.dtype).bits == 64 else 2.0**-4
    start, end = standardised(xp, low, loc, scale), standardised(xp, high, loc, scale)
    is_mirrored, width = start + end < 0, standardised(xp, high, low, scale)
    a, b = xp.where(is_mirrored, -end, start), xp.where(is_mirrored, -start, end)
    is_far = a > _FAR_START

    density_a = xp.where(is_far, a, INVERSE_ROOT_TWO_PI * xp.exp(-a * a / 2))
    density_b = xp.where(
        is_far, a * xp.exp(-width * (a + width / 2)), INVERSE_ROOT_TWO_PI * xp.exp(-b * b / 2)
    )
    beyond_a, above = density_a * mills_ratio(xp, xp.abs(a)), density_b * mills_ratio(xp, b)
    mass = xp.where(a > 0, beyond_a, 1 - beyond_a) - above
    is_narrow = width * xp.where(a > 1, a, 1.0) < 1.5 * near
    mean_density = density_a * _mean_decay(a * width, width * width)
    span = xp.where(is_narrow, (high - low) * mean_density, scale * mass)
    mass = xp.where(is_narrow, width * mean_density, mass)

    u, v = xp.where(is_mirrored, upper, lower), xp.where(is_mirrored, lower, upper)
    p, q = u * mass + xp.where(a > 0, 1 - beyond_a, beyond_a), v * mass + above
    step, z = xp.where(is_mirrored, -scale, scale), normal_isf(xp, xp.minimum(p, q))
    far = xp.where(is_mirrored, high, low) + step * _far_distance(xp, a, q)
    central = xp.where(p < q, -z, z) * (step / 2) + loc / 2
    x = xp.where(is_far, far, xp.where(scale > 1, 2 * central, loc + xp.where(p < q, -z, z) * step))

    bound, density = xp.where(u < v, a, -b), xp.where(u < v, density_a, density_b)
    part = xp.minimum(u, v) / density
    y = part * mass
    distance = (
        part * span * polynomial(y * y, [polynomial(bound * y, row) for row in _INVERSE_SERIES])
    )
    is_near = (y < near) & (y * xp.abs(bound) < near)
    x = xp.where(is_near, xp.where((u < v) != is_mirrored, low + distance, high - distance), x)
    return xp.minimum(xp.maximum(xp.where(xp.isnan(x), loc, x), low), high)


def mode_of(xp: Namespace, loc: Array, low: Array, high: Array) -> Array:
    """A bound wins a tie, so that the mode's slopes are those of the side that has a width."""
    return xp.where(loc <= low, low, xp.where(loc >= high, high, loc))


def slope_at(xp: Namespace, mode: Array, loc: Array, scale: Array) -> Array:
    """The mode in standard units, kept finite."""
    z, limit = standardised(xp, mode, loc, scale), float(xp.finfo(mode.dtype).max) / 8
    return xp.where(z > limit, limit, xp.where(z < -limit, -limit, z))


def is_remote(xp: Namespace, slope: Array) -> Array:
    """Whether ``slope_at`` has reached its limit, so that the mode is too far from loc."""
    return xp.abs(slope) >= float(xp.finfo(slope.dtype).max) / 8


class _Side(NamedTuple):
    """The mass is ``unit * factor``, and the mean square of the distance is ``mean * reach``."""

    unit: Array
    factor: Array
    mean: Array
    reach: Array
    is_narrow: Array


def _falling_side(xp: Namespace, a: Array, width: Array, scale: Array) -> _Side:
    """The integrals of ``exp(-a s - s**2 / 2)`` for s up to ``width / scale``, and a >= 0."""
    t = width / scale
    depth = t * (a + t / 2)
    is_narrow, is_cut = depth < 1, depth < 50
    # The tail beyond 0, less that beyond t.
    second, rest = mills_remainder(xp, a), mills_remainder(xp, a + t)
    first, excess = 1 / (a + second), 1 / (a + t + rest)
    part = xp.where(is_cut, xp.exp(-depth) * ((a + first) / (a + t + excess)), 0.0)
    kept = xp.where(is_cut, first - part * (t + excess), first)
    lost = part * ((t / first) * (t + 2 * excess) + (excess / first) * rest)
    reach = xp.where(is_cut, (second - lost) * (first / kept), second)

    nodes, weights = unit_rule(10)
    terms = [xp.exp(xp.fma(t * t, -u * u / 2, a * t * -u)) for u in nodes]
    mass, moment, square = (sum(map(mul, terms, weights * nodes**n)) for n in range(3))
    return _Side(
        xp.where(is_narrow, width, scale),
        xp.where(is_narrow, mass, (1 - part) / (a + first)),
        xp.where(is_narrow, moment / mass * width, kept / (1 - part) * scale),
        xp.where(is_narrow, square / moment * width, reach * scale),
        is_narrow,
    )


def truncated_summary(
    xp: Namespace, loc: Array, scale: Array, low: Array, high: Array, offset: bool, deviation: bool
) -> Array:
    """The density's -log at the mode, or by a flag the mean less the mode, or the deviation."""
    mode = mode_of(xp, loc, low, high)
    below, above, z = mode - low, high - mode, slope_at(xp, mode, loc, scale)
    sign = xp.where(above < below, -1.0, xp.ones_like(above))
    longer, shorter = xp.where(above < below, below, above), xp.where(above < below, above, below)
    # Where the bounds meet, the mode may lie on either side of loc.
    a = xp.where(z * sign < 0, -z * sign, z * sign)
    side, other = _falling_side(xp, a, longer, scale), _falling_side(xp, a, shorter, scale)
    has_two = shorter > 0
    added = xp.where(has_two, other.unit / side.unit * other.factor, 0.0)
    factor = side.factor + added
    if not (offset or deviation):
        return xp.where(
            is_remote(xp, a) & ~side.is_narrow,
            2 * xp.log(scale) - xp.log(xp.abs(mode - loc)),
            xp.log(side.unit) + xp.log(factor),
        )

    weight = added / factor
    moment = xp.where(has_two, weight * other.mean, 0.0)
    # Between two wide sides, the mean is the difference of the densities at the bounds.
    t, gap = shorter / scale, (longer - shorter) / scale
    drop = xp.exp(-t * t / 2) * xp.where(gap < 40, -xp.expm1(-gap * (t + gap / 2)), 1.0)
    between = xp.where(t < 40, drop / factor * scale, 0.0)
    mean = xp.where(has_two & ~other.is_narrow, between, (1 - weight) * side.mean - moment)
    if offset:
        return sign * mean
    square = (1 - weight) * (side.mean / side.reach) - (mean / side.reach) ** 2
    square = square + xp.where(has_two, moment / side.reach * (other.reach / side.reach), 0.0)
    # Only the rounding of subnormal lengths can make the square negative.
    return xp.where(side.reach == 0, 0.0, side.reach * xp.sqrt(xp.abs(square)))


TRUNCATED_SUMMARY = Special(
    "truncated_normal_summary",
    _PARAMETERS,
    truncated_summary,
    flags=("offset", "deviation"),
)
