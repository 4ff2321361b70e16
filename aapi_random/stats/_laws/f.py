"""The F distribution: a ratio of chi-squares."""

import math
from functools import cached_property, partial
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import POSITIVE
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._beta import (
    beta_hazard,
    beta_log_tail_slope,
    beta_quantile,
    beta_tail,
    beta_velocity,
)
from ...special._incomplete_beta.log_beta import digamma_rise, log_peak
from ...special._incomplete_beta.point import Form, Point, locate
from ...special._noncentral import half_df, halving_loss
from ...special._polygamma import LOG_MINUS_DIGAMMA
from ...special._saddle_point import is_regular
from .._base.density import Density, Scores, SteepScores, power_derivative_at_zero
from .._base.univariate import ContinuousDistribution
from .chisquare import central_halves
from .gamma import GAMMA_SUB_DRAWS, GammaParts, is_regular_boost, join, join_logs


def variance_ratio(draws: Draws, sub_draw: int, x: GammaParts, dfnum: Array, dfden: Array) -> Array:
    xp, y = draws.xp, central_halves(draws, sub_draw, dfden)
    bases, dfs, boost = x.base / y.base, dfden / dfnum, x.boost - y.boost
    product, least = bases * dfs, float(xp.finfo(draws.real).smallest_normal)

    def from_logs(part: Draws, boost: Array, *terms: Array) -> Array:
        x, y, dfnum, dfden = map(xp.log, terms)
        return join_logs(part, (x - dfnum) - (y - dfden), boost)

    is_normal = (bases >= least) & (dfs >= least) & (product >= least) & xp.isfinite(product)
    is_extreme = ~(is_normal & is_regular_boost(draws, boost))
    parts = boost, x.base, y.base, dfnum, dfden
    return draws.amend(join(draws, product, boost), is_extreme, from_logs, *parts)


def _f(draws: Draws, dfnum: Array, dfden: Array) -> Array:
    return variance_ratio(draws, GAMMA_SUB_DRAWS, central_halves(draws, 0, dfnum), dfnum, dfden)


