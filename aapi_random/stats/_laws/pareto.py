"""The Pareto II or Lomax distribution, by inversion."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, patched
from ...special._logarithms import (
    exponential_quantile,
    log1p_ratio,
    log_ratio,
    lower_hazard_ratio,
    scaled,
    tail_of_exponential,
)
from ...special._saddle_point import log_quotient
from .._base.distribution import draw_by_label
from .._base.hooks import velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.location_scale import with_location_and_scale
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, constant, shape_formulas, where_finite


def _pareto(draws: Draws, a: Array) -> Array:
    return draws.xp.expm1(draws.exponentials(0) / a)


PARETO = Sampler(
    "pareto", {"a": POSITIVE}, _pareto, velocities=velocities_of(lambda: Pareto, scale=1.0)
)
_SCALED = with_location_and_scale(PARETO, velocities_of(lambda: Pareto))


@public
def pareto(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Pareto II or Lomax distribution.

    The density is ``a / (1 + x)**(a + 1)`` for x > 0.

    Args:
        a: The shape, positive and finite.

    Example:
        >>> ar.pareto(ar.key(0), 3.0, size=3).round(3)
        array([0.198, 0.261, 4.935])
    """
    return draw(PARETO, key, size, options, a)


def _elasticity(xp: Namespace, x: Array, a: Array, scale: Array, upper: bool) -> Array:
    """The derivative of a log-tail in log x."""
    fraction, log_base = x / (x + scale), log1p_ratio(xp, x, scale)
    if upper:
        return -a * fraction
    return lower_hazard_ratio(xp, a * log_base) * patched(
        xp, fraction / log_base, log_base < 1e-20, 1.0
    )


def _shape_moments(xp: Namespace, a: Array, scale: Array) -> ShapeMoments:
    skewness = (2 + 8 / (a - 3)) * xp.sqrt(1 - 2 / a)
    kurtosis = 6 + (48 + (36 - 12 / a) / (a - 3)) / (a - 4)
    return where_finite(xp, skewness, a > 3, a > 2), where_finite(xp, kurtosis, a > 4, a > 2)


class Pareto(PositiveContinuous):
    """NumPy's Pareto II or Lomax distribution: ``sf(x) = (1 + x / scale)**-a`` for x >= 0.

    Args:
        a: The shape, positive and finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.Pareto(2).sf([1, 9]).round(4)
        array([0.25, 0.01])
    """

    _name = "pareto"
    domains = {"a": POSITIVE, "scale": POSITIVE}
    _compiled, _float32 = ("logpdf",), ("logpdf", "entropy")

    def __init__(self, a: Array, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(a, scale, validate=validate)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        a, scale = self._parameters
        return draw_by_label(_SCALED.label, rng, size, a, 0.0, scale, **options)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Array:
        return log_quotient(xp, a, scale) - (a + 1) * log1p_ratio(xp, x, scale)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Partials:
        # The unit keeps x + scale finite.
        unit = xp.where(scale > 1e30, 0.5, 1.0)
        total = x * unit + scale * unit
        return {
            "x": lambda: -(a + 1) * unit / total,
            "a": lambda: 1 / a - log1p_ratio(xp, x, scale),
            "scale": lambda: (a * (x * unit / total) - scale * unit / total) / scale,
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, a: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        """``a log1p(x / scale)`` is a standard exponential variable."""
        log_base = log1p_ratio(xp, x, scale)
        underflows = log_base < xp.finfo(a.dtype).smallest_normal
        log_t = xp.log(a) + patched(xp, xp.log(log_base), underflows, log_ratio(xp, x, scale))
        t = patched(xp, a * log_base, underflows, xp.exp(log_t))
        return tail_of_exponential(xp, t, upper, log, log_t)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, a: Array, scale: Array, upper: bool) -> Array:
        return a / (x + scale) if upper else _elasticity(xp, x, a, scale, upper) / x

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, a: Array, scale: Array, upper: bool
    ) -> Partials:
        log_base = log1p_ratio(xp, x, scale)
        return {
            "a": lambda: -log_base if upper else lower_hazard_ratio(xp, a * log_base) / a,
            "scale": lambda: -_elasticity(xp, x, a, scale, upper) / scale,
        }

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, a: Array, scale: Array, upper: bool) -> Array:
        t = exponential_quantile(xp, q, upper)
        return scaled(
            xp, scale, xp.expm1(t / a), lambda: xp.where(t > a, t / a, log_ratio(xp, t, a))
        )

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, a: Array, scale: Array) -> Partials:
        return {
            "a": lambda: -(x + scale) * (log1p_ratio(xp, x, scale) / a),
            "scale": lambda: x / scale,
        }

    @staticmethod
    def mean_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        return xp.where(a > 1, scale / (a - 1), math.inf)

    @staticmethod
    def std_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        return xp.where(a > 2, scale / (a - 1) * xp.sqrt(a / (a - 2)), math.inf)

    mode_formula = constant(0.0)
    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def entropy_formula(xp: Namespace, a: Array, scale: Array) -> Array:
        return 1 + 1 / a + log_quotient(xp, scale, a)
