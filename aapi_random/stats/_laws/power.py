"""The power distribution, by inversion."""

from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, patched
from ...special._logarithms import (
    exponential_quantile,
    log_tail_elasticity,
    lower_hazard_ratio,
    ratio_divergence,
    tail_of_exponential,
    times_log,
)
from .._base.hooks import power_derivative_at_zero, velocities_of
from .._base.univariate import Continuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import shape_formulas
from .beta import beta_shape_moments


def _power(draws: Draws, a: Array) -> Array:
    return draws.xp.exp(-draws.exponentials(0) / a)


POWER = Sampler("power", {"a": POSITIVE}, _power, velocities=velocities_of(lambda: Power))


@public
def power(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the power distribution.

    The density is ``a x**(a - 1)`` for 0 < x < 1.

    Args:
        a: The shape, positive and finite.

    Example:
        >>> ar.power(ar.key(0), 3.0, size=3).round(3)
        array([0.835, 0.793, 0.168])
    """
    return draw(POWER, key, size, options, a)


class Power(Continuous):
    """The distribution with ``cdf(x) = x**a`` on [0, 1].

    Args:
        a: The shape, positive and finite.

    Example:
        >>> ar.stats.Power(2).cdf([0.1, 0.5]).round(4)
        array([0.01, 0.25])
    """

    _name, _sampler = "power", POWER
    _compiled = _float32 = ("logpdf",)
    domains = {"a": POSITIVE}

    @staticmethod
    def support_formula(xp: Namespace, a: Array) -> tuple[Array, Array]:
        return 0.0, 1.0

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, a: Array) -> Array:
        return xp.log(a) + times_log(xp, a - 1, xp.log(x))

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, a: Array) -> Partials:
        return {
            "x": lambda: patched(xp, (a - 1) / x, (x == 0) & (a == 1), 0.0),
            "a": lambda: 1 / a + xp.log(x),
        }

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, a: Array) -> Partials:
        return {"x": lambda: power_derivative_at_zero(xp, x == 0, a - 1, a)}

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, a: Array, upper: bool, log: bool) -> Array:
        """``-a log(x)`` is a standard exponential variable."""
        size = -xp.log(x)
        return tail_of_exponential(xp, a * size, not upper, log, xp.log(a) + xp.log(size))

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, a: Array, upper: bool) -> Array:
        size = -xp.log(x)
        return (lower_hazard_ratio(xp, a * size) / size if upper else a) / x

    @staticmethod
    def _log_tail_gradient_formula(xp: Namespace, x: Array, a: Array, upper: bool) -> Partials:
        return {"a": lambda: log_tail_elasticity(xp, -a * xp.log(x), not upper) / a}

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, a: Array, upper: bool) -> Array:
        return xp.exp(-exponential_quantile(xp, q, not upper) / a)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, a: Array) -> Partials:
        return {"a": lambda: -times_log(xp, x, xp.log(x)) / a}

    @staticmethod
    def mean_formula(xp: Namespace, a: Array) -> Array:
        return xp.where(a < 1, a / (a + 1), 1 - 1 / (a + 1))

    @classmethod
    def var_formula(cls, xp: Namespace, a: Array) -> Array:
        return cls.mean_formula(xp, a) / (a + 1) / (a + 2)

    @staticmethod
    def mode_formula(xp: Namespace, a: Array) -> Array:
        return xp.where(a < 1, 0.0, xp.where(a > 1, 1.0, 0.5))

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, a: beta_shape_moments(xp, a, 1.0)
    )

    @staticmethod
    def entropy_formula(xp: Namespace, a: Array) -> Array:
        return -ratio_divergence(xp, xp.ones_like(a), a)

    @staticmethod
    def kl_formula(xp: Namespace, a: Array, other_a: Array) -> Array:
        return ratio_divergence(xp, other_a, a)
