"""Log-gamma and its derivatives for formulas, each with derivatives of every order, for x >= 0."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from .._arrays import Array, Namespace
from .._formulas.control import branch, patched
from .._formulas.formula import Formula, Special
from ._digamma import digamma, log_minus_digamma
from ._saddle_point import log_quotient
from ._series import log_gamma
from ._stirling import STIRLING_ERROR
from ._trigamma import trigamma, trigamma_excess


def _declare(
    which: int, generic: Callable[[Namespace, Array], Array], slope: Formula | None = None
) -> Formula:
    """``which`` is its number in kernels/special/polygamma.h."""

    def value(xp: Namespace, x: Array) -> Array:
        return xp.where(x >= 0, generic(xp, xp.abs(x)), math.nan)

    return Formula(
        generic.__name__,
        {"x": None},
        lambda xp, inputs: value(xp, inputs["x"]),
        lambda xp, inputs: {"x": lambda: slope(inputs["x"])} if slope else {},
        kernel="special/polygamma",
        constants=lambda *_: {"which": float(which)},
    )


TRIGAMMA = _declare(2, trigamma)
DIGAMMA = _declare(1, digamma, TRIGAMMA)
LOG_GAMMA = _declare(0, log_gamma, DIGAMMA)
LOG_MINUS_DIGAMMA = Special("log_minus_digamma", ["x"], log_minus_digamma).formula()


@cache
def _nodes() -> list[tuple[float, float]]:
    """Gauss and Legendre's on [0, 1], with weights for the factor 1 - t."""
    return [
        ((1 + float(t)) / 2, float(weight * (1 - t)) / 4)
        for t, weight in zip(*np.polynomial.legendre.leggauss(7), strict=True)
    ]


def shape_divergence(xp: Namespace, a: Array, b: Array, step: Array = None) -> Array:
    """The Kullback-Leibler divergence between gamma laws of one mean, and the shapes a and b.

    It is ``g(b) - g(a) - (b - a) g'(a)`` for ``g(t) = log Gamma(t) - t log t + t``, and so for
    close shapes the integral of ``(b - t) g''(t)``. ``step`` is b - a, if that is known better.
    """
    step = b - a if step is None else step

    def near() -> Array:
        total = sum(weight * trigamma_excess(xp, a + step * t) for t, weight in _nodes())
        # Beyond this range the curvature overflows or underflows, and is a power of t.
        excess = step / a
        power = sum(weight / (1 + excess * t) ** 2 for t, weight in _nodes()) * excess * excess
        limit = float(xp.finfo(a.dtype).max) ** 0.4
        found = xp.where(a > limit, power / 2, step * (step * total))
        return xp.where(a < 1 / limit, power, found)

    def far() -> Array:
        remainders = STIRLING_ERROR(b) - STIRLING_ERROR(a)
        # The slope is 1 / a for a tiny shape, and may overflow.
        linear = patched(xp, step * LOG_MINUS_DIGAMMA(a), a < 1e-30, step / a)
        return linear + (remainders - log_quotient(xp, b, a) / 2)

    return far() if xp.has_spare_digits else branch(xp, xp.abs(step) < 0.3 * a, near, far)
