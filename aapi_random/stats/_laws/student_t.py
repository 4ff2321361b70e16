"""Student's t distribution: a normal draw over the root of a chi-square."""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Unpack

from ..._arrays import Array
from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import FINITE, POSITIVE
from ..._formulas.control import branch, patched
from ..._formulas.formula import Partials
from ..._random.draws import Draws
from ..._random.sampler import Sampler
from ...special._beta import beta_hazard, beta_quantile, beta_tail, beta_velocity
from ...special._incomplete_beta.log_beta import digamma_rise, log1pmx
from ...special._incomplete_beta.point import Form
from ...special._logarithms import log1pexp, scaled
from ...special._noncentral import half_df
from ...special._series import LOG_ROOT_TWO_PI, stirling_error
from .._base.density import Density, Scores
from .._base.distribution import draw_by_label
from .._base.univariate import ContinuousDistribution
from .._shared.location_scale import HeavyTailedDensity, with_location_and_scale
from .chisquare import central_halves, half_of
from .gamma import join, join_logs
from .normal import standard_normals


def _standard_t(draws: Draws, df: Array) -> Array:
    xp, (base, boost) = draws.xp, central_halves(draws, 1, df)
    unboosted = standard_normals(draws, 0) * (xp.sqrt(half_of(draws, df)) / xp.sqrt(base))

    def from_logs(part: Draws, unboosted: Array, boost: Array) -> Array:
        return xp.sign(unboosted) * join_logs(part, xp.log(xp.abs(unboosted)), -boost / 2)

    plain = join(draws, unboosted, -boost / 2)
    return draws.amend(plain, ~xp.isfinite(plain), from_logs, unboosted, boost)


