"""The noncentral chi-square distribution."""

import math
from functools import partial
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import NON_NEGATIVE, POSITIVE
from ..._formulas import Partials, iterate, patched
from ...special._gamma import GAMMA_QUANTILE, GAMMA_TAIL, GAMMA_VELOCITY
from ...special._noncentral import (
    NONCENTRAL_LOG_DENSITY,
    half_df,
    mean_over_shapes,
    mixed_hazard,
    noncentral_tail,
)
from ...special._series import log_factorial
from .._base.hooks import power_derivative_at_zero, velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import shape_formulas
from .chisquare import central_halves, chisquare_shape_moments
from .gamma import GAMMA_SUB_DRAWS, GammaParts, join
from .normal import standard_normals

# Bisection alone would close any bracket in 64.
_MOST_STEPS = 128


def noncentral_halves(draws: Draws, df: Array, nonc: Array) -> GammaParts:
    """kernels/samplers/noncentral_chisquare.h explains why this needs no Poisson draw."""
    xp = draws.xp
    left = nonc / 2 - draws.exponentials(GAMMA_SUB_DRAWS)
    base, boost = central_halves(draws, 0, xp.where(left > 0, df + 1, df))
    shifted = standard_normals(draws, GAMMA_SUB_DRAWS + 1) * math.sqrt(0.5) + xp.sqrt(xp.abs(left))
    # Only rounding can take the sum of the two halves past the largest float.
    both = xp.minimum(join(draws, base, boost) + shifted * shifted, draws.constant(draws.largest))
    return GammaParts(
        xp.where(left > 0, both, base), xp.where(left > 0, draws.constant(0.0), boost)
    )


def _noncentral_chisquare(draws: Draws, df: Array, nonc: Array) -> Array:
    return 2 * join(draws, *noncentral_halves(draws, df, nonc))


NONCENTRAL_CHISQUARE = Sampler(
    "noncentral_chisquare",
    {"df": POSITIVE, "nonc": NON_NEGATIVE},
    _noncentral_chisquare,
    velocities=velocities_of(lambda: NoncentralChiSquare),
)


