"""The gamma distribution's formulas, by its scale and by its rate."""

import math
from types import MappingProxyType

from ..._arrays import Array
from ..._engine.rules import POSITIVE
from ..._formulas.control import constant, patched
from ..._formulas.formula import Partials
from ...special._digamma import digamma_parts
from ...special._exact import product_less
from ...special._gamma import GAMMA_LOG_TAIL_SLOPE, GAMMA_QUANTILE, GAMMA_TAIL, GAMMA_VELOCITY
from ...special._polygamma import LOG_MINUS_DIGAMMA, STIRLING_ERROR, shape_divergence
from ...special._saddle_point import Ratio, centre, is_regular, log_gamma_density_at_centre
from ...special._series import LOG_ROOT_TWO_PI
from ...special._trigamma import trigamma
from .._base.density import (
    Curvatures,
    Density,
    Scores,
    SteepScores,
    log_curvature,
    power_derivative_at_zero,
)
from .._base.law import Law


class GammaDensity(Density):
    """Written in y = x / scale. The first seven methods are all that a rate changes."""

    name = "gamma"
    is_fused = True
    intervals = MappingProxyType({"shape": POSITIVE, "scale": POSITIVE})
    kernels = MappingProxyType({"tail": "special/gamma_tail_by_scale"})

    def _scale_and_rate(self) -> tuple[Array, Array]:
        """The one that is not given is 1."""
        return self.parameters[1], constant(self.xp, 1.0)

    def _velocity_in_scale(self) -> Array:
        return self.x / self.parameters[1]

    def _over_scale(self, value: Array) -> Array:
        return value / self.parameters[1]

    def _log_rate(self) -> Array:
        return -self.xp.log(self.parameters[1])

    def _deviation(self, point: Array) -> Array:
        """``y - point``, without the rounding of y."""
        xp, scale = self.xp, self.parameters[1]
        # A product that is split exactly must keep clear of both ends of the range.
        unit = xp.where(scale > 2.0**64, 2.0**-64, xp.ones_like(scale))
        unit = xp.where(scale < 2.0**-64, 2.0**64, unit)
        exact = -product_less(xp, point, scale * unit, self.x * unit) / (scale * unit)
        return xp.where(xp.isfinite(exact), exact, self.x / scale - point)

    def _score_in_scale(self) -> Array:
        return self._over_scale(self._deviation(self.parameters[0]))

    def _curvatures_in_scale(self) -> Curvatures:
        shape, scale = self.parameters
        return {
            ("x", "scale"): lambda: 1 / scale / scale,
            ("shape", "scale"): lambda: -1 / scale,
            ("scale", "scale"): lambda: (shape - 2 * (self.x / scale)) / scale / scale,
        }

    def _ratio(self, point: Array, deviation: Array) -> Ratio:
        """y / point."""
        xp = self.xp
        far_log = xp.log(self.x) + self._log_rate() - xp.log(point)
        # Beside a large point, y may overflow while the ratio does not.
        excess = xp.where(xp.isfinite(deviation), deviation / point, xp.expm1(far_log))
        y = self._over_scale(self.x)
        return Ratio(xp, xp.where(xp.isfinite(y), y / point, 1 + excess), excess, far_log)

    def _at(self, point: Array) -> tuple[Array, ...]:
        """The inputs of the incomplete gamma function and its relatives."""
        return point, self.parameters[0], *self._scale_and_rate()

    def _times_scale(self, value: Array) -> Array:
        scale, rate = self._scale_and_rate()
        return value * scale / rate

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def log_density(self) -> Array:
        xp, shape = self.xp, self.parameters[0]
        point = centre(xp, shape)
        deviation = self._deviation(point)
        log_normaliser = log_gamma_density_at_centre(xp, shape) + self._log_rate()
        return self._ratio(point, deviation).log_kernel(shape, deviation) + log_normaliser

    def scores(self) -> Scores:
        xp, x, shape = self.xp, self.x, self.parameters[0]

        def in_x() -> Array:
            plain = xp.where(shape == 1, 0.0, (shape - 1) / xp.abs(x)) - self._over_scale(
                xp.ones_like(x)
            )
            # Both terms may overflow, and their difference not.
            fits = xp.isfinite(plain) | (x == 0)
            plain = xp.where(fits, plain, -self._deviation(shape - 1) / x)
            plain = patched(xp, plain, (x == 0) & (shape > 1), math.inf)
            deviation = self._deviation(shape)
            return xp.where((shape < 2) | (deviation > shape), plain, -(deviation + 1) / xp.abs(x))

        def in_shape() -> Array:
            base, rest = digamma_parts(xp, shape)
            found = self._ratio(base, self._deviation(base)).log() + (1 / shape - rest)
            return patched(xp, found, x == 0, -math.inf)

        return {"x": in_x, "shape": in_shape, list(self.intervals)[1]: self._score_in_scale}

    def curvatures(self) -> Curvatures:
        xp, x, shape = self.xp, self.x, self.parameters[0]
        return {
            ("x", "x"): lambda: log_curvature(xp, shape - 1, x),
            ("x", "shape"): lambda: 1 / xp.abs(x),
            ("shape", "shape"): lambda: -trigamma(xp, shape),
            **self._curvatures_in_scale(),
        }

    def boundary_derivative(self) -> Array:
        shape = self.parameters[0]
        rate = self._over_scale(self.xp.ones_like(shape))
        return power_derivative_at_zero(self.xp, self.x == 0, shape - 1, rate * rate)

    def steep_scores(self) -> SteepScores:
        xp, x, (shape, given) = self.xp, self.x, self.parameters
        return {
            "x": lambda: (self._deviation(shape - 1), xp.abs(x)),
            "shape": lambda: (xp.ones_like(shape), xp.where(x == 0, 0.0, shape)),
            list(self.intervals)[1]: lambda: (self._deviation(shape), given),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        return GAMMA_TAIL(*self._at(self.x), upper=upper, log=log)

    def hazard(self, upper: bool) -> Array:
        return GAMMA_TAIL(*self._at(self.x), upper=upper, hazard=True)

    def velocities(self) -> Partials:
        return {
            "shape": lambda: GAMMA_VELOCITY(*self._at(self.x)),
            list(self.intervals)[1]: self._velocity_in_scale,
        }

    def log_tail_slopes(self, upper: bool) -> Partials:
        return {"shape": lambda: GAMMA_LOG_TAIL_SLOPE(*self._at(self.x), upper=upper)}

    def quantile(self, q: Array, upper: bool) -> Array:
        return GAMMA_QUANTILE(*self._at(q), upper=upper)

    def mean(self) -> Array:
        return self._times_scale(self.parameters[0])

    def variance(self) -> Array:
        return self._times_scale(self.mean())

    def standard_deviation(self) -> Array:
        return self._times_scale(self.xp.sqrt(self.parameters[0]))

    def entropy(self) -> Array:
        shape = self.parameters[0]
        normal = self.xp.log(shape) / 2 + LOG_ROOT_TWO_PI - self._log_rate()
        return normal + (STIRLING_ERROR(shape) + (shape - 1) * LOG_MINUS_DIGAMMA(shape))

    def kl(self, other: Law) -> Array:
        """One term for the shapes and one for the means, and neither is negative."""
        assert isinstance(other, GammaDensity)
        xp, a, b = self.xp, self.parameters[0], other.parameters[0]
        (scale, rate), (other_scale, other_rate) = self._scale_and_rate(), other._scale_and_rate()
        top, bottom = scale * other_rate, other_scale * rate
        first, second = a * top, b * bottom
        # The means' difference, with what rounding took from each of these four products.
        lost = product_less(xp, a, top, first) + a * product_less(xp, scale, other_rate, top)
        lost -= product_less(xp, b, bottom, second) + b * product_less(
            xp, other_scale, rate, bottom
        )
        far_log = (xp.log(a) - xp.log(b)) + (other._log_rate() - self._log_rate())
        fits = is_regular(xp, top) & is_regular(xp, bottom)
        fits = fits & is_regular(xp, first) & is_regular(xp, second)
        ratio = xp.where(fits, first / second, a / b * (top / bottom))
        ratio = xp.where(is_regular(xp, ratio), ratio, xp.exp(far_log))
        excess = xp.where(fits, ((first - second) + lost) / second, ratio - 1)
        residual = b - xp.exp(far_log + xp.log(b))
        of_means = Ratio(xp, ratio, excess, far_log).deviance(b, residual)
        return shape_divergence(xp, a, b) + patched(xp, of_means, xp.isnan(of_means), math.inf)


class GammaByRateDensity(GammaDensity):
    header = "gamma_by_rate"
    intervals = MappingProxyType({"shape": POSITIVE, "rate": POSITIVE})
    kernels = MappingProxyType({"tail": "special/gamma_tail_by_rate"})

    def _scale_and_rate(self) -> tuple[Array, Array]:
        return constant(self.xp, 1.0), self.parameters[1]

    def _velocity_in_scale(self) -> Array:
        return -self.x / self.parameters[1]

    def _over_scale(self, value: Array) -> Array:
        return value * self.parameters[1]

    def _log_rate(self) -> Array:
        return self.xp.log(self.parameters[1])

    def _deviation(self, point: Array) -> Array:
        return product_less(self.xp, self.x, self.parameters[1], point)

    def _score_in_scale(self) -> Array:
        shape, rate = self.parameters
        deviation = self._deviation(shape)
        return self.xp.where(deviation < math.inf, -deviation / rate, shape / rate - self.x)

    def _curvatures_in_scale(self) -> Curvatures:
        shape, rate = self.parameters
        return {
            ("x", "rate"): lambda: -self.xp.ones_like(rate),
            ("shape", "rate"): lambda: 1 / rate,
            ("rate", "rate"): lambda: -shape / rate / rate,
        }
