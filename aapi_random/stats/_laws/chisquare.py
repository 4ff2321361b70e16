"""The chi-square distribution: twice a gamma draw."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE
from ..._formulas.control import branch, constant
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._noncentral import half_df, halving_loss
from .._base.density import Curvatures, Density, Scores, SteepScores
from .._base.law import Law
from .._base.univariate import ContinuousDistribution
from .gamma import GammaParts, gamma_parts, join
from .gamma_density import GammaDensity


def half_of(draws: Draws, df: Array) -> Array:
    return half_df(draws.xp, df)


def central_halves(draws: Draws, sub_draw: int, df: Array) -> GammaParts:
    return gamma_parts(draws, sub_draw, half_of(draws, df))


def _chisquare(draws: Draws, df: Array) -> Array:
    return 2 * join(draws, *central_halves(draws, 0, df))


def _in_df(of_gamma: Partials) -> Partials:
    return {"df": lambda: of_gamma["shape"]() / 2}


class ChiSquareDensity(Density):
    """The gamma distribution of shape df / 2 and scale 2."""

    name = "chisquare"
    intervals = MappingProxyType({"df": POSITIVE})
    kernels = MappingProxyType({"logpdf": "special/chisquare_logpdf"})

    @cached_property
    def _gamma(self) -> GammaDensity:
        shape, scale = half_df(self.xp, self.parameters[0]), constant(self.xp, 2.0)
        return GammaDensity(self.xp, {**self.inputs, "shape": shape, "scale": scale})

    def _mended(self, logarithm: Array) -> Array:
        """Where halving rounds df, the density and the upper tail are proportional to df."""
        loss = halving_loss(self.xp, self.parameters[0])
        return branch(self.xp, loss == 1, lambda: logarithm, lambda: logarithm + self.xp.log(loss))

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        return self._mended(self._gamma.evaluate("logpdf", self.x))

    def scores(self) -> Scores:
        scores = self._gamma.scores()
        return {"x": scores["x"], **_in_df(scores)}

    def curvatures(self) -> Curvatures:
        curvatures = self._gamma.curvatures()
        return {
            ("x", "x"): curvatures["x", "x"],
            ("x", "df"): lambda: curvatures["x", "shape"]() / 2,
            ("df", "df"): lambda: curvatures["shape", "shape"]() / 4,
        }

    def boundary_derivative(self) -> Array:
        return self._gamma.boundary_derivative()

    def steep_scores(self) -> SteepScores:
        xp, x, (df,) = self.xp, self.x, self.parameters
        in_df = xp.ones_like(df), xp.where(x == 0, 0.0, df)
        return {"x": self._gamma.steep_scores()["x"], "df": lambda: in_df}

    def tail(self, upper: bool, log: bool) -> Array:
        found = self._gamma.tail(upper, log)
        return self._mended(found) if upper and log else found

    def hazard(self, upper: bool) -> Array:
        return self._gamma.hazard(upper)

    def velocities(self) -> Partials:
        return _in_df(self._gamma.velocities())

    def log_tail_slopes(self, upper: bool) -> Partials:
        return _in_df(self._gamma.log_tail_slopes(upper))

    def quantile(self, q: Array, upper: bool) -> Array:
        return self._gamma.quantile(q, upper)

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return 2 * self.parameters[0]

    def standard_deviation(self) -> Array:
        return math.sqrt(2) * self.xp.sqrt(self.parameters[0])

    def entropy(self) -> Array:
        return self._gamma.entropy()

    def kl(self, other: Law) -> Array:
        assert isinstance(other, ChiSquareDensity)
        return self._gamma.kl(other._gamma)


CHISQUARE = Sampler(
    "chisquare", {"df": POSITIVE}, _chisquare, velocities=ChiSquareDensity.of_draws()
)


@public
def chisquare(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the chi-square distribution with ``df`` degrees of freedom.

    The density is ``x**(df / 2 - 1) exp(-x / 2) / (2**(df / 2) Gamma(df / 2))`` for x > 0. In
    torch and JAX a draw has a gradient in ``df``, at a fixed probability.

    Args:
        df: Positive, and not necessarily whole.

    Returns:
        Floats of 0 or more.

    Raises:
        ValueError: ``df`` is not positive and finite.

    Example:
        >>> ar.chisquare(ar.key(1), 5, 3).round(3)
        array([2.821, 1.922, 5.913])
    """
    return draw(CHISQUARE, key, size, options, df)


class ChiSquare(ContinuousDistribution):
    """The distribution of a sum of ``df`` squared normals, which is ``Gamma(df / 2, 2)``.

    The density is ``x**(df / 2 - 1) exp(-x / 2) / (2**(df / 2) Gamma(df / 2))`` for x >= 0.

    Args:
        df: Positive, and not necessarily whole.

    Raises:
        ValueError: ``df`` is not positive and finite.

    Example:
        >>> ar.stats.ChiSquare([1, 2, 10]).isf(0.05).round(3)
        array([ 3.841,  5.991, 18.307])
    """

    _densities = (ChiSquareDensity,)

    def __init__(self, df: Array, *, validate: bool = True) -> None:
        super().__init__(ChiSquareDensity, validate, df)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return chisquare(rng, self._parameters[0], size, **options)
