"""The Weibull distribution, by inversion."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

import numpy as np

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import NON_NEGATIVE, POSITIVE
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._logarithms import (
    exponential_quantile,
    log_ratio,
    log_tail_elasticity,
    lower_hazard_ratio,
    scaled,
    tail_of_exponential,
    times_log,
)
from ...special._polygamma import LOG_GAMMA
from .._base.density import Density, Scores, power_derivative_at_zero
from .._base.distribution import draw_by_label
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .._shared.extreme_value import gumbel_divergence, log_gamma_curve
from .._shared.location_scale import with_location_and_scale


class WeibullDensity(Density):
    """``(x / scale)**a`` is a standard exponential."""

    name = "weibull"
    kernels = MappingProxyType({"logpdf": "special/weibull_logpdf"})
    intervals = MappingProxyType({"a": POSITIVE, "scale": POSITIVE})

    @cached_property
    def _log_z(self) -> Array:
        return log_ratio(self.xp, self.x, self.parameters[1])

    @cached_property
    def _t(self) -> Array:
        return self.xp.exp(self.parameters[0] * self._log_z)

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        found = (xp.log(a) - xp.log(scale)) + times_log(xp, a - 1, self._log_z) - self._t
        return patched(xp, found, self._t == math.inf, -math.inf)

    def scores(self) -> Scores:
        xp, (a, scale) = self.xp, self.parameters
        excess = xp.expm1(a * self._log_z)
        at_zero = (self.x == 0) & (a == 1)

        def in_x() -> Array:
            top = branch(xp, a > 2, lambda: -1 - a * excess, lambda: a - 1 - a * self._t)
            return patched(xp, top / self.x, at_zero, -1 / scale)

        return {
            "x": in_x,
            "a": lambda: 1 / a - self._log_z * excess,
            "scale": lambda: a * excess / scale,
        }

    def boundary_derivative(self) -> Array:
        a, scale = self.parameters
        return power_derivative_at_zero(self.xp, self.x == 0, a - 1, a / scale / scale)

    def tail(self, upper: bool, log: bool) -> Array:
        return tail_of_exponential(self.xp, self._t, upper, log, self.parameters[0] * self._log_z)

    def hazard(self, upper: bool) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        if upper:
            return xp.exp(log_ratio(xp, a, scale) + times_log(xp, a - 1, self._log_z))
        return a * lower_hazard_ratio(xp, self._t) / self.x

    def log_tail_slopes(self, upper: bool) -> Partials:
        (a, scale), slope = self.parameters, log_tail_elasticity(self.xp, self._t, upper)
        return {"a": lambda: slope * self._log_z, "scale": lambda: -(slope * a) / scale}

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, (a, scale) = self.xp, self.parameters
        t = exponential_quantile(xp, q, upper)
        z = t ** (1 / a)
        # Only a small a can take z out of the normal floats.
        return branch(
            xp, a > 1.1, lambda: scale * z, lambda: scaled(xp, scale, z, lambda: xp.log(t) / a)
        )

    def velocities(self) -> Partials:
        xp, (a, scale) = self.xp, self.parameters
        return {
            "a": lambda: patched(xp, -self.x * self._log_z / a, self.x == 0, 0.0),
            "scale": lambda: self.x / scale,
        }

    def mean(self) -> Array:
        a, scale = self.parameters
        logarithm = LOG_GAMMA(1 + 1 / a)
        return scaled(self.xp, scale, self.xp.exp(logarithm), lambda: logarithm)

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        xp, h = self.xp, 1 / self.parameters[0]
        log_excess = log_gamma_curve(xp, 1 + 2 * h, 2 * h) - 2 * log_gamma_curve(xp, 1 + h, h)
        # For a huge a, the square of 1 / a underflows.
        spread = xp.where(h < 1e-17, math.pi / math.sqrt(6) * h, xp.sqrt(xp.expm1(log_excess)))
        mean = self.mean()
        return patched(xp, mean * spread, mean == math.inf, math.inf)

    def entropy(self) -> Array:
        a, scale = self.parameters
        return np.euler_gamma * (1 - 1 / a) + log_ratio(self.xp, scale, a) + 1

    def kl(self, other: Law) -> Array:
        """That of ``-log(x)``, which has a Gumbel distribution."""
        xp, (a, scale), (other_a, other_scale) = self.xp, self.parameters, other.parameters
        return gumbel_divergence(xp, other_a * log_ratio(xp, other_scale, scale), other_a, a)


def _weibull(draws: Draws, a: Array) -> Array:
    xp = draws.xp
    return xp.where(a > 0, xp.exp(xp.log(draws.exponentials(0)) / a), draws.constant(0.0))


WEIBULL = Sampler(
    "weibull", {"a": NON_NEGATIVE}, _weibull, velocities=WeibullDensity.of_draws(scale=1.0)
)
_SCALED = with_location_and_scale(WEIBULL, WeibullDensity.of_draws())


@public
def weibull(key: Key, a: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Weibull distribution with scale 1.

    The density is ``a x**(a - 1) exp(-x**a)`` for x > 0. As in NumPy, ``a = 0`` gives 0.

    Args:
        a: The shape, non-negative.

    Returns:
        The draws, as floats.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.weibull(ar.key(0), 1.5, size=3).round(3)
        array([0.665, 0.785, 3.056])
    """
    return draw(WEIBULL, key, size, options, a)


class Weibull(ContinuousDistribution):
    """The distribution with ``sf(x) = exp(-(x / scale)**a)`` for x >= 0.

    Args:
        a: The shape, positive and finite.
        scale: Positive and finite.

    Raises:
        ValueError: A parameter is out of its range, or the shapes do not broadcast.

    Example:
        >>> ar.stats.Weibull(2, 10).logsf([10, 300]).round(4)
        array([  -1., -900.])
    """

    _densities = (WeibullDensity,)

    def __init__(self, a: Array, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(WeibullDensity, validate, a, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        a, scale = self._parameters
        return draw_by_label(_SCALED.label, rng, size, a, 0.0, scale, **options)
