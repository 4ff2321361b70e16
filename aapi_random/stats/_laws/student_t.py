"""Student's t distribution: a normal draw over the root of a chi-square."""

import math
from typing import Unpack

from ..._arrays import Array, Namespace
from ..._engine.rules import FINITE, POSITIVE
from ..._formulas import Partials, patched
from ...special._beta import beta_hazard, beta_quantile, beta_tail, beta_velocity
from ...special._incomplete_beta.log_beta import digamma_rise
from ...special._incomplete_beta.point import Form
from ...special._logarithms import log1pexp, scaled
from ...special._noncentral import half_df
from ...special._saddle_point import is_moderate, is_regular, log1p_of_finite, normalised
from ...special._series import LOG_ROOT_TWO_PI, log1pmx
from ...special._stirling import STIRLING_ERROR
from .._base.hooks import velocities_of
from .._shared.location_scale import (
    HeavyTailed,
    LocationScale,
    log_distance,
    placed,
    standardized,
    with_location_and_scale,
)
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import parameter, where_finite
from .chisquare import central_halves
from .gamma import join, join_logs
from .normal import standard_normals


def _standard_t(draws: Draws, df: Array) -> Array:
    xp, (base, boost) = draws.xp, central_halves(draws, 1, df)
    unboosted = standard_normals(draws, 0) * (xp.sqrt(half_df(xp, df)) / xp.sqrt(base))

    def from_logs(part: Draws, unboosted: Array, boost: Array) -> Array:
        return xp.sign(unboosted) * join_logs(part, xp.log(xp.abs(unboosted)), -boost / 2)

    plain = join(draws, unboosted, -boost / 2)
    return draws.amend(plain, ~xp.isfinite(plain), from_logs, unboosted, boost)


STANDARD_T = Sampler(
    "standard_t",
    {"df": POSITIVE},
    _standard_t,
    velocities=velocities_of(lambda: StudentT, loc=0.0, scale=1.0),
)
_PLACED = with_location_and_scale(STANDARD_T, velocities_of(lambda: StudentT))


