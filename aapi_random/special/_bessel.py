"""The modified Bessel function I0 and the ratio A = I1 / I0, for x >= 0.

Small arguments take the power series (DLMF 10.25.2), and large ones Hankel's (DLMF 10.40.1).
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from operator import mul

from .._arrays import Array, Namespace
from .._formulas import Special
from ._series import LOG_ROOT_TWO_PI

_HANKEL_START = 20
# I0 in the powers of (x / 16)**2, and I0 exp(-x) sqrt(2 pi x) in those of 1 / x.
_POWERS = [64**k / math.factorial(k) ** 2 for k in range(37)]
_HANKEL = list(accumulate(((2 * k - 1) ** 2 / (8 * k) for k in range(1, 28)), mul, initial=1.0))


def _log_slope(xp: Namespace, x: Array, coefficients: list[float]) -> Array:
    slopes = [k * c for k, c in enumerate(coefficients)][1:]
    return xp.polynomial(x, slopes) / xp.polynomial(x, coefficients)


def _log_scaled_i0(xp: Namespace, x: Array) -> Array:
    """``log(I0(x)) - x``."""
    is_near, far = x < _HANKEL_START, xp.polynomial(1 / x, _HANKEL) * xp.sqrt(1 / x)
    series = xp.where(is_near, xp.polynomial(x * x / 256, _POWERS), far)
    return xp.log(series) - xp.where(is_near, x, LOG_ROOT_TWO_PI)


def _ratio(which: int, xp: Namespace, x: Array) -> Array:
    """A, 1 - A or the derivative of A."""
    over_x, w = _log_slope(xp, x * x / 256, _POWERS) / 128, _log_slope(xp, 1 / x, _HANKEL)
    ratio, lead = over_x * x, 0.5 + w / x
    near = ratio, 1 - ratio, (1 - ratio) * (1 + ratio) - over_x
    far = 1 - lead / x, lead / x, (lead * (1 - lead) + 2 * w) / x / x
    return xp.where(x < _HANKEL_START, near[which], far[which])


def _function(name: str, value: Callable[..., Array], slope: Callable[[Array], Array]) -> Special:
    return Special(name, ["x"], value, partials=lambda xp, x: {"x": partial(slope, x)})


BESSEL_SLOPE = Special("bessel_ratio_slope", ["x"], partial(_ratio, 2))
BESSEL_RATIO = _function("bessel_ratio", partial(_ratio, 0), BESSEL_SLOPE)
BESSEL_COMPLEMENT = _function("bessel_complement", partial(_ratio, 1), lambda x: -BESSEL_SLOPE(x))
LOG_SCALED_I0 = _function("log_scaled_i0", _log_scaled_i0, lambda x: -BESSEL_COMPLEMENT(x))
