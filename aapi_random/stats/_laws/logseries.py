"""The logarithmic series distribution: a geometric draw with a random probability.

Kemp, "Efficient generation of logarithmically distributed pseudo-random variables" (1981).
"""

import math
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import Interval, Relation
from ..._formulas import Partials, patched
from ..._random.counts import NEGLIGIBLE, fit_message, whole_parts
from ...special._logarithms import log_ratio, times_log
from ...special._quadrature import bregman_divergence
from ...special._series import log1p_cubic_part
from ...special._zeta import LERCH
from .._base.univariate import Discrete
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, constant, from_moments, shape_formulas

_PROBABILITY = Interval(0.0, 1.0, includes="low", text="at least 0 and below 1")


def _from_second_term(xp: Namespace, p: Array, log_rest: Array) -> Array:
    """``1/2 + p / 3 + p**2 / 4 + ...``, given ``log_rest = log(1 - p)``."""
    return xp.where(p < 0.3, 0.5 + p * log1p_cubic_part(-p), -(log_rest + p) / (p * p))


def _odds(xp: Namespace, p: Array) -> Array:
    """The odds against k = 1. The weights ``p**(k - 1) / k`` sum to 1 more than this."""
    return p * _from_second_term(xp, p, xp.log1p(-p))


def _mean_excess_over_p(xp: Namespace, p: Array) -> Array:
    """``(mean - 1) / p``."""
    return (1 - _from_second_term(xp, p, xp.log1p(-p)) * (1 - p)) * LogSeries.mean_formula(xp, p)


def _scaled_tail(xp: Namespace, k: Array, p: Array) -> Array:
    """The upper tail over ``p**k``."""
    return LERCH(p, k + 1) / (1 + _odds(xp, p))


def _logseries(draws: Draws, p: Array) -> Array:
    xp = draws.xp
    # A geometric draw whose chance to go on is 1 - (1 - p)**U, which is exp(-rate).
    rate = xp.log1p(1 / xp.abs(xp.expm1(-draws.uniforms(0) * xp.log1p(-p))))
    return whole_parts(draws, 2, 1 + draws.exponentials(1) / rate)


LOGSERIES = Sampler(
    "logseries",
    {"p": _PROBABILITY},
    _logseries,
    values="count",
    fits=lambda top: Relation(
        fit_message(top), {"p": max}, lambda xp, p: p <= math.exp(-NEGLIGIBLE / top)
    ),
)


@public
def logseries(key: Key, p: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the logarithmic series distribution.

    The probability of k = 1, 2, ... is ``-p**k / (k log(1 - p))``.

    Args:
        p: At least 0 and below 1. At 0 every draw is 1.

    Returns:
        Counts of 1 or more.

    Example:
        >>> counts = ar.logseries(ar.key(0), 0.5, size=100_000)
        >>> print(counts.mean().round(1))
        1.4
    """
    return draw(LOGSERIES, key, size, options, p)


def _shape_moments(xp: Namespace, p: Array) -> ShapeMoments:
    """Each moment of k - 1 is that of a geometric count times the mean, less the one before."""
    mean, odds = LogSeries.mean_formula(xp, p), p / (1 - p)
    moments = [p * _mean_excess_over_p(xp, p)]
    for geometric in odds, odds * (1 + 2 * odds), odds * (1 + 6 * odds * (1 + odds)):
        moments.append(mean * geometric - moments[-1])
    return from_moments(xp, moments)


class LogSeries(Discrete):
    """The probability ``-p**k / (k log(1 - p))`` of k = 1, 2, ...

    Its entropy has no closed form.

    Args:
        p: At least 0 and below 1. At 0 all the probability is on 1.

    Example:
        >>> abundance = ar.stats.LogSeries(0.5)
        >>> abundance.cdf([1, 2]).round(4)
        array([0.7213, 0.9017])
        >>> print(abundance.mean().round(4))
        1.4427
    """

    _name = "logseries"
    domains = {"p": _PROBABILITY}
    _compiled = ("logpdf",)
    _sampler = LOGSERIES

    @staticmethod
    def support_formula(xp: Namespace, p: Array) -> tuple[Array, Array]:
        return 1.0, xp.where(p == 0, xp.ones_like(p), math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, k: Array, p: Array) -> Array:
        return times_log(xp, k - 1, xp.log(p)) - (xp.log(k) + xp.log1p(_odds(xp, p)))

    @staticmethod
    def _score_formula(xp: Namespace, k: Array, p: Array) -> Partials:
        return {"p": lambda: xp.where(k == 1, 0.0, (k - 1) / p) - _mean_excess_over_p(xp, p)}

    @staticmethod
    def _edge_ratio_formula(xp: Namespace, p: Array, steps: int) -> tuple[Array | float, Array]:
        return 1.0, p * ((steps + 1) / (steps + 2))

    @staticmethod
    def _tail_formula(xp: Namespace, k: Array, p: Array, upper: bool, log: bool) -> Array:
        """The cdf is at least 1/37 in float64, so it loses little as a complement."""
        if upper and log:
            return k * xp.log(p) + xp.log(_scaled_tail(xp, k, p))
        rest = p**k * _scaled_tail(xp, k, p)
        return rest if upper else xp.log1p(-rest) if log else 1 - rest

    @classmethod
    def _hazard_formula(cls, xp: Namespace, k: Array, p: Array, upper: bool) -> Array:
        if not upper:
            return super()._hazard_formula(xp, k, p, upper=upper)
        return 1 / (p * (k * _scaled_tail(xp, k, p)) * (1 + _odds(xp, p)))

    @staticmethod
    def _velocity_formula(xp: Namespace, k: Array, p: Array) -> Partials:
        return {"p": lambda: k * (1 - _scaled_tail(xp, k, p)) / (1 - p)}

    @staticmethod
    def _quantile_guess_formula(xp: Namespace, q: Array, p: Array, upper: bool) -> Array:
        """The tail's sum is about the exponential integral of ``-k log p``, roughly inverted."""
        level = -xp.log1p(-p) * (q if upper else 1 - q)
        near = -xp.log1p(-xp.exp(-float(np.euler_gamma) - level))
        far = -xp.log(level) - xp.log1p(-xp.log(level))
        return xp.where(level > 0.2, near, far) / -xp.log(p)

    @staticmethod
    def mean_formula(xp: Namespace, p: Array) -> Array:
        return 1 / ((1 - p) * (1 + _odds(xp, p)))

    @classmethod
    def var_formula(cls, xp: Namespace, p: Array) -> Array:
        return cls.mean_formula(xp, p) ** 2 * _odds(xp, p)

    mode_formula = constant(1.0)
    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def kl_formula(xp: Namespace, p: Array, other_p: Array) -> Array:
        """In log p this is an exponential family, whose normaliser's curvature is the variance."""
        step = log_ratio(xp, other_p, p)
        linear = patched(xp, step * (p * _mean_excess_over_p(xp, p)), p == 0, 0.0)
        far = (xp.log1p(_odds(xp, other_p)) - xp.log1p(_odds(xp, p))) - linear

        def variance(shift: Array) -> Array:
            # Near 1, the moved p would round away the digits of 1 - p.
            moved, rest = p * xp.exp(shift), (1 - p) - p * xp.expm1(shift)
            own = moved * _from_second_term(xp, moved, xp.log(rest))
            return own / (rest * (1 + own)) ** 2

        is_near = (xp.abs(step) < -xp.log(p) / 2) & (xp.abs(step) < 1)
        return bregman_divergence(xp, variance, step, is_near, far)