@public
def standard_t(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from Student's t distribution.

    The density is ``(1 + x**2 / df)**(-(df + 1) / 2) / (sqrt(df) B(1 / 2, df / 2))`` on the real
    line.

    Args:
        df: The degrees of freedom, positive and finite.

    Returns:
        Floats, with a gradient in ``df``. For a tiny ``df`` they may overflow.

    Example:
        >>> ar.standard_t(ar.key(1), 12.0, 100_000).var().round(1).item()
        1.2
    """
    return draw(STANDARD_T, key, size, options, df)


def _log_base(xp: Namespace, x: Array, df: Array, loc: Array, scale: Array) -> Array:
    """``log(1 + z**2 / df)``, the logarithm of the base of the density's power."""
    inverse = 1 / (scale * xp.sqrt(df))
    square = ((x - loc) * inverse) ** 2
    z = standardized(xp, x, loc, scale)
    far = log1pexp(xp, 2 * log_distance(xp, x, loc, scale) - xp.log(df))
    far = xp.where(z / df * z < math.inf, xp.log1p(z / df * z), far)
    is_usual = is_regular(xp, inverse) & is_regular(xp, 1 / inverse) & (square < math.inf)
    return patched(xp, log1p_of_finite(xp, square), ~is_usual, far)


def _log_density_at_zero(xp: Namespace, df: Array) -> Array:
    b = half_df(xp, df)
    errors = STIRLING_ERROR(b + 0.5) - STIRLING_ERROR(b)
    curved = patched(
        xp, xp.log1p(0.5 / b) - 0.5 / b, ~is_moderate(xp, df * df), log1pmx(xp, 0.5 / b)
    )
    found = b * curved + (errors - LOG_ROOT_TWO_PI)
    return patched(xp, found, df < 1e-30, xp.log(df) / 2 - math.log(2))


def _log_power_law(xp: Namespace, df: Array) -> Array:
    """Far out, both tails together are the exponential of this, times (df / z**2)**(df / 2)."""
    return _log_density_at_zero(xp, df) + (math.log(2) - xp.log(df) / 2)


def _standard_variance(xp: Namespace, df: Array) -> Array:
    return patched(xp, xp.where(df > 2, 1 + 2 / (df - 2), math.inf), df <= 1, math.nan)


class StudentT(HeavyTailed):
    """Student's t distribution, moved and scaled.

    With ``z = (x - loc) / scale``, the density is
    ``(1 + z**2 / df)**(-(df + 1) / 2) / (scale sqrt(df) B(1 / 2, df / 2))``. The tails need z to be
    within the range of the floats. There is no closed form for ``kl``.

    Args:
        df: The degrees of freedom, positive and finite.
        loc: The median, which is finite.
        scale: Positive and finite.

    Example:
        >>> ar.stats.StudentT([1.0, 10.0]).isf(0.025).round(4).tolist()
        [12.7062, 2.2281]
    """

    _name = "student_t"
    domains = {"df": POSITIVE, "loc": FINITE, "scale": POSITIVE}
    _compiled = _float32 = ("logpdf",)
    _sampler = _PLACED

    def __init__(
        self, df: Array, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True
    ) -> None:
        super(LocationScale, self).__init__(df, loc, scale, validate=validate)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, df: Array, loc: Array, scale: Array) -> Array:
        at_centre = _log_density_at_zero(xp, df) - xp.log(scale)
        return normalised(xp, -(df + 1) / 2 * _log_base(xp, x, df, loc, scale), at_centre)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, df: Array, loc: Array, scale: Array) -> Partials:
        z, b = standardized(xp, x, loc, scale), half_df(xp, df)
        # Where a product with z may overflow, each quotient is taken over z**2.
        is_large = (xp.fma(z, z, df) > 1e20) & (xp.abs(z) > 1)
        u = patched(xp, z, is_large, 1 / z)
        bottom = patched(xp, xp.fma(z, z, df), is_large, df * u * u + 1)
        top, signed_bottom = xp.fma(-u, u, 1.0), patched(xp, bottom, is_large, -bottom)
        excess = top / signed_bottom

        def in_x() -> Array:
            far = (df + 1) / 2 / (loc / 2 - x / 2)
            return patched(xp, -(df + 1) * u / bottom / scale, xp.isinf(z), far)

        def in_df() -> Array:
            far = xp.log1p(1 / df) - _log_base(xp, x, df, loc, scale) - excess
            cancels = (excess > -0.5) & ~is_moderate(xp, df * df)
            curved = patched(xp, far, cancels | (df < 1e-30) & (excess > -0.5), log1pmx(xp, excess))
            found = (curved + digamma_rise(xp, b, 0.5) / b) / 2
            # For a subnormal df, both of those terms may overflow.
            is_subnormal = df < xp.finfo(df.dtype).smallest_normal
            return patched(xp, found, is_subnormal, (1 - df / signed_bottom * top / 2) / df)

        return {
            "x": in_x,
            "df": in_df,
            "loc": lambda: -in_x(),
            "scale": lambda: -(df / signed_bottom) * top / scale,
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, df: Array, loc: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        """The square of z has the F distribution with 1 and df degrees of freedom."""
        z, b = standardized(xp, x, loc, scale), half_df(xp, df)
        far = _log_power_law(xp, df) - b * _log_base(xp, x, df, loc, scale)
        both = beta_tail(0.5, b, z, Form.ROOT, True, log)
        both = patched(xp, both, xp.isinf(z), far if log else xp.exp(far))
        is_small = z > 0 if upper else z < 0
        if log:
            return xp.where(is_small, both - math.log(2), xp.log1p(xp.exp(both) / -2))
        return xp.where(is_small, both / 2, 1 - both / 2)

    @classmethod
    def _hazard_formula(
        cls, xp: Namespace, x: Array, df: Array, loc: Array, scale: Array, upper: bool
    ) -> Array:
        z = standardized(xp, x, loc, scale) * (1 if upper else -1)
        outer = 2 * beta_hazard(0.5, half_df(xp, df), z, Form.ROOT, True) / z / scale
        outer = patched(xp, outer, z == math.inf, df / 2 / xp.abs(x / 2 - loc / 2))
        return xp.where(z > 1, outer, super()._hazard_formula(xp, x, df, loc, scale, upper=upper))

    @staticmethod
    def _quantile_formula(
        xp: Namespace, q: Array, df: Array, loc: Array, scale: Array, upper: bool
    ) -> Array:
        both = 2 * xp.minimum(q, 1 - q)
        size = beta_quantile(0.5, half_df(xp, df), both, Form.ROOT, True)

        def log_size() -> Array:
            """For a tiny df, rounding could take the power law's answer back into range."""
            far = xp.log(df) / 2 + (_log_power_law(xp, df) - xp.log(both)) / df
            least = math.log(xp.finfo(q.dtype).max)
            return xp.where(size < math.inf, xp.log(size), xp.clip(far, least, math.inf))

        sign = xp.sign(0.5 - q if upper else q - 0.5)
        return placed(xp, loc, scale, lambda scale: sign * scaled(xp, scale, size, log_size))

    @classmethod
    def _velocity_formula(
        cls, xp: Namespace, x: Array, df: Array, loc: Array, scale: Array
    ) -> Partials:
        def in_df() -> Array:
            z = standardized(xp, x, loc, scale)
            elasticity = beta_velocity(0.5, half_df(xp, df), z, Form.ROOT, True) / 2
            # Where z overflows, a tail is the density times |x - loc| / df.
            far = cls._score_formula(xp, x, df, loc, scale)["df"]() - 1 / df
            return (x - loc) * patched(xp, elasticity, xp.isinf(z), far) / df

        return {"df": in_df, **super()._velocity_formula(xp, x, df, loc, scale)}

    @staticmethod
    def mean_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        return xp.where(df > 1, loc, math.inf)

    @staticmethod
    def var_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        return _standard_variance(xp, df) * scale * scale

    @staticmethod
    def std_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        return xp.sqrt(_standard_variance(xp, df)) * scale

    mode_formula = median_formula = parameter(1)

    @staticmethod
    def skewness_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        return xp.where(df > 3, 0.0, math.nan)

    @staticmethod
    def kurtosis_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        return where_finite(xp, 6 / (df - 4), df > 4, df > 2)

    @staticmethod
    def entropy_formula(xp: Namespace, df: Array, loc: Array, scale: Array) -> Array:
        b = half_df(xp, df)
        digammas = xp.log1p(1 / df) + digamma_rise(xp, b, 0.5) / b
        return xp.log(scale) + ((0.5 + b) * digammas - _log_density_at_zero(xp, df))
