"""The inverse of the incomplete gamma functions, as kernels/special/gamma_quantile.h finds it."""

import math

from .._arrays import Array, Namespace
from .._formulas.control import iterate
from ._gaussian import normal_isf
from ._incomplete_gamma import Point, Tail
from ._series import log_factorial

_MOST_STEPS = 12


def _guess(xp: Namespace, a: Array, first: Array, lesser: Array, is_upper: Array) -> Array:
    r = first / (a + 1)
    near_zero = first * (1 + r * (1 + 1.5 * r))
    # Wilson and Hilferty's: the cube root is nearly normal.
    z, spread = normal_isf(xp, lesser), 1 / (3 * xp.sqrt(a))
    root = 1 + spread * (xp.where(is_upper, z, -z) - spread)
    # Q is about y**(a - 1) exp(-y) / Gamma(a).
    depth = xp.log(a) - log_factorial(xp, a) - xp.log(lesser)
    far_out = xp.where(is_upper & (depth > 0), depth + (a - 1) * xp.log1p(depth), 0.0)
    far = xp.where(a < 1, xp.maximum(near_zero, far_out), a * (root * root * root))
    return xp.where(r > 0.2, far, near_zero)


def gamma_quantile(
    xp: Namespace, q: Array, a: Array, scale: Array, rate: Array, *, upper: bool
) -> Array:
    """Where a tail of the gamma distribution is q."""
    lesser, is_upper, floats = xp.minimum(q, 1 - q), (q > 0.5) != upper, xp.finfo(q.dtype)
    target, epsilon = xp.log(lesser), float(floats.eps)
    # Where y is lost beside 1, P is y**a / Gamma(a + 1).
    log_first = (xp.where(is_upper, xp.log1p(-lesser), target) + log_factorial(xp, a)) / a
    first, is_defined = xp.exp(log_first), (lesser >= 0) & (a > 0) & (a < math.inf)
    is_wanted = is_defined & (lesser > 0) & (first > epsilon)

    def step(_: Array, y: Array) -> tuple[Array, Array]:
        tail = Tail.of(xp, a, Point(y, xp.zeros_like(y), xp.log(y)))
        slope = tail.elasticity(is_upper)
        slope = xp.where(is_upper, -slope, slope)
        newton = (target - tail.logarithm(is_upper)) / slope
        bend = (a - y - slope) * newton
        change = newton * xp.where((bend > -0.9) & (bend != 0), xp.log1p(bend) / bend, 1.0)
        size = xp.abs(change)
        goes_on = (size**3 * xp.where(a > 1, a, 1.0) > 8 * epsilon) & (size > epsilon)
        return goes_on, y + y * xp.expm1(change)

    guess = xp.where(is_wanted, _guess(xp, a, first, lesser, is_upper), first)
    (y,) = iterate(xp, _MOST_STEPS, step, is_wanted, guess)
    far = xp.exp(log_first + (xp.log(scale) - xp.log(rate)))
    x = xp.where(y < float(floats.smallest_normal), far, y * scale / rate)
    return xp.where(is_defined, xp.where(is_upper & (lesser == 0), math.inf, x), math.nan)