class StudentTDensity(HeavyTailedDensity):
    """The square of ``z = (x - loc) / scale`` has the F distribution with 1 and df degrees."""

    name = "student_t"
    intervals = MappingProxyType({"df": POSITIVE, "loc": FINITE, "scale": POSITIVE})
    kernels = MappingProxyType(
        {method: f"special/student_t_{method}" for method in ("logpdf", "tail", "quantile")}
    )

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        return 0.5, half_df(self.xp, self.parameters[0])

    def _log_growth(self) -> Array:
        """``log(1 + z**2 / df)``."""
        xp, df = self.xp, self.parameters[0]
        excess = self.z / df * self.z
        return branch(
            xp,
            excess < math.inf,
            lambda: xp.log1p(excess),
            lambda: log1pexp(xp, 2 * self.log_distance() - xp.log(df)),
        )

    def _log_density_at_zero(self) -> Array:
        xp, df, b = self.xp, self.parameters[0], self._shapes[1]
        errors = stirling_error(xp, b + 0.5) - stirling_error(xp, b)
        found = b * log1pmx(xp, 0.5 / b) + (errors - LOG_ROOT_TWO_PI)
        return branch(xp, df < 1e-30, lambda: xp.log(df) / 2 - math.log(2), lambda: found)

    def _log_power_law(self) -> Array:
        """Far out, both tails together are the exponential of this, times (df / z**2)**(df / 2)."""
        return self._log_density_at_zero() + (math.log(2) - self.xp.log(self.parameters[0]) / 2)

    def log_density(self) -> Array:
        df, _, scale = self.parameters
        at_centre = self._log_density_at_zero() - self.xp.log(scale)
        return at_centre - (df + 1) / 2 * self._log_growth()

    def scores(self) -> Scores:
        xp, z, (df, loc, scale), (a, b) = self.xp, self.z, self.parameters, self._shapes
        # Beyond 1, each quotient is taken over z**2, which may overflow.
        is_large = xp.abs(z) > 1
        u = xp.where(is_large, 1 / z, z)
        spread = xp.where(is_large, df * u * u + 1, df + u * u)
        lack, signed_spread = (1 - u) * (1 + u), xp.where(is_large, -spread, spread)
        excess = lack / signed_spread

        def in_x() -> Array:
            return branch(
                xp,
                xp.isinf(z),
                lambda: (df + 1) / 2 / (loc / 2 - self.x / 2),
                lambda: -(df + 1) * u / spread / scale,
            )

        def in_df() -> Array:
            curved = branch(
                xp,
                excess > -0.5,
                lambda: log1pmx(xp, excess),
                lambda: xp.log1p(1 / df) - self._log_growth() - excess,
            )
            found = (curved + digamma_rise(xp, b, a) / b) / 2
            # For a subnormal df, both of those terms may overflow.
            return branch(
                xp,
                df < xp.finfo(df.dtype).smallest_normal,
                lambda: (1 - df / signed_spread * lack / 2) / df,
                lambda: found,
            )

        return {
            "x": in_x,
            "df": in_df,
            "loc": lambda: -in_x(),
            "scale": lambda: -(df / signed_spread) * lack / scale,
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, z = self.xp, self.z

        def far() -> Array:
            logarithm = self._log_power_law() - self._shapes[1] * self._log_growth()
            return logarithm if log else xp.exp(logarithm)

        both = branch(
            xp, xp.isinf(z), far, lambda: beta_tail(*self._shapes, z, Form.ROOT, True, log)
        )
        is_small = z > 0 if upper else z < 0
        if log:
            return branch(
                xp, is_small, lambda: both - math.log(2), lambda: xp.log1p(xp.exp(both) / -2)
            )
        # A mask that changes from one element to the next makes ``where`` slow.
        return xp.abs(xp.astype(~is_small, z.dtype) - both / 2)

    def hazard(self, upper: bool) -> Array:
        xp, z, (df, loc, scale) = self.xp, self.z if upper else -self.z, self.parameters

        def outer() -> Array:
            return branch(
                xp,
                z == math.inf,
                lambda: df / 2 / xp.abs(self.x / 2 - loc / 2),
                lambda: 2 * beta_hazard(*self._shapes, z, Form.ROOT, True) / z / scale,
            )

        return branch(xp, z > 1, outer, lambda: Density.hazard(self, upper))

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, df, both = self.xp, self.parameters[0], 2 * self.xp.minimum(q, 1 - q)
        size = beta_quantile(*self._shapes, both, Form.ROOT, True)

        def log_size() -> Array:
            """For a tiny df, rounding could take the power law's answer back into range."""
            far = xp.log(df) / 2 + (self._log_power_law() - xp.log(both)) / df
            least = math.log(xp.finfo(q.dtype).max)
            return xp.where(size < math.inf, xp.log(size), xp.clip(far, least, math.inf))

        sign = xp.sign(0.5 - q if upper else q - 0.5)
        return self.placed(lambda scale: sign * scaled(xp, scale, size, log_size))

    def velocities(self) -> Partials:
        df, loc, _ = self.parameters

        def in_df() -> Array:
            """Where z overflows, a tail is the density times ``|x - loc| / df``."""
            elasticity = branch(
                self.xp,
                self.xp.isinf(self.z),
                lambda: self.scores()["df"]() - 1 / df,
                lambda: beta_velocity(*self._shapes, self.z, Form.ROOT, True) / 2,
            )
            return (self.x - loc) * elasticity / df

        return {"df": in_df, **super().velocities()}

    def mean(self) -> Array:
        df, loc, _ = self.parameters
        return self.xp.where(df > 1, loc, math.inf)

    def _standard_variance(self) -> Array:
        xp, df = self.xp, self.parameters[0]
        return patched(xp, xp.where(df > 2, 1 + 2 / (df - 2), math.inf), df <= 1, math.nan)

    def variance(self) -> Array:
        return self._standard_variance() * self.parameters[2] * self.parameters[2]

    def standard_deviation(self) -> Array:
        return self.xp.sqrt(self._standard_variance()) * self.parameters[2]

    def entropy(self) -> Array:
        xp, (df, _, scale), (a, b) = self.xp, self.parameters, self._shapes
        rise = xp.log1p(1 / df) + digamma_rise(xp, b, a) / b
        return xp.log(scale) + ((a + b) * rise - self._log_density_at_zero())


STANDARD_T = Sampler(
    "standard_t",
    {"df": POSITIVE},
    _standard_t,
    velocities=StudentTDensity.of_draws(loc=0.0, scale=1.0),
)
_PLACED = with_location_and_scale(STANDARD_T, StudentTDensity.of_draws())


@public
def standard_t(key: Key, df: Array, size: Size = None, **options: Unpack[Options]) -> Array:
    """Draw from Student's t distribution.

    The density is ``(1 + x**2 / df)**(-(df + 1) / 2) / (sqrt(df) B(1 / 2, df / 2))`` on the real
    line.

    Args:
        df: The degrees of freedom, positive.

    Returns:
        Floats, with a gradient in ``df``. For a tiny ``df`` they may overflow.

    Raises:
        ValueError: If ``df`` is not positive and finite.

    Example:
        >>> ar.standard_t(ar.key(1), 12.0, 100_000).var().round(1).item()
        1.2
    """
    return draw(STANDARD_T, key, size, options, df)


class StudentT(ContinuousDistribution):
    """Student's t distribution, moved and scaled.

    With ``z = (x - loc) / scale``, the density is
    ``(1 + z**2 / df)**(-(df + 1) / 2) / (scale sqrt(df) B(1 / 2, df / 2))``. The tails need z to be
    within the range of the floats. There is no closed form for ``kl``.

    Args:
        df: The degrees of freedom, positive.
        loc: The median.
        scale: Positive.

    Raises:
        ValueError: If a parameter is not finite, or ``df`` or ``scale`` is not positive.

    Example:
        >>> ar.stats.StudentT([1.0, 10.0]).isf(0.025).round(4).tolist()
        [12.7062, 2.2281]
    """

    _densities = (StudentTDensity,)

    def __init__(
        self, df: Array, loc: Array = 0.0, scale: Array = 1.0, *, validate: bool = True
    ) -> None:
        super().__init__(StudentTDensity, validate, df, loc, scale)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        return draw_by_label(_PLACED.label, rng, size, *self._parameters, **options)
