"""The incomplete gamma function, its inverse and its derivative in the shape, for formulas.

They take the point in units of ``scale / rate``, one of which is 1. So they can
allow for the rounding and the underflow of that quotient.
"""

import math
from functools import partial

from .._arrays import Array, Namespace
from .._formulas import Partials, Special, iterate
from ._incomplete_gamma import Point, Tail, gamma_tail, gamma_velocity
from ._normal import normal_isf
from ._series import log_factorial

_PARAMETERS = ("shape", "scale", "rate")
_MOST_STEPS = 12


def _guess(xp: Namespace, a: Array, first: Array, lesser: Array, is_upper: Array) -> Array:
    r = first / (a + 1)
    near_zero = first * (1 + r * (1 + 1.5 * r))
    # By Wilson and Hilferty, the cube root is nearly normal.
    z, deviation = normal_isf(xp, lesser), 1 / (3 * xp.sqrt(a))
    root = 1 + deviation * (xp.where(is_upper, z, -z) - deviation)
    # Q is about y**(a - 1) exp(-y) / Gamma(a).
    depth = xp.log(a) - log_factorial(xp, a) - xp.log(lesser)
    far_out = xp.where(is_upper & (depth > 0), depth + (a - 1) * xp.log1p(depth), 0.0)
    far = xp.where(a < 1, xp.maximum(near_zero, far_out), a * (root * root * root))
    return xp.where(r > 0.2, far, near_zero)


def gamma_quantile(
    xp: Namespace, q: Array, a: Array, scale: Array, rate: Array, *, upper: bool
) -> Array:
    """The point where a tail is q, as kernels/special/gamma_quantile.h finds it."""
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
        growth = (a - y - slope) * newton
        change = newton * xp.where((growth > -0.9) & (growth != 0), xp.log1p(growth) / growth, 1.0)
        size = xp.abs(change)
        goes_on = (size**3 * xp.where(a > 1, a, 1.0) > 8 * epsilon) & (size > epsilon)
        return goes_on, y + y * xp.expm1(change)

    guess = xp.where(is_wanted, _guess(xp, a, first, lesser, is_upper), first)
    (y,) = iterate(xp, _MOST_STEPS, step, is_wanted, guess)
    far = xp.exp(log_first + (xp.log(scale) - xp.log(rate)))
    x = xp.where(y < float(floats.smallest_normal), far, y * scale / rate)
    return xp.where(is_defined, xp.where(is_upper & (lesser == 0), math.inf, x), math.nan)


GAMMA_TAIL = Special(
    "gamma_tail",
    ("x", *_PARAMETERS),
    gamma_tail,
    kernel="special/gamma_tail",
    flags=("upper", "log", "hazard"),
)
GAMMA_QUANTILE = Special(
    "gamma_quantile",
    ("q", *_PARAMETERS),
    gamma_quantile,
    kernel="special/gamma_quantile",
    flags=("upper",),
)
GAMMA_VELOCITY = Special(
    "gamma_velocity",
    ("x", *_PARAMETERS),
    gamma_velocity,
    kernel="special/gamma_velocity",
)


def _log_tail_slope(xp: Namespace, *inputs: Array, upper: bool) -> Array:
    slope = GAMMA_TAIL(*inputs, upper=upper, hazard=True) * GAMMA_VELOCITY(*inputs)
    return slope if upper else -slope


def _log_tail_curvatures(xp: Namespace, *inputs: Array, upper: bool) -> Partials:
    (x, _, scale, rate), sign = inputs, -1 if upper else 1
    hazard, log_tail = (GAMMA_TAIL.formula(upper=upper, **{own: True}) for own in ("hazard", "log"))

    def in_x() -> Array:
        return sign * hazard.derivative("shape")(*inputs)

    return {
        "x": in_x,
        "shape": partial(log_tail.derivative("shape").derivative("shape"), *inputs),
        "scale": lambda: -(in_x() * x) / scale,
        "rate": lambda: (in_x() * x) / rate,
    }


# The log-tail's derivative in the shape. For a small shape, the product rule would cancel in the
# derivatives of this one.
GAMMA_LOG_TAIL_SLOPE = Special(
    "gamma_log_tail_slope",
    ("x", *_PARAMETERS),
    _log_tail_slope,
    partials=_log_tail_curvatures,
    flags=("upper",),
)
