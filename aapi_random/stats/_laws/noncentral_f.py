"""The noncentral F distribution."""

import math
from collections.abc import Callable
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import NON_NEGATIVE
from ..._formulas.control import branch, iterate, patched
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._beta import NONCENTRAL_F_TAIL, beta_quantile
from ...special._incomplete_beta.mixture import Mixture
from ...special._incomplete_beta.point import Form
from ...special._logarithms import log1mexp
from .._base.density import Density, Scores
from .._base.univariate import ContinuousDistribution
from .f import FDensity, variance_ratio
from .gamma import GAMMA_SUB_DRAWS
from .noncentral_chisquare import noncentral_halves


def _noncentral_f(draws: Draws, dfnum: Array, dfden: Array, nonc: Array) -> Array:
    return variance_ratio(
        draws, GAMMA_SUB_DRAWS + 2, noncentral_halves(draws, dfnum, nonc), dfnum, dfden
    )


class NoncentralFDensity(Density):
    name = "noncentral_f"
    intervals = MappingProxyType({**FDensity.intervals, "nonc": NON_NEGATIVE})
    kernels = MappingProxyType({"logpdf": "special/noncentral_f_logpdf"})

    @cached_property
    def _central(self) -> FDensity:
        return FDensity(self.xp, self.inputs)

    @cached_property
    def _mixture(self) -> Mixture:
        return Mixture(self.xp, self.x, *self._central.shapes, self.parameters[2] / 2)

    @cached_property
    def _scores(self) -> list[Array]:
        return self._mixture.scores()

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        return branch(
            self.xp,
            self.x == 0,
            lambda: self._central.log_density() - self._mixture.mu,
            self._mixture.log_density,
        )

    def scores(self) -> Scores:
        xp, is_zero, (_, _, a, b, mu) = self.xp, self.x == 0, self._mixture
        central = self._central.scores()

        def score(place: int, unit: float, at_zero: Callable[[], Array]) -> Callable[[], Array]:
            return lambda: branch(xp, is_zero, at_zero, lambda: unit * self._scores[place])

        return {
            "x": score(0, 1.0, lambda: central["x"]() + mu * (1 + a / b)),
            "dfnum": score(1, 0.5, central["dfnum"]),
            "dfden": score(2, 0.5, central["dfden"]),
            "nonc": score(3, 0.5, lambda: -0.5),
        }

    def boundary_derivative(self) -> Array:
        slope = self._central.boundary_derivative()
        return self.xp.where(slope < math.inf, slope * self.xp.exp(-self._mixture.mu), slope)

    def _log_tail(self, is_upper: Array) -> Array:
        return NONCENTRAL_F_TAIL(*self._mixture[1:], self.xp.astype(is_upper, self.x.dtype))

    def tail(self, upper: bool, log: bool) -> Array:
        xp = self.xp
        is_upper = self.x > self._approximate_quantile(xp.full_like(self._mixture.mu, 0.5), False)
        own = self._log_tail(is_upper)
        own, is_own = xp.where(own > 0, 0.0, own), is_upper if upper else ~is_upper
        if log:
            return xp.where(is_own, own, log1mexp(xp, own))
        return xp.where(is_own, xp.exp(own), -xp.expm1(own))

    def _approximate_quantile(self, q: Array, upper: bool) -> Array:
        """With a gamma variable of the same mean and variance for a numerator (Patnaik 1949)."""
        _, _, a, b, mu = self._mixture
        shape = (a + mu) / (1 + mu / (a + mu))
        ratio = beta_quantile(shape, b, q, Form.RATIO, upper)
        return self.xp.where(mu / a < math.inf, (1 + mu / a) * ratio, (a + mu) * (ratio / a))

    def quantile(self, q: Array, upper: bool) -> Array:
        """Newton's method in the logarithms of x and of the lesser tail, within a bracket."""
        xp, floats = self.xp, self.xp.finfo(q.dtype)
        least, largest, epsilon = map(float, (floats.smallest_normal, floats.max, floats.eps))
        is_upper, log_q = q <= 0.5 if upper else q > 0.5, xp.log(xp.minimum(q, 1 - q))

        def step(_: Array, x: Array, low: Array, high: Array) -> tuple[Array, ...]:
            x = xp.clip(x, least, largest)
            log_tail = self.at(x)._log_tail(is_upper)
            miss = xp.where(is_upper, log_tail - log_q, log_q - log_tail)
            low, high = xp.where(miss > 0, x, low), xp.where(miss > 0, high, x)
            length = miss * xp.exp(log_tail - self.evaluate("logpdf", x) - xp.log(x))
            newton = x * xp.exp(length)
            is_close = (xp.abs(miss) < epsilon**0.6) & (xp.abs(length) < epsilon**0.6)
            # Far out, the two logarithms cancel, and the step's length may be lost.
            is_stuck = (newton == x) & (log_tail * epsilon > -1e-3)
            is_done = is_close | is_stuck | (low == largest) | (high == least)
            held = xp.clip(newton, least, largest)
            middle = xp.sqrt(xp.clip(low, least, largest)) * xp.sqrt(xp.clip(high, least, largest))
            x = xp.where(is_done, newton, xp.where((low < held) & (held < high), held, middle))
            return ~is_done & (low < high * (1 - 4 * epsilon)), x, low, high

        is_wanted, start = (q > 0) & (q < 1) & self.valid(), self._approximate_quantile(q, upper)
        # A numerator of so large a mean is normal, and the approximation is exact to rounding.
        is_wanted = is_wanted & (self._mixture.a + self._mixture.mu < 1e4 / epsilon)
        return iterate(xp, 100, step, is_wanted, start, 0.0, math.inf)[0]

    def mean(self) -> Array:
        dfnum, _, nonc = self.parameters
        return self._central.mean() * (1 + nonc / dfnum)

    def variance(self) -> Array:
        (dfnum, dfden, nonc), inflation = self.parameters, self._central.mean()
        growth = 1 + nonc / dfnum
        spread = (2 * growth - 1) / dfnum * (1 + 2 / (dfden - 4)) + growth / (dfden - 4) * growth
        return patched(self.xp, 2 * inflation * inflation * spread, dfden <= 4, math.inf)


