"""The geometric distribution: the whole part of an exponential draw."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE_PROBABILITY
from ..._formulas import Partials, patched
from ..._random.counts import whole_parts
from ...special._logarithms import (
    exponential_quantile,
    ratio_divergence,
    tail_of_exponential,
    times_log,
)
from .._base.univariate import Discrete
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import constant, shape_formulas, unless_certain


def _geometric(draws: Draws, p: Array) -> Array:
    return whole_parts(draws, 1, 1 - draws.exponentials(0) / draws.xp.log1p(-p))


GEOMETRIC = Sampler("geometric", {"p": POSITIVE_PROBABILITY}, _geometric, values="count")


@public
def geometric(key: Key, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw the number of trials up to and including the first success.

    The probability of k = 1, 2, ... is ``p (1 - p)**(k - 1)``. A count that is too large for the
    dtype becomes its largest value.

    Args:
        p: The probability of a success, above 0 and at most 1.

    Returns:
        The counts, as integers.

    Example:
        >>> ar.geometric(ar.key(0), 0.2, size=3)
        array([ 3,  4, 24])
    """
    return draw(GEOMETRIC, key, size, options, p)


class Geometric(Discrete):
    """The trials up to the first success: ``p (1 - p)**(k - 1)`` for k = 1, 2, ...

    Args:
        p: The probability of a success, above 0 and at most 1.

    Example:
        >>> ar.stats.Geometric(0.5).sf([1, 3])
        array([0.5  , 0.125])
    """

    _name = "geometric"
    domains = {"p": POSITIVE_PROBABILITY}
    _compiled, _float32 = ("logpdf",), ("logpdf", "entropy")
    _sampler = GEOMETRIC

    @staticmethod
    def support_formula(xp: Namespace, p: Array) -> tuple[Array, Array]:
        return 1.0, xp.where(p == 1, xp.ones_like(p), math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, p: Array) -> Array:
        return xp.log(p) + times_log(xp, k - 1, xp.log1p(-p))

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, p: Array) -> Partials:
        return {"p": lambda: 1 / p - xp.where(k == 1, 0.0, (k - 1) / (1 - p))}

    @staticmethod
    def _edge_ratio_formula(xp: Namespace, p: Array, steps: int) -> tuple[Array | float, Array]:
        return 1.0, 1 - p

    @staticmethod
    def _tail_formula(xp: Namespace, k: Array, p: Array, upper: bool, log: bool) -> Array:
        tail = tail_of_exponential(xp, -k * xp.log1p(-p), upper, log)
        if log or xp.has_spare_digits:
            return tail
        # Where the true tail is a float, as for a fair coin, a quantile depends on its last bit.
        power, is_short = (1 - p) ** k, xp.floor(p * 2**26) == p * 2**26
        exact = power if upper else xp.where(power < 0.99, 1 - power, tail)
        return patched(xp, patched(xp, tail, is_short, exact), k == 1, 1 - p if upper else p)

    @classmethod
    def _hazard_formula(cls, xp: Namespace, k: Array, p: Array, upper: bool) -> Array:
        return p / (1 - p) if upper else super()._hazard_formula(xp, k, p, upper=upper)

    @staticmethod
    def _quantile_guess_formula(xp: Namespace, q: Array, p: Array, upper: bool) -> Array:
        return xp.ceil(exponential_quantile(xp, q, upper) / -xp.log1p(-p))

    @staticmethod
    def _is_exact_guess_formula(xp: Namespace, q: Array, p: Array, upper: bool) -> Array:
        """The guess is right if no count's tail is within float32's rounding of q."""
        rate = -xp.log1p(-p)
        count = exponential_quantile(xp, q, upper) / rate
        margin = xp.abs(count - xp.round(count)) * rate * (1 if upper else (1 - q) / q)
        return (margin > (1e-6 if xp.dtype == "float64" else 1e-3)) & (q > 1e-30)

    @staticmethod
    def _velocity_formula(xp: Namespace, k: Array, p: Array) -> Partials:
        return {"p": lambda: -k / p}

    @staticmethod
    def mean_formula(xp: Namespace, p: Array) -> Array:
        return 1 / p

    @staticmethod
    def var_formula(xp: Namespace, p: Array) -> Array:
        return (1 - p) / p / p

    @staticmethod
    def std_formula(xp: Namespace, p: Array) -> Array:
        return xp.sqrt(1 - p) / p

    mode_formula = constant(1.0)
    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, p: unless_certain(xp, 1 - p, (2 - p) / xp.sqrt(1 - p), 6 + p * p / (1 - p))
    )

    @staticmethod
    def entropy_formula(xp: Namespace, p: Array) -> Array:
        return -times_log(xp, 1 - p, xp.log1p(-p)) / p - xp.log(p)

    @staticmethod
    def kl_formula(xp: Namespace, p: Array, other_p: Array) -> Array:
        failures = (1 - p) * ratio_divergence(xp, 1 - other_p, 1 - p, p - other_p)
        return ratio_divergence(xp, other_p, p) + patched(xp, failures, p == 1, 1 - other_p) / p
