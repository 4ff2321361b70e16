"""The regularised incomplete beta function, its inverse and its derivatives in the shapes.

Each takes the point in one of the variables of ``Form``.
"""

from collections.abc import Callable
from typing import Any

from .._arrays import Array, Namespace
from .._formulas import Special
from ._incomplete_beta.point import Form, locate
from ._incomplete_beta.quantile import quantile
from ._incomplete_beta.tails import at_even_odds, tails, velocity

_VALUE, _LOGARITHM, _HAZARD = range(3)
_GIVEN = [form for form in Form if form != Form.LOG_RATIO]
_FLAG = False, True


def _tail(
    xp: Namespace, a: Array, b: Array, point: Array, form: Form, upper: bool, wanted: int
) -> Array:
    at = locate(xp, a, b, point, form)
    if wanted == _VALUE:
        return at_even_odds(at, tails(at).value(upper))
    return tails(at).logarithm(upper) if wanted == _LOGARITHM else tails(at).hazard(upper)


def _velocity(xp: Namespace, a: Array, b: Array, point: Array, form: Form, in_b: bool) -> Array:
    return velocity(locate(xp, a, b, point, form), in_b, form >= Form.RATIO)


def _special(name: str, generic: Callable[..., Array], **choices: Any) -> Special:
    return Special(name, ("a", "b", "point"), generic, kernel=f"special/{name}", **choices)


_TAIL = _special("beta_tail", _tail, form=_GIVEN, upper=_FLAG, wanted=range(3))
_VELOCITY = _special("beta_velocity", _velocity, form=_GIVEN, in_b=_FLAG)
_QUANTILE = _special(
    "beta_quantile", quantile, form=[Form.PROBABILITY, Form.RATIO, Form.ROOT], upper=_FLAG
)


def beta_tail(a: Array, b: Array, point: Array, form: Form, upper: bool, log: bool) -> Array:
    """``I_x(a, b)``, or if ``upper`` 1 less that, or its logarithm."""
    return _TAIL(a, b, point, form=form, upper=upper, wanted=_LOGARITHM if log else _VALUE)


def beta_hazard(a: Array, b: Array, point: Array, form: Form, upper: bool) -> Array:
    """``x**a (1 - x)**b / B(a, b)``, which is the density of the logit, over a tail."""
    return _TAIL(a, b, point, form=form, upper=upper, wanted=_HAZARD)


def beta_log_tail_slope(
    a: Array, b: Array, point: Array, form: Form, upper: bool, in_b: bool
) -> Array:
    """In a shape. The logit's hazard and velocity stay in range where those of x would not."""
    slope = beta_hazard(a, b, point, form, upper) * beta_velocity(a, b, point, form, in_b)
    return (slope if upper else -slope) / (b if in_b else a)


def beta_quantile(a: Array, b: Array, q: Array, form: Form, upper: bool) -> Array:
    """The point at which a tail is q."""
    return _QUANTILE(a, b, q, form=form, upper=upper)


def beta_velocity(a: Array, b: Array, point: Array, form: Form, in_b: bool = False) -> Array:
    """The derivative in log a or in log b, at a fixed probability.

    It is that of the logit for a probability or a logit, and that of log f for the other forms.
    """
    return _VELOCITY(a, b, point, form=form, in_b=in_b)
