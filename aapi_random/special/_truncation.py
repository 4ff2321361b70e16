"""Quantiles of a normal variable held to an interval, as kernels/math/truncation.h has them."""

from .._arrays import Array, Namespace
from ._gaussian import INVERSE_ROOT_TWO_PI, mills_ratio, mills_remainder, normal_isf
from ._series import polynomial

_FAR_START = 4
# Of t / y: the coefficients of y**(2 i) (z y)**j, in row i and column j.
_STRETCH = (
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
    distance = part * span * polynomial(y * y, [polynomial(bound * y, row) for row in _STRETCH])
    is_near = (y < near) & (y * xp.abs(bound) < near)
    x = xp.where(is_near, xp.where((u < v) != is_mirrored, low + distance, high - distance), x)
    return xp.minimum(xp.maximum(xp.where(xp.isnan(x), loc, x), low), high)