@public
def noncentral_chisquare(
    key: Key, df: Array, nonc: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the noncentral chi-square distribution, on x > 0.

    It is ``chisquare(df + 2 N)`` for N from ``poisson(nonc / 2)``, and has mean ``df + nonc``.
    In torch and JAX a draw has a gradient in each parameter, at a fixed probability.

    Args:
        df: Positive and finite, but not necessarily whole.
        nonc: Finite, and 0 or more.

    Example:
        >>> ar.noncentral_chisquare(ar.key(1), 3, 20, 3).round(3)
        array([32.629, 33.839, 24.833])
    """
    return draw(NONCENTRAL_CHISQUARE, key, size, options, df, nonc)


class NoncentralChiSquare(PositiveContinuous):
    """The distribution of a sum of ``df`` squared normals whose squared means add up to ``nonc``.

    It is the mixture of ``ChiSquare(df + 2 N)`` over N from ``Poisson(nonc / 2)``.

    Args:
        df: Positive and finite, but not necessarily whole.
        nonc: Finite, and 0 or more.

    Example:
        >>> critical = ar.stats.ChiSquare(3).isf(0.05)
        >>> ar.stats.NoncentralChiSquare(3, [0, 5, 10.9]).sf(critical).round(2)  # A test's power
        array([0.05, 0.44, 0.8 ])
    """

    _name = "noncentral_chisquare"
    domains = {"df": POSITIVE, "nonc": NON_NEGATIVE}
    _compiled = ("logpdf",)
    _sampler = NONCENTRAL_CHISQUARE

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, df: Array, nonc: Array) -> Array:
        return NONCENTRAL_LOG_DENSITY(x, df, nonc)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, df: Array, nonc: Array) -> Partials:
        # At 0 the density is that of the mixture's first term.
        at_zero = {
            "x": xp.where(df == 2, nonc / 4 - 0.5, (df - 2) * math.inf),
            "df": -math.inf,
            "nonc": -0.5,
        }

        def score(name: str) -> Array:
            slope = NONCENTRAL_LOG_DENSITY.formula().derivative(name)(x, df, nonc)
            return patched(xp, slope, x == 0, at_zero[name])

        return {name: partial(score, name) for name in at_zero}

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, df: Array, nonc: Array) -> Partials:
        factor = xp.exp(-nonc / 2) / 4
        return {"x": lambda: power_derivative_at_zero(xp, x == 0, df / 2 - 1, factor)}

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, df: Array, nonc: Array, upper: bool, log: bool
    ) -> Array:
        return noncentral_tail(xp, x, df, nonc, upper, log)

    @classmethod
    def _hazard_formula(cls, xp: Namespace, x: Array, df: Array, nonc: Array, upper: bool) -> Array:
        log_tail = cls._formula("logsf" if upper else "logcdf")(x, df, nonc)
        ratio = mean_over_shapes(
            xp, x, df, nonc, lambda a: 1 / GAMMA_TAIL(x, a, 2.0, 1.0, upper=upper, hazard=True)
        )
        return mixed_hazard(xp, NONCENTRAL_LOG_DENSITY(x, df, nonc), log_tail, ratio)

    @classmethod
    def _velocity_formula(cls, xp: Namespace, x: Array, df: Array, nonc: Array) -> Partials:
        """A mixture's velocity is the mean of its terms' velocities, which are all positive."""
        mean = partial(mean_over_shapes, xp, x, df, nonc)

        def in_nonc() -> Array:
            # The upper tail's slope in nonc is the density with two more degrees of freedom.
            ratio = 1 + 2 * cls._score_formula(xp, x, df, nonc)["nonc"]()
            return patched(xp, ratio, ~(ratio > 1e-3), mean(lambda a: x / a) / 2)

        return {"df": lambda: mean(lambda a: GAMMA_VELOCITY(x, a, 2.0, 1.0)) / 2, "nonc": in_nonc}

    @classmethod
    def _bracket(
        cls, xp: Namespace, q: Array, df: Array, nonc: Array, upper: bool
    ) -> tuple[Array, Array, Array]:
        """A guess at the quantile and two bounds on it. The bounds meet if the guess is exact."""
        log_cdf, log_sf = (xp.log1p(-q), xp.log(q)) if upper else (xp.log(q), xp.log1p(-q))
        shape, mean, deviation = half_df(xp, df), df + nonc, cls.std_formula(xp, df, nonc)
        # Below the edge the cdf is exp(-nonc / 2) (x / 2)**shape / Gamma(shape + 1).
        first = 2 * xp.exp((log_cdf + nonc / 2 + log_factorial(xp, shape)) / shape)
        edge = float(xp.finfo(q.dtype).eps) * (shape / (shape + nonc))
        edge = xp.clip(edge, float(xp.finfo(q.dtype).smallest_normal), 1.0)
        # Birge, "An alternative point of view on Lepski's method" (2001), lemma 8.1.
        low = xp.maximum(mean - deviation * xp.sqrt(-2 * log_cdf), edge / 2)
        high = mean + deviation * xp.sqrt(-2 * log_sf) - 2 * log_sf
        # Patnaik's gamma distribution has the same mean and variance.
        scale = 2 * (1 + nonc / mean)
        guess = GAMMA_QUANTILE(q, mean / scale, scale, 1.0, upper=upper)
        low, high = xp.where(first > edge, low, first), xp.where(first > edge, high, first)
        return xp.where(guess > low, xp.minimum(guess, high), low), low, high

    @classmethod
    def _quantile_formula(
        cls, xp: Namespace, q: Array, df: Array, nonc: Array, upper: bool
    ) -> Array:
        """Newton's steps in log x on the lesser tail's logarithm, kept within a bracket."""
        epsilon, deviation = float(xp.finfo(q.dtype).eps), cls.std_formula(xp, df, nonc)
        is_upper = q <= 0.5 if upper else q > 0.5

        def newton(x: Array) -> Array:
            found = noncentral_tail(xp, x, df, nonc, is_upper, log=True)
            miss = found - xp.log(xp.minimum(q, 1 - q))
            log_slope = NONCENTRAL_LOG_DENSITY(x, df, nonc) + xp.log(x) - found
            return xp.where(is_upper, miss, -miss) * xp.exp(-xp.clip(log_slope, -80.0, 80.0))

        def step(_: Array, x: Array, low: Array, high: Array, last: Array) -> tuple[Array, ...]:
            change = newton(x)
            low, high = xp.where(change > 0, x, low), xp.where(change < 0, x, high)
            x, change = x + x * xp.expm1(change), xp.abs(change)
            is_done = change * change * (1 + deviation) < epsilon
            is_good = is_done | ((low < x) & (x < high) & (change < last / 2))
            x = xp.where(is_good, x, xp.sqrt(low) * xp.sqrt(high))
            goes_on = ~is_done & (high - low > 2 * epsilon * high)
            return goes_on, x, low, high, xp.where(is_good, change, xp.log(high / low))

        guess, low, high = cls._bracket(xp, q, df, nonc, upper)
        is_searched = (low < high) & (high < math.inf) & cls._valid_formula(xp, df, nonc)
        return iterate(xp, _MOST_STEPS, step, is_searched, guess, low, high, math.inf)[0]

    @staticmethod
    def mean_formula(xp: Namespace, df: Array, nonc: Array) -> Array:
        return df + nonc

    @staticmethod
    def var_formula(xp: Namespace, df: Array, nonc: Array) -> Array:
        return 2 * df + 4 * nonc

    @staticmethod
    def std_formula(xp: Namespace, df: Array, nonc: Array) -> Array:
        return 4 * xp.sqrt(df / 8 + nonc / 4)

    skewness_formula, kurtosis_formula = shape_formulas(chisquare_shape_moments)
    _landmarks = 1

    @staticmethod
    def _landmark_formula(xp: Namespace, k: Array, df: Array, nonc: Array) -> Array:
        """The one mode lies below the mean, or on the pole at 0."""
        return xp.where(df < 2, 0.0, xp.minimum(1.5 * (df + nonc), float(xp.finfo(None).max)))
