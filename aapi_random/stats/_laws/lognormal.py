"""The log-normal distribution."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.operation import Slope
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import FINITE, NOT_NAN, POSITIVE, SCALE
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._libraries import placement_of
from ..._random.sampler import Sampler
from ...special._gaussian import LOG2_HIGH, LOG2_LOW
from ...special._normal import NORMAL_HAZARD, NORMAL_ISF, normal_tail
from ...special._series import LOG_ROOT_TWO_PI
from .._base.density import Density, Scores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .normal import normal_divergence, normals


class LogNormalDensity(Density):
    name = "lognormal"
    intervals = MappingProxyType({"mean": FINITE, "sigma": POSITIVE})
    kernels = MappingProxyType({"logpdf": "special/lognormal_logpdf"})

    @cached_property
    def _z(self) -> Array:
        """A power of 2 near the median comes out first, so that log x is small when rounded."""
        xp, (mean, sigma) = self.xp, self.parameters
        finfo, power = xp.finfo(mean.dtype), xp.round(mean / math.log(2))
        power = xp.where(xp.abs(power) < math.log2(finfo.max) - 2, power, 0.0)
        scaled = self.x * 2.0**-power
        # The mask keeps XLA from adding the two parts of log 2 first.
        rest = xp.where(power == 0, mean, mean - power * LOG2_HIGH) - power * LOG2_LOW
        fits = (scaled >= finfo.smallest_normal) & (scaled < math.inf)
        return (
            branch(xp, fits, lambda: xp.log(scaled) - rest, lambda: xp.log(self.x) - mean) / sigma
        )

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def supported(self) -> Array:
        return (self.x > 0) & (self.x < math.inf)

    def log_density(self) -> Array:
        xp, z = self.xp, self._z
        return -0.5 * z * z - (xp.log(self.x) + (xp.log(self.parameters[1]) + LOG_ROOT_TWO_PI))

    def scores(self) -> Scores:
        z, sigma = self._z, self.parameters[1]
        return {
            "x": lambda: -(1 + z / sigma) / self.x,
            "mean": lambda: z / sigma,
            "sigma": lambda: (z - 1) * (z + 1) / sigma,
        }

    def tail(self, upper: bool, log: bool) -> Array:
        return normal_tail(self._z, upper, log)

    def _hazard_of_log(self, upper: bool) -> Array:
        return NORMAL_HAZARD(self._z if upper else -self._z) / self.parameters[1]

    def hazard(self, upper: bool) -> Array:
        return self._hazard_of_log(upper) / self.x

    def log_tail_slopes(self, upper: bool) -> Partials:
        def in_mean() -> Array:
            return self._hazard_of_log(upper) * (1 if upper else -1)

        def in_sigma() -> Array:
            slope = in_mean()
            return patched(self.xp, slope * self._z, (slope == 0) & self.xp.isinf(self._z), 0.0)

        return {"mean": in_mean, "sigma": in_sigma}

    def velocities(self) -> Partials:
        return {
            "mean": lambda: self.x,
            "sigma": lambda: patched(self.xp, self.x * self._z, self.x == 0, 0.0),
        }

    def quantile(self, q: Array, upper: bool) -> Array:
        mean, sigma = self.parameters
        return self.xp.exp(mean + (sigma if upper else -sigma) * NORMAL_ISF(q))

    def mean(self) -> Array:
        mean, sigma = self.parameters
        return self.xp.exp(mean + 0.5 * sigma * sigma)

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        xp, (mean, sigma) = self.xp, self.parameters
        square = sigma * sigma
        spread = xp.where(sigma < 1e-8, sigma, xp.sqrt(-xp.expm1(-square)))
        root = xp.exp(0.5 * (mean + square))
        return root * spread * root

    def entropy(self) -> Array:
        mean, sigma = self.parameters
        return mean + (self.xp.log(sigma) + (LOG_ROOT_TWO_PI + 0.5))

    def kl(self, other: Law) -> Array:
        return normal_divergence(self, other)


LOGNORMAL = Sampler(
    "lognormal",
    {"mean": NOT_NAN, "sigma": SCALE},
    lambda draws, mean, sigma: draws.xp.exp(normals(draws, mean, sigma)),
    # A draw with a small sigma has lost its normal in rounding, so that comes from the key.
    slopes={
        "mean": Slope(0.0, lambda z: 1.0, is_relative=True),
        "sigma": Slope(1.0, lambda z: placement_of(z).xp.log(z), is_relative=True),
    },
)


@public
def lognormal(
    key: Key, mean: Array = 0.0, sigma: Array = 1.0, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the log-normal distribution, whose logarithm is ``normal(mean, sigma)``.

    The density is ``exp(-((log(x) - mean) / sigma)**2 / 2) / (x sigma sqrt(2 pi))`` for x > 0.

    Args:
        mean: That of the logarithm.
        sigma: The logarithm's standard deviation.

    Returns:
        Floats, with gradients in both parameters.

    Raises:
        ValueError: ``sigma`` is negative, or a parameter is NaN.

    Example:
        >>> ar.lognormal(ar.key(1), 0.0, 1.0, 3).round(2)
        array([0.56, 0.35, 1.62])
    """
    return draw(LOGNORMAL, key, size, options, mean, sigma)


class LogNormal(ContinuousDistribution):
    """The distribution whose logarithm is ``Normal(mean, sigma)``.

    The density is ``exp(-z**2 / 2) / (x sigma sqrt(2 pi))`` for x > 0, with
    ``z = (log(x) - mean) / sigma``. Unless ``mean`` is 0, the rounding of log x adds a relative
    error of up to ``1e-16 max(abs(z), 1) / sigma`` to the density and the tails, or with 1e-7 on
    a device without float64. The rounding of x itself does as much.

    Args:
        mean: That of the logarithm.
        sigma: The logarithm's standard deviation.

    Raises:
        ValueError: ``sigma`` is not positive, or a parameter is not finite.

    Example:
        >>> print(ar.stats.LogNormal(0.0, 0.25).logsf(1e9).round(3))
        -3440.967
    """

    _densities = (LogNormalDensity,)

    def __init__(self, mean: Array = 0.0, sigma: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(LogNormalDensity, validate, mean, sigma)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        mean, sigma = self._parameters
        return lognormal(rng, mean, sigma, size, **options)
