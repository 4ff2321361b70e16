"""The incomplete gamma function, its inverse, and the noncentral chi-square's sums, for formulas.

The first three take the point in units of ``scale / rate``, of which one is 1, so that its rounding
and its underflow are theirs to mend.
"""

from functools import partial

from .._arrays import Array, Namespace
from .._formulas.formula import Partials, Special
from ._gamma_quantile import gamma_quantile
from ._incomplete_gamma import gamma_tail, gamma_velocity
from ._noncentral import noncentral_log_density, noncentral_tail

_PARAMETERS = ("shape", "scale", "rate")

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


# In the shape. For a small one, the product rule would cancel in the derivatives.
GAMMA_LOG_TAIL_SLOPE = Special(
    "gamma_log_tail_slope",
    ("x", *_PARAMETERS),
    _log_tail_slope,
    partials=_log_tail_curvatures,
    flags=("upper",),
)
NONCENTRAL_LOG_DENSITY = Special(
    "noncentral_log_density",
    ("x", "df", "nonc"),
    noncentral_log_density,
    kernel="special/noncentral_log_density",
)
NONCENTRAL_TAIL = Special(
    "noncentral_tail",
    ("x", "df", "nonc", "upper"),
    noncentral_tail,
    kernel="special/noncentral_tail",
    flags=("log",),
)
