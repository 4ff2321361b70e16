"""The logarithmic series distribution: a geometric draw with a random probability.

Kemp, "Efficient generation of logarithmically distributed pseudo-random variables" (1981).
"""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import Interval, Relation
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._random.counts import NEGLIGIBLE, fit_message, whole_parts
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import log_ratio, times_log
from ...special._quadrature import bregman_divergence
from ...special._series import log1p_cubic_part
from ...special._zeta import LERCH
from .._base.density import Density, Scores
from .._base.law import Law
from .._base.univariate import CountDistribution

_PROBABILITY = Interval("at least 0 and below 1", 0.0, 1.0, open_high=True)


def _from_second_term(xp: Namespace, p: Array, log_rest: Array) -> Array:
    """``1/2 + p / 3 + p**2 / 4 + ...``, given ``log_rest = log(1 - p)``."""
    return branch(
        xp, p < 0.3, lambda: 0.5 + p * log1p_cubic_part(-p), lambda: -(log_rest + p) / (p * p)
    )


class LogSeriesDensity(Density):
    """The weights ``p**(k - 1) / k`` sum to ``1 + odds``, with the odds against k = 1."""

    name = "logseries"
    intervals = MappingProxyType({"p": _PROBABILITY})
    is_discrete = True
    kernels = MappingProxyType({"logpdf": "special/logseries_log_density"})

    @cached_property
    def _p(self) -> Array:
        return self.parameters[0]

    @cached_property
    def _odds_over_p(self) -> Array:
        return _from_second_term(self.xp, self._p, self.xp.log1p(-self._p))

    @cached_property
    def _odds(self) -> Array:
        return self._p * self._odds_over_p

    @cached_property
    def _mean_excess_over_p(self) -> Array:
        return (1 - self._odds_over_p * (1 - self._p)) * self.mean()

    @cached_property
    def _scaled_tail(self) -> Array:
        """The upper tail over ``p**k``."""
        return LERCH(self._p, self.x + 1) / (1 + self._odds)

    def support(self) -> tuple[Array, Array]:
        return 1.0, self.xp.where(self._p == 0, self.xp.ones_like(self._p), math.inf)

    def log_density(self) -> Array:
        xp, k = self.xp, self.x
        return times_log(xp, k - 1, xp.log(self._p)) - (xp.log(k) + xp.log1p(self._odds))

    def scores(self) -> Scores:
        xp, k, p = self.xp, self.x, self._p
        return {"p": lambda: xp.where(k == 1, 0.0, (k - 1) / p) - self._mean_excess_over_p}

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        return 1.0, self._p * ((steps + 1) / (steps + 2))

    def tail(self, upper: bool, log: bool) -> Array:
        """The cdf is at least 1/37 in float64, so it loses little as a complement."""
        xp, k, p = self.xp, self.x, self._p
        if upper and log:
            return k * xp.log(p) + xp.log(self._scaled_tail)
        rest = p**k * self._scaled_tail
        return rest if upper else xp.log1p(-rest) if log else 1 - rest

    def hazard(self, upper: bool) -> Array:
        if not upper:
            return super().hazard(upper)
        return 1 / (self._p * (self.x * self._scaled_tail) * (1 + self._odds))

    def velocities(self) -> Partials:
        return {"p": lambda: self.x * (1 - self._scaled_tail) / (1 - self._p)}

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        """The tail's sum is about the exponential integral of ``-k log p``, roughly inverted."""
        xp, p = self.xp, self._p
        level = -xp.log1p(-p) * (q if upper else 1 - q)
        near = -xp.log1p(-xp.exp(-float(np.euler_gamma) - level))
        far = -xp.log(level) - xp.log1p(-xp.log(level))
        return xp.where(level > 0.2, near, far) / -xp.log(p)

    def mean(self) -> Array:
        return 1 / ((1 - self._p) * (1 + self._odds))

    def variance(self) -> Array:
        return self.mean() ** 2 * self._odds

    def kl(self, other: Law) -> Array:
        """An exponential family in log p, whose log-normaliser's curvature is the variance."""
        xp, p, (r,) = self.xp, self._p, other.parameters
        step, odds = log_ratio(xp, r, p), r * _from_second_term(xp, r, xp.log1p(-r))
        linear = patched(xp, step * (p * self._mean_excess_over_p), p == 0, 0.0)
        far = (xp.log1p(odds) - xp.log1p(self._odds)) - linear

        def variance(shift: Array) -> Array:
            # Near 1, the moved p would round away the digits of 1 - p.
            moved, rest = p * xp.exp(shift), (1 - p) - p * xp.expm1(shift)
            own = moved * _from_second_term(xp, moved, xp.log(rest))
            return own / (rest * (1 + own)) ** 2

        is_near = (xp.abs(step) < -xp.log(p) / 2) & (xp.abs(step) < 1)
        return bregman_divergence(xp, variance, step, is_near, far)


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

    Raises:
        ValueError: ``p`` is out of its range, or so near 1 that a count may not fit the dtype.

    Example:
        >>> counts = ar.logseries(ar.key(0), 0.5, size=100_000)
        >>> print(counts.mean().round(1))
        1.4
    """
    return draw(LOGSERIES, key, size, options, p)


class LogSeries(CountDistribution):
    """The probability ``-p**k / (k log(1 - p))`` of k = 1, 2, ...

    Its entropy has no closed form.

    Args:
        p: At least 0 and below 1. At 0 all the probability is on 1.

    Raises:
        ValueError: ``p`` is out of its range, or NaN.

    Example:
        >>> abundance = ar.stats.LogSeries(0.5)
        >>> abundance.cdf([1, 2]).round(4)
        array([0.7213, 0.9017])
        >>> print(abundance.mean().round(4))
        1.4427
    """

    _densities = (LogSeriesDensity,)

    def __init__(self, p: Array, *, validate: bool = True) -> None:
        super().__init__(LogSeriesDensity, validate, p)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return logseries(rng, self._parameters[0], size, **options)
