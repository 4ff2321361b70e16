"""The Poisson distribution: inversion for a small rate, and else PTRS.

Hörmann, "The transformed rejection method for generating Poisson random variables" (1993).
"""

import math
from collections.abc import Sequence
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import FLOAT32_COUNT_LIMIT, NON_NEGATIVE, Relation
from ..._formulas.formula import Partials
from ..._random import counts
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler
from ...special._gamma import GAMMA_TAIL
from ...special._gaussian import normal_isf
from ...special._saddle_point import Ratio, log_factorial_remainder
from ...special._series import deviance, stirling_error
from .._base.density import Curvatures, Density, Scores, SteepScores, is_count, log_curvature
from .._base.law import Law
from .._base.univariate import CountDistribution

POISSON_SUB_DRAWS = 3


def _attempt(draws: Draws, block: Sequence[Word], lam: Array) -> tuple[Array, Array]:
    xp = draws.xp
    whole, b = xp.floor(lam), 0.931 + 2.53 * xp.sqrt(lam)
    offset, height = counts.propose(draws, block, lam - whole + 0.445, 0.02483 * b - 0.059, b)
    # With x = k + 1, P(k) = sqrt(x / 2 pi) / lam * exp(-deviance(x, lam) - stirling_error(x)).
    x = whole + (offset + 1)
    exponent = deviance(xp, x, lam, offset + 1 - (lam - whole)) + stirling_error(xp, x)
    level = height * (1.1239 + 1.1328 / (b - 3.4)) * lam
    accepted = (x > 0) & (xp.log(level * level * (2 * math.pi) / x) <= -2 * exponent)
    return draws.to_count(whole) + draws.to_count(offset), accepted


def poissons(draws: Draws, sub_draw: int, lam: Array) -> Array:
    """Takes POISSON_SUB_DRAWS sub-draws."""

    def search(part: Draws, lam: Array) -> Array:
        u = counts.search_uniforms(part, sub_draw)
        return counts.search_from_zero(part, u, part.xp.exp(-lam), lambda k: lam * (1 / k))

    def reject(part: Draws, lam: Array) -> Array:
        return part.reject(sub_draw + 2, _attempt, lam)

    return draws.choose(lam < counts.SEARCH_LIMIT, search, reject, lam)


def marked_poissons(draws: Draws, rate: Array) -> Array:
    """From sub-draw 0, with -1 where a rate is too large for the counts' dtype."""
    xp, most = draws.xp, counts.MEAN.high if draws.is_double else float(FLOAT32_COUNT_LIMIT)
    drawn = poissons(draws, 0, xp.minimum(rate, draws.constant(most)))
    return xp.where(rate <= most, drawn, draws.constant(-1, draws.integer))


def _fits(top: float) -> Relation:
    return Relation(
        counts.fit_message(top),
        {"lam": max},
        lambda xp, lam: counts.stays_below(xp, lam, 0.0, top),
    )


POISSON = Sampler(
    "poisson",
    {"lam": counts.MEAN},
    marked_poissons,
    values="count",
    fits=_fits,
)


@public
def poisson(key: Key, lam: Array = 1.0, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the Poisson distribution with mean ``lam``.

    The probability of k = 0, 1, ... is ``lam**k exp(-lam) / k!``.

    Args:
        lam: 0 or more.

    Returns:
        Integers of 0 or more.

    Raises:
        ValueError: ``lam`` is negative or NaN, or a draw might not fit the dtype.

    Example:
        >>> ar.poisson(ar.key(1), [0.5, 4, 1000])
        array([  1,   4, 972])
    """
    return draw(POISSON, key, size, options, lam)


def _deviance(xp: Namespace, k: Array, lam: Array) -> Array:
    """``k log(k / lam) + lam - k``."""
    return Ratio(xp, lam / k, (lam - k) / k, xp.log(lam) - xp.log(k)).deviance(k, k - lam)


class PoissonDensity(Density):
    """There are at most k events by the time lam if the gamma wait for k + 1 of them is longer."""

    name = "poisson"
    is_fused = True
    is_discrete = True
    intervals = MappingProxyType({"lam": NON_NEGATIVE})
    kernels = MappingProxyType(
        {"tail": "special/poisson_tail", "quantile": "special/poisson_quantile"}
    )

    def support(self) -> tuple[Array, Array]:
        xp, (lam,) = self.xp, self.parameters
        return 0.0, xp.where(lam == 0, xp.zeros_like(lam), math.inf)

    def supported(self) -> Array:
        return is_count(self.xp, self.x) & ((self.parameters[0] > 0) | (self.x == 0))

    def log_density(self) -> Array:
        xp, k, (lam,) = self.xp, self.x, self.parameters
        return -_deviance(xp, k, lam) - log_factorial_remainder(xp, k)

    def scores(self) -> Scores:
        k, (lam,) = self.x, self.parameters
        return {"lam": lambda: self.xp.where(k == 0, -1.0, (k - lam) / lam)}

    def curvatures(self) -> Curvatures:
        xp, (lam,) = self.xp, self.parameters
        return {("lam", "lam"): lambda: log_curvature(xp, xp.floor(self.x), lam)}

    def steep_scores(self) -> SteepScores:
        (lam,) = self.parameters
        return {"lam": lambda: (self.x - lam, lam)}

    def edge_step(self, steps: int) -> tuple[Array | float, Array]:
        return 1.0, self.parameters[0] / (steps + 1)

    def tail(self, upper: bool, log: bool) -> Array:
        return GAMMA_TAIL(self.parameters[0], self.x + 1, 1.0, 1.0, upper=not upper, log=log)

    def hazard(self, upper: bool) -> Array:
        return GAMMA_TAIL(self.parameters[0], self.x + 1, 1.0, 1.0, upper=not upper, hazard=True)

    def velocities(self) -> Partials:
        return {"lam": lambda: 1.0}

    def quantile_guess(self, q: Array, upper: bool) -> Array:
        """Cornish and Fisher's, with its last term held back. One too few costs no more steps."""
        xp, (lam,) = self.xp, self.parameters
        z, root = normal_isf(xp, q) if upper else -normal_isf(xp, q), xp.sqrt(lam)
        skew = (z * z + 2) * (1 - xp.clip(z / (12 * root), -0.25, 0.5)) / 6
        return (lam - 1) + (root * z + skew)

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return self.parameters[0]

    def kl(self, other: Law) -> Array:
        return _deviance(self.xp, self.parameters[0], other.parameters[0])


class Poisson(CountDistribution):
    """The probability ``lam**k exp(-lam) / k!`` of k = 0, 1, ...

    Args:
        lam: The mean, 0 or more.

    Raises:
        ValueError: ``lam`` is negative, infinite or NaN.

    Example:
        >>> arrivals = ar.stats.Poisson(6)
        >>> arrivals.cdf([2, 6]).round(4)
        array([0.062 , 0.6063])
        >>> arrivals.isf([0.05, 1e-40])
        array([10., 62.])
    """

    _densities = (PoissonDensity,)

    def __init__(self, lam: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(PoissonDensity, validate, lam)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return poisson(rng, self._parameters[0], size, **options)
