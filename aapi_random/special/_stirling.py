"""The error of Stirling's formula (DLMF 5.11.1) and its derivatives, for x >= 0.

It is ``log Gamma(x)`` less ``(x - 1/2) log x - x + log sqrt(2 pi)``. From 1 on it is a rational
function of 1 / x, whose terms are all positive. One step of the recurrence serves a smaller x.
"""

from collections.abc import Sequence

from .._arrays import Array, Namespace
from .._formulas import Special

# The numerator and the denominator, from scripts/fit_stirling_error.py. The relative errors of the
# first two derivatives are 2e-17 and 1e-15 with the long pair, and 2e-10 and 4e-9 with the short.
_LONG = (
    (0.08333333333333333, 0.7089039536560758, 3.312436283380089, 9.582538104454631,
     18.608884284271614, 24.213787632058075, 20.694297977670693, 10.76021816804707,
     2.9034169892008763, 0.2378820169895527, 0.001437852285993619),
    (1.0, 8.506847443872909, 39.782568733894415, 115.27401883491689, 224.62317322625879,
     294.3269012825685, 255.44727612982794, 137.89642955239705, 41.490710612841895,
     5.385438676381176, 0.19320872567144454),
)  # fmt: skip
_SHORT = (
    (0.0833333333336269, 0.2095632420517919, 0.3094275280094873, 0.20626947383188587,
     0.06466509351359845, 0.0011341109127986871),
    (1.0, 2.5147589060094653, 3.7464635799654453, 2.5590612385452736, 0.8913098416229124,
     0.0751935007859365),
)  # fmt: skip


def _derivative(coefficients: Sequence[float]) -> list[float]:
    return [k * c for k, c in enumerate(coefficients)][1:]


def from_one(xp: Namespace, x: Array, order: int = 0) -> Array:
    """The error or one of its first two derivatives, for x >= 1."""
    top, bottom = _LONG if xp.dtype == "float64" and not xp.has_spare_digits else _SHORT
    u = 1 / x
    if order == 0:
        return u * (xp.polynomial(u, top) / xp.polynomial(u, bottom))
    inverse, bottom_slope = 1 / xp.polynomial(u, bottom), xp.polynomial(u, _derivative(bottom))
    value = xp.polynomial(u, top) * inverse
    slope = (xp.polynomial(u, _derivative(top)) - value * bottom_slope) * inverse
    if order == 1:
        return -(u * u) * xp.fma(u, slope, value)
    top_curvature, curvature = (
        xp.polynomial(u, _derivative(_derivative(c))) for c in (top, bottom)
    )
    curvature = (top_curvature - value * curvature - 2 * slope * bottom_slope) * inverse
    return u * u * u * xp.fma(u, xp.fma(u, curvature, 4 * slope), 2 * value)


def raised(xp: Namespace, x: Array) -> Array:
    """x, or x + 1 if it is below 1."""
    return xp.where(x < 1, x + 1, x)


def _error(xp: Namespace, x: Array) -> Array:
    found = from_one(xp, raised(xp, x))
    return xp.where(x < 1, found + xp.fma(x + 0.5, xp.log(x + 1) - xp.log(x), -1.0), found)


def _slope(xp: Namespace, x: Array) -> Array:
    found, logarithm = from_one(xp, raised(xp, x), 1), xp.log(x + 1) - xp.log(x)
    small = xp.where(x == 0, -xp.inf, logarithm - (x + 0.5) / (x * (x + 1)))
    return xp.where(x < 1, found + small, found)


def _curvature(xp: Namespace, x: Array) -> Array:
    found = from_one(xp, raised(xp, x), 2)
    return xp.where(x < 1, found + 0.5 * (1 / (x * (x + 1))) ** 2, found)


STIRLING_CURVATURE = Special("stirling_curvature", ["x"], _curvature).formula()
STIRLING_SLOPE = Special(
    "stirling_slope", ["x"], _slope, partials=lambda xp, x: {"x": lambda: STIRLING_CURVATURE(x)}
).formula()
STIRLING_ERROR = Special(
    "stirling_error", ["x"], _error, partials=lambda xp, x: {"x": lambda: STIRLING_SLOPE(x)}
).formula()
