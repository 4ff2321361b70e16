"""The mass, moments and quantiles of a normal held to an interval, for formulas."""

from .._arrays import Array, Namespace
from .._formulas.formula import Special
from ._truncated_moments import truncated_summary
from ._truncation import truncated_quantile

_PARAMETERS = ("loc", "scale", "low", "high")


def _quantile(xp: Namespace, q: Array, *parameters: Array, upper: bool) -> Array:
    return truncated_quantile(xp, *((1 - q, q) if upper else (q, 1 - q)), *parameters)


TRUNCATED_SUMMARY = Special(
    "truncated_normal_summary",
    _PARAMETERS,
    truncated_summary,
    kernel="special/truncated_normal_summary",
    flags=("offset", "deviation"),
)
TRUNCATED_QUANTILE = Special(
    "truncated_normal_quantile",
    ("q", *_PARAMETERS),
    _quantile,
    kernel="special/truncated_normal_quantile",
    flags=("upper",),
)
