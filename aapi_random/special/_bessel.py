"""The Bessel functions I0 and A = I1 / I0 at x >= 0, as kernels/math/bessel.h has them."""

import math
from functools import partial
from itertools import accumulate
from operator import mul

from .._arrays import Array, Namespace
from .._formulas.control import branch
from .._formulas.formula import Formula
from ._selected import selected
from ._series import LOG_ROOT_TWO_PI, polynomial

_HANKEL_START = 20
# I0 in the powers of (x / 16)**2, and I0 exp(-x) sqrt(2 pi x) in those of 1 / x.
_POWERS = [64**k / math.factorial(k) ** 2 for k in range(37)]
_HANKEL = list(accumulate(((2 * k - 1) ** 2 / (8 * k) for k in range(1, 28)), mul, initial=1.0))

_function = partial(selected, "special/bessel_function")


def _log_slope(x: Array, coefficients: list[float]) -> Array:
    slopes = [k * c for k, c in enumerate(coefficients)][1:]
    return polynomial(x, slopes) / polynomial(x, coefficients)


def _log_scaled_i0(xp: Namespace, x: Array) -> Array:
    return branch(
        xp,
        x < _HANKEL_START,
        lambda: xp.log(polynomial(x * x / 256, _POWERS)) - x,
        lambda: xp.log(polynomial(1 / x, _HANKEL)) - (0.5 * xp.log(x) + LOG_ROOT_TWO_PI),
    )


def _ratio(which: int, xp: Namespace, x: Array) -> Array:
    """A, 1 - A or the derivative of A."""

    def near() -> Array:
        over_x = _log_slope(x * x / 256, _POWERS) / 128
        ratio = over_x * x
        return (ratio, 1 - ratio, (1 - ratio) * (1 + ratio) - over_x)[which]

    def far() -> Array:
        w = _log_slope(1 / x, _HANKEL)
        lead = 0.5 + w / x
        return (1 - lead / x, lead / x, (lead * (1 - lead) + 2 * w) / x / x)[which]

    return branch(xp, x < _HANKEL_START, near, far)


LOG_SCALED_I0 = _function(0, "log_scaled_i0", _log_scaled_i0, lambda xp, x: -BESSEL_COMPLEMENT(x))
BESSEL_RATIO = _function(1, "bessel_ratio", partial(_ratio, 0), lambda xp, x: BESSEL_SLOPE(x))
BESSEL_COMPLEMENT: Formula = _function(
    2, "bessel_ratio_complement", partial(_ratio, 1), lambda xp, x: -BESSEL_SLOPE(x)
)
BESSEL_SLOPE: Formula = _function(3, "bessel_ratio_slope", partial(_ratio, 2))
