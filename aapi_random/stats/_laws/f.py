"""The F distribution: a ratio of chi-squares."""

import math
from functools import partial
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, patched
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
from ...special._saddle_point import is_regular, log1p_of_finite, log_quotient, rough_or_exact
from .._base.hooks import Fractions, power_derivative_at_zero, velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, shape_formulas, where_finite
from .chisquare import central_halves, chisquare_shape_moments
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


F_SAMPLER = Sampler(
    "f", {"dfnum": POSITIVE, "dfden": POSITIVE}, _f, velocities=velocities_of(lambda: F)
)


@public
def f(key: Key, dfnum: Array, dfden: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from the F distribution, on x > 0.

    It is ``(chisquare(dfnum) / dfnum) / (chisquare(dfden) / dfden)``.

    Args:
        dfnum: The numerator's degrees of freedom, positive and finite.
        dfden: The denominator's, positive and finite.

    Example:
        >>> ar.f(ar.key(1), 5.0, 12.0, 100_000).mean().round(1).item()
        1.2
    """
    return draw(F_SAMPLER, key, size, options, dfnum, dfden)


def beta_shapes(xp: Namespace, dfnum: Array, dfden: Array) -> tuple[Array, Array]:
    """``dfnum x / (dfnum x + dfden)`` has the beta distribution of these shapes."""
    return half_df(xp, dfnum), half_df(xp, dfden)


def _tail_excess(xp: Namespace, df: Array, other_df: Array) -> Array:
    """How much too large a tail is, as a fraction, where halving rounds a subnormal df.

    The tail is then proportional to ``df / (df + other_df)``, with dfnum as df for the upper one.
    """
    own, other = beta_shapes(xp, df, other_df)
    return (halving_loss(xp, other_df) / halving_loss(xp, df) - 1) * (other / (own + other))


def f_shape_moments(xp: Namespace, dfnum: Array, dfden: Array, nonc: Array) -> ShapeMoments:
    """F is a product U W of independent variables, which are taken to have the mean 1.

    By the law of total cumulance, its cumulants are sums of positive terms in theirs.
    """
    skew_u, kurt_u = chisquare_shape_moments(xp, dfnum, nonc)
    mean = dfnum / 2 + nonc / 2
    var_u, var_w = (1 + nonc / 2 / mean) / mean, 2 / (dfden - 4)
    # W's third and fourth cumulants over its second.
    third, kurt_w = 8 / (dfden - 6), (60 + 96 / (dfden - 6)) / (dfden - 8)
    fourth, variance = kurt_w * var_w, var_u + var_w + var_u * var_w
    u, w, std = var_u / variance, var_w / variance, xp.sqrt(variance)
    third_u = skew_u * u * xp.sqrt(u)
    skewness = third_u * (1 + var_w * (3 + third)) + w * (3 * var_u * (2 + third) + third) / std
    shared = fourth + 2 * var_w + 2 * third
    kurtosis = (
        kurt_u * u * u * (1 + var_w * (6 + 2 * third + var_w + shared))
        + 4 * third_u * (w * std) * (3 + third + var_w + shared)
        + 3 * u * u * var_w * (4 + 2 * third + shared)
        + w * (6 * u * shared + w * kurt_w)
    )
    return where_finite(xp, skewness, dfden > 6, dfden > 4), where_finite(
        xp, kurtosis, dfden > 8, dfden > 4
    )


class F(PositiveContinuous):
    """Fisher's distribution of a ratio of variances, on x >= 0.

    With ``a = dfnum / 2`` and ``b = dfden / 2``, the density is
    ``(a / b)**a x**(a - 1) (1 + a x / b)**(-a - b) / B(a, b)``. Quantiles have the bound that
    ``Beta`` gives for tiny shapes. There is no closed form for ``kl``.

    Args:
        dfnum: The numerator's degrees of freedom, positive and finite.
        dfden: The denominator's, positive and finite.

    Example:
        >>> ar.stats.F(3.0, 9000.0).isf([0.05, 1e-25]).round(4).tolist()
        [2.6059, 40.0891]
    """

    _name = "f"
    domains = {"dfnum": POSITIVE, "dfden": POSITIVE}
    _compiled = _float32 = ("logpdf",)
    _sampler = F_SAMPLER

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array) -> Array:
        a, b = beta_shapes(xp, dfnum, dfden)
        rounding = xp.log(halving_loss(xp, dfnum)) - xp.log1p(_tail_excess(xp, dfden, dfnum))
        deviance = locate(xp, a, b, x, Form.RATIO).deviance()
        exact = ((log_peak(xp, a, b) + rounding) - deviance) - xp.log(x)
        exact = xp.where(x == 0, xp.where(a == 1, 0.0, (1 - a) * math.inf), exact)
        # Measured from x = 1, the textbook's terms stay small unless a is large, or far above b.
        growth = log1p_of_finite(xp, (x - 1) * (a / (a + b)))
        rough = xp.fma(a - 1, xp.log(x), xp.fma(-(a + b), growth, log_peak(xp, a, b)))
        size = xp.where(xp.minimum(a, b) > 1e-20, 8 * a * (1 + a / b) ** 2, math.inf)
        return rough_or_exact(xp, size, rough, exact)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array) -> Partials:
        a, b = beta_shapes(xp, dfnum, dfden)
        at = locate(xp, a, b, x, Form.RATIO)

        def in_x() -> Array:
            power = patched(xp, (a - 1) * at.y / xp.abs(x), (a == 1) & (x == 0), 0.0)
            decay = xp.where(b / a < math.inf, (b + 1) / (x + b / a), at.y * (a + a / b))
            return xp.where(a < 2, power - decay, (at.residual - 1) / xp.abs(x))

        def in_shape(own: Point) -> Array:
            return (own.log_power(True) + digamma_rise(xp, own.a, own.b)) / own.a / 2

        return {"x": in_x, "dfnum": lambda: in_shape(at), "dfden": lambda: in_shape(at.mirrored())}

    @staticmethod
    def _score_fraction_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array) -> Fractions:
        at = locate(xp, *beta_shapes(xp, dfnum, dfden), x, Form.RATIO)
        return {"x": lambda: (at.residual - 1, xp.abs(x))}

    @staticmethod
    def _edge_gradient_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array) -> Partials:
        a, b = beta_shapes(xp, dfnum, dfden)
        return {"x": lambda: power_derivative_at_zero(xp, x == 0, a - 1, 4 + 4 / b)}

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, upper: bool, log: bool
    ) -> Array:
        first, second = halving_loss(xp, dfnum), halving_loss(xp, dfden)
        # If halving rounds a subnormal df, this point has the same odds under the rounded shapes.
        moved = x * (first / second)
        point = patched(xp, x, first != second, xp.where(is_regular(xp, moved), moved, x))
        found = beta_tail(*beta_shapes(xp, dfnum, dfden), point, Form.RATIO, upper, log)
        excess = _tail_excess(xp, dfnum, dfden) if upper else _tail_excess(xp, dfden, dfnum)
        exact = found - xp.log1p(excess) if log else found / (1 + excess)
        return patched(xp, found, first != second, exact)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array, upper: bool) -> Array:
        return beta_hazard(*beta_shapes(xp, dfnum, dfden), x, Form.RATIO, upper) / x

    @staticmethod
    def _quantile_formula(
        xp: Namespace, q: Array, dfnum: Array, dfden: Array, upper: bool
    ) -> Array:
        return beta_quantile(*beta_shapes(xp, dfnum, dfden), q, Form.RATIO, upper)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, dfnum: Array, dfden: Array) -> Partials:
        def velocity(df: Array, in_b: bool) -> Array:
            found = x * beta_velocity(*beta_shapes(xp, dfnum, dfden), x, Form.RATIO, in_b) / df
            return patched(xp, found, x == 0, 0.0)

        return {"dfnum": lambda: velocity(dfnum, False), "dfden": lambda: velocity(dfden, True)}

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, dfnum: Array, dfden: Array, upper: bool
    ) -> Partials:
        slope = partial(beta_log_tail_slope, *beta_shapes(xp, dfnum, dfden), x, Form.RATIO, upper)
        return {"dfnum": lambda: slope(False) / 2, "dfden": lambda: slope(True) / 2}

    @staticmethod
    def mean_formula(xp: Namespace, dfnum: Array, dfden: Array) -> Array:
        return xp.where(dfden > 2, 1 + 2 / (dfden - 2), math.inf)

    @staticmethod
    def var_formula(xp: Namespace, dfnum: Array, dfden: Array) -> Array:
        mean = F.mean_formula(xp, dfnum, dfden)
        factor = (1 + 2 / (dfden - 4)) / dfnum + 1 / (dfden - 4)
        return xp.where(dfden > 4, 2 * mean * mean * factor, math.inf)

    @staticmethod
    def mode_formula(xp: Namespace, dfnum: Array, dfden: Array) -> Array:
        return xp.where(dfnum > 2, (dfnum - 2) / dfnum * (dfden / (dfden + 2)), 0.0)

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, dfnum, dfden: f_shape_moments(xp, dfnum, dfden, 0.0)
    )

    @staticmethod
    def entropy_formula(xp: Namespace, dfnum: Array, dfden: Array) -> Array:
        a, b = beta_shapes(xp, dfnum, dfden)
        of_logarithm = digamma_rise(xp, a, b) + digamma_rise(xp, b, a) - log_peak(xp, a, b)
        mean_log = LOG_MINUS_DIGAMMA(b) - LOG_MINUS_DIGAMMA(a)
        # Both of those terms overflow for subnormal dfs.
        tiny = 2 * (dfnum - dfden) / dfnum / dfden + log_quotient(xp, dfden, dfnum)
        return of_logarithm + patched(xp, mean_log, a + b < 1e-30, tiny)