class FDensity(Density):
    """``dfnum x / (dfnum x + dfden)`` has the beta distribution with half of each as its shapes."""

    name = "f"
    intervals = MappingProxyType({"dfnum": POSITIVE, "dfden": POSITIVE})
    kernels = MappingProxyType({"logpdf": "special/f_logpdf"})

    @cached_property
    def shapes(self) -> tuple[Array, Array]:
        return half_df(self.xp, self.parameters[0]), half_df(self.xp, self.parameters[1])

    @cached_property
    def _point(self) -> Point:
        return locate(self.xp, *self.shapes, self.x, Form.RATIO)

    @cached_property
    def _losses(self) -> list[Array]:
        return [halving_loss(self.xp, df) for df in self.parameters]

    def _surplus(self, upper: bool) -> Array:
        """How much too large a tail is, as a fraction, where halving rounds a subnormal df.

        The upper tail is then proportional to a / (a + b), and the lower to b / (a + b).
        """
        own, other = self._losses if upper else self._losses[::-1]
        return (other / own - 1) * (self.shapes[upper] / sum(self.shapes))

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        xp, (a, b) = self.xp, self.shapes
        peak = log_peak(xp, a, b) + (xp.log(self._losses[0]) - xp.log1p(self._surplus(False)))
        inside = (peak - self._point.deviance()) - xp.log(self.x)
        at_zero = xp.where(a == 1, xp.zeros_like(a), (1 - a) * math.inf)
        return patched(xp, inside, self.x == 0, at_zero)

    def scores(self) -> Scores:
        xp, x, at, (a, b) = self.xp, self.x, self._point, self.shapes

        def in_x() -> Array:
            power = patched(xp, (a - 1) * at.y / xp.abs(x), (a == 1) & (x == 0), 0.0)
            decay = xp.where(b / a < math.inf, (b + 1) / (x + b / a), at.y * (a + a / b))
            return xp.where(a < 2, power - decay, (at.residual - 1) / xp.abs(x))

        def in_shape(own: Point) -> Array:
            return (own.log_power(True) + digamma_rise(xp, own.a, own.b)) / own.a / 2

        return {"x": in_x, "dfnum": lambda: in_shape(at), "dfden": lambda: in_shape(at.mirrored())}

    def steep_scores(self) -> SteepScores:
        return {"x": lambda: (self._point.residual - 1, self.xp.abs(self.x))}

    def boundary_derivative(self) -> Array:
        a, b = self.shapes
        return power_derivative_at_zero(self.xp, self.x == 0, a - 1, 4 + 4 / b)

    def tail(self, upper: bool, log: bool) -> Array:
        xp, x, (first, second) = self.xp, self.x, self._losses

        def moved() -> Array:
            """The point that has the same odds under the rounded shapes."""
            rescaled = x * (first / second)
            return xp.where(is_regular(xp, rescaled), rescaled, x)

        def mended() -> Array:
            surplus = self._surplus(upper)
            return found - xp.log1p(surplus) if log else found / (1 + surplus)

        point = branch(xp, first == second, lambda: x, moved)
        found = beta_tail(*self.shapes, point, Form.RATIO, upper, log)
        return branch(xp, first == second, lambda: found, mended)

    def hazard(self, upper: bool) -> Array:
        return beta_hazard(*self.shapes, self.x, Form.RATIO, upper) / self.x

    def quantile(self, q: Array, upper: bool) -> Array:
        return beta_quantile(*self.shapes, q, Form.RATIO, upper)

    def velocities(self) -> Partials:
        x, (dfnum, dfden) = self.x, self.parameters

        def velocity(df: Array, in_b: bool) -> Array:
            found = x * beta_velocity(*self.shapes, x, Form.RATIO, in_b) / df
            return patched(self.xp, found, x == 0, 0.0)

        return {"dfnum": lambda: velocity(dfnum, False), "dfden": lambda: velocity(dfden, True)}

    def log_tail_slopes(self, upper: bool) -> Partials:
        slope = partial(beta_log_tail_slope, *self.shapes, self.x, Form.RATIO, upper)
        return {"dfnum": lambda: slope(False) / 2, "dfden": lambda: slope(True) / 2}

    def mean(self) -> Array:
        dfden = self.parameters[1]
        return self.xp.where(dfden > 2, 1 + 2 / (dfden - 2), math.inf)

    def variance(self) -> Array:
        (dfnum, dfden), mean = self.parameters, self.mean()
        spread = (1 + 2 / (dfden - 4)) / dfnum + 1 / (dfden - 4)
        return self.xp.where(dfden > 4, 2 * mean * mean * spread, math.inf)

    def entropy(self) -> Array:
        xp, (a, b) = self.xp, self.shapes
        of_logarithm = digamma_rise(xp, a, b) + digamma_rise(xp, b, a) - log_peak(xp, a, b)
        return of_logarithm + (LOG_MINUS_DIGAMMA(b) - LOG_MINUS_DIGAMMA(a))


F_SAMPLER = Sampler("f", FDensity.intervals, _f, velocities=FDensity.of_draws())


@public
def f(key: Key, dfnum: Array, dfden: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the F distribution, on x > 0.

    It is ``(chisquare(dfnum) / dfnum) / (chisquare(dfden) / dfden)``.

    Args:
        dfnum: The numerator's degrees of freedom, positive.
        dfden: The denominator's, positive.

    Returns:
        Floats, with gradients in both parameters.

    Raises:
        ValueError: If a parameter is not positive and finite.

    Example:
        >>> ar.f(ar.key(1), 5.0, 12.0, 100_000).mean().round(1).item()
        1.2
    """
    return draw(F_SAMPLER, key, size, options, dfnum, dfden)


class F(ContinuousDistribution):
    """Fisher's distribution of a ratio of variances, on x >= 0.

    With ``a = dfnum / 2`` and ``b = dfden / 2``, the density is
    ``(a / b)**a x**(a - 1) (1 + a x / b)**(-a - b) / B(a, b)``. Quantiles have the bound that
    ``Beta`` gives for tiny shapes. There is no closed form for ``kl``.

    Args:
        dfnum: The numerator's degrees of freedom, positive.
        dfden: The denominator's, positive.

    Raises:
        ValueError: If a parameter is not positive and finite.

    Example:
        >>> ar.stats.F(3.0, 9000.0).isf([0.05, 1e-25]).round(4).tolist()
        [2.6059, 40.0891]
    """

    _densities = (FDensity,)

    def __init__(self, dfnum: Array, dfden: Array, *, validate: bool = True) -> None:
        super().__init__(FDensity, validate, dfnum, dfden)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        dfnum, dfden = self._parameters
        return f(rng, dfnum, dfden, size, **options)
