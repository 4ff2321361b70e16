"""A truncated normal's mass and moments, as kernels/math/truncated_moments.h has them."""

from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas.control import branch
from ._gaussian import mills_remainder
from ._quadrature import integrals
from ._truncation import standardised


def mode_of(xp: Namespace, loc: Array, low: Array, high: Array) -> Array:
    """A bound wins a tie, so that the mode's slopes are those of the side that has a width."""
    return xp.where(loc <= low, low, xp.where(loc >= high, high, loc))


def slope_at(xp: Namespace, mode: Array, loc: Array, scale: Array) -> Array:
    """The mode in standard units, kept finite."""
    z, steepest = standardised(xp, mode, loc, scale), float(xp.finfo(mode.dtype).max) / 8
    return xp.where(z > steepest, steepest, xp.where(z < -steepest, -steepest, z))


def is_remote(xp: Namespace, slope: Array) -> Array:
    """Where ``slope_at`` has reached its limit."""
    return xp.abs(slope) >= float(xp.finfo(slope.dtype).max) / 8


class _Side(NamedTuple):
    """The mass is ``unit * factor``, and the mean square of the distance is ``mean * reach``."""

    unit: Array
    factor: Array
    mean: Array
    reach: Array
    is_narrow: Array


def _falling_side(xp: Namespace, a: Array, width: Array, scale: Array) -> _Side:
    t = width / scale
    fall = t * (a + t / 2)
    is_narrow, is_cut = fall < 1, fall < 50
    # The tail beyond 0, less that beyond t.
    second, rest = mills_remainder(xp, a), mills_remainder(xp, a + t)
    first, excess = 1 / (a + second), 1 / (a + t + rest)
    part = xp.where(is_cut, xp.exp(-fall) * ((a + first) / (a + t + excess)), 0.0)
    kept = xp.where(is_cut, first - part * (t + excess), first)
    lost = part * ((t / first) * (t + 2 * excess) + (excess / first) * rest)
    reach = xp.where(is_cut, (second - lost) * (first / kept), second)

    def integrands(u: Array) -> list[Array]:
        density = xp.exp(-t * u * (a + t * u / 2))
        return [density, density * u, density * u * u]

    mass, moment, square = integrals(xp, 10, integrands, is_narrow, 3)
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
    """-log of the density at the mode, or else the mean less the mode, or the deviation."""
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
        return branch(
            xp,
            is_remote(xp, a) & ~side.is_narrow,
            lambda: 2 * xp.log(scale) - xp.log(xp.abs(mode - loc)),
            lambda: xp.log(side.unit) + xp.log(factor),
        )

    share = added / factor
    moment = xp.where(has_two, share * other.mean, 0.0)
    # Between two wide sides, the mean is the difference of the densities at the bounds.
    t, gap = shorter / scale, (longer - shorter) / scale
    drop = xp.exp(-t * t / 2) * xp.where(gap < 40, -xp.expm1(-gap * (t + gap / 2)), 1.0)
    between = xp.where(t < 40, drop / factor * scale, 0.0)
    mean = xp.where(has_two & ~other.is_narrow, between, (1 - share) * side.mean - moment)
    if offset:
        return sign * mean
    square = (1 - share) * (side.mean / side.reach) - (mean / side.reach) ** 2
    square = square + xp.where(has_two, moment / side.reach * (other.reach / side.reach), 0.0)
    # Only the rounding of subnormal lengths can make the square negative.
    return xp.where(side.reach == 0, 0.0, side.reach * xp.sqrt(xp.abs(square)))
