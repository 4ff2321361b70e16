"""The standard normal's upper tail Q, its inverses and its hazard, for formulas to call.

Each derivative is a product of these, so none cancels far out in a tail.
"""

from collections.abc import Callable

from .._arrays import Array, Namespace
from .._formulas.formula import Formula
from . import _gaussian as gaussian

_OfOne = Callable[[Namespace, Array], Array]


def _function(which: int, name: str, generic: _OfOne, slope: _OfOne | None = None) -> Formula:
    """``which`` is the function's number in its kernel."""
    return Formula(
        name,
        {"x": None},
        lambda xp, given: generic(xp, given["x"]),
        lambda xp, given: {"x": lambda: slope(xp, given["x"])} if slope else {},
        kernel="special/normal_function",
        constants=lambda *_: {"which": float(which)},
    )


def normal_density(xp: Namespace, z: Array) -> Array:
    return gaussian.INVERSE_ROOT_TWO_PI * gaussian.gaussian(xp, z)


def _beyond(xp: Namespace, z: Array) -> tuple[Array, Array, Array]:
    """The hazard at z, and the mean and the variance of ``Z - z`` given ``Z > z``."""
    size, density = xp.abs(z), normal_density(xp, z)
    rest = gaussian.mills_remainder(xp, size)
    excess = 1 / (size + rest)
    left = density / (1 - density / (size + excess))
    return (
        xp.where(z < 0, left, size + excess),
        xp.where(z < 0, left + size, excess),
        xp.where(
            z < 0, xp.where(left == 0, 1.0, 1 - left * (left + size)), excess * (rest - excess)
        ),
    )


NORMAL_SF = _function(0, "normal_sf", gaussian.normal_sf, lambda xp, z: -normal_density(xp, z))
NORMAL_LOG_SF = _function(
    1, "normal_log_sf", gaussian.normal_log_sf, lambda xp, z: -NORMAL_HAZARD(z)
)
NORMAL_ISF: Formula = _function(
    2, "normal_isf", gaussian.normal_isf, lambda xp, p: -1 / normal_density(xp, NORMAL_ISF(p))
)
NORMAL_ISF_OF_LOG: Formula = _function(
    3,
    "normal_isf_of_log",
    gaussian.normal_isf_of_log,
    lambda xp, log_p: -MILLS_RATIO(NORMAL_ISF_OF_LOG(log_p)),
)
MILLS_RATIO: Formula = _function(
    4,
    "mills_ratio",
    lambda xp, z: 1 / _beyond(xp, z)[0],
    lambda xp, z: -NORMAL_EXCESS(z) * MILLS_RATIO(z),
)
NORMAL_HAZARD: Formula = _function(
    5,
    "normal_hazard",
    lambda xp, z: _beyond(xp, z)[0],
    lambda xp, z: NORMAL_HAZARD(z) * NORMAL_EXCESS(z),
)
NORMAL_EXCESS: Formula = _function(
    6, "normal_excess", lambda xp, z: _beyond(xp, z)[1], lambda xp, z: -NORMAL_TAIL_VARIANCE(z)
)
NORMAL_TAIL_VARIANCE: Formula = _function(
    7, "normal_tail_variance", lambda xp, z: _beyond(xp, z)[2]
)


def normal_tail(z: Array, upper: bool, log: bool) -> Array:
    return (NORMAL_LOG_SF if log else NORMAL_SF)(z if upper else -z)