NONCENTRAL_F = Sampler("noncentral_f", NoncentralFDensity.intervals, _noncentral_f)


@public
def noncentral_f(
    key: Key, dfnum: Array, dfden: Array, nonc: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the noncentral F distribution, on x > 0.

    It is ``(noncentral_chisquare(dfnum, nonc) / dfnum) / (chisquare(dfden) / dfden)``.

    Args:
        dfnum: The numerator's degrees of freedom, positive.
        dfden: The denominator's, positive.
        nonc: The numerator's noncentrality, 0 or more.

    Returns:
        Floats, which have no gradient.

    Raises:
        ValueError: If a parameter is outside its range, or not finite.

    Example:
        >>> ar.noncentral_f(ar.key(1), 4.0, 12.0, 6.0, 100_000).mean().round(1).item()
        3.0
    """
    return draw(NONCENTRAL_F, key, size, options, dfnum, dfden, nonc)


class NoncentralF(ContinuousDistribution):
    """The F distribution with a noncentral chi-square in its numerator, on x >= 0.

    It is the mixture of ``(1 + 2 j / dfnum) F(dfnum + 2 j, dfden)`` over j from
    ``Poisson(nonc / 2)``. Results are exact for an x that is within a few roundings of the given
    one, which costs digits only if both ``dfnum + nonc`` and ``dfden`` exceed 1e6. The tails and
    quantiles have no gradients in the parameters, and there is no closed form for ``entropy`` or
    ``kl``.

    Args:
        dfnum: The numerator's degrees of freedom, positive.
        dfden: The denominator's, positive.
        nonc: The numerator's noncentrality, 0 or more.

    Raises:
        ValueError: If a parameter is outside its range, or not finite.

    Example:
        >>> critical = ar.stats.F(3.0, 40.0).isf(0.05)
        >>> ar.stats.NoncentralF(3.0, 40.0, 12.0).sf(critical).round(3).item()  # a test's power
        0.799
    """

    _densities = (NoncentralFDensity,)

    def __init__(self, dfnum: Array, dfden: Array, nonc: Array, *, validate: bool = True) -> None:
        super().__init__(NoncentralFDensity, validate, dfnum, dfden, nonc)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        dfnum, dfden, nonc = self._parameters
        return noncentral_f(rng, dfnum, dfden, nonc, size, **options)
