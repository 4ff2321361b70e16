"""The Wald law, through the normal's density phi and Mills ratio M.

With ``s = sqrt(scale / x)``, ``a = s (x / mean - 1)`` and ``b = a + 2 s``, the density is
``phi(a) s / x``, the lower tail ``phi(a) (M(-a) + M(b))`` and the upper ``phi(a) (M(a) - M(b))``.
"""

import math
from functools import cached_property
from types import MappingProxyType

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas.control import branch, iterate, patched
from ..._formulas.formula import Partials
from ...special._logarithms import ratio_divergence
from ...special._normal import MILLS_RATIO, NORMAL_EXCESS, NORMAL_ISF, normal_density
from ...special._quadrature import unit_rule
from ...special._saddle_point import log_quotient
from ...special._series import LOG_ROOT_TWO_PI, polynomial
from .._base.density import Curvatures, Density, Scores
from .._base.law import Law

_E1_SERIES = [(-1) ** k / ((k + 1) * math.factorial(k + 1)) for k in range(24)]


def _scaled_e1(xp: Namespace, z: Array, log_z: Array) -> Array:
    """``exp(z) E1(z)``, by its series or its continued fraction (DLMF 6.6.2 and 6.9.1)."""

    def fraction() -> Array:
        rest = 0.0
        for k in range(50, 0, -1):
            rest = k * k / (z + (2 * k + 1) - rest)
        return 1 / (z + 1 - rest)

    def series() -> Array:
        return xp.exp(z) * (z * polynomial(z, _E1_SERIES) - np.euler_gamma - log_z)

    return branch(xp, z < 2, series, fraction)


class WaldDensity(Density):
    name = "wald"
    intervals = MappingProxyType({"mean": POSITIVE, "scale": POSITIVE})
    kernels = MappingProxyType({"logpdf": "special/wald_logpdf"})

    def _product(self, first: Array, second: Array) -> Array:
        """0, if one factor is 0 and the other has overflowed."""
        xp = self.xp
        is_zero = ((first == 0) & xp.isinf(second)) | ((second == 0) & xp.isinf(first))
        return patched(xp, first * second, is_zero, 0.0)

    @cached_property
    def _s(self) -> Array:
        return self.xp.sqrt(self.parameters[1]) / self.xp.sqrt(self.x)

    @property
    def _excess(self) -> Array:
        return (self.x - self.parameters[0]) / self.parameters[0]

    @cached_property
    def _a(self) -> Array:
        xp, (mean, scale), excess = self.xp, self.parameters, self._excess
        return branch(
            xp,
            excess == math.inf,
            lambda: xp.sqrt(scale) * xp.sqrt(self.x) / mean,
            lambda: self._product(self._s, excess),
        )

    @property
    def _b(self) -> Array:
        return patched(self.xp, self._s * (self._excess + 2), self._excess == math.inf, self._a)

    @cached_property
    def _is_high(self) -> Array:
        """Whether the tail to compute is the upper one. Either way it is below 0.7."""
        return self._a > -0.5

    @cached_property
    def _scaled_tail(self) -> Array:
        """That tail over ``phi(a) s``, which is x times the density."""
        xp, a, s = self.xp, self._a, self._s

        def by_slopes() -> Array:
            points = ((a + 2 * s * t, w) for t, w in np.transpose(unit_rule(4)).tolist())
            return 2 * sum(w * NORMAL_EXCESS(z) * MILLS_RATIO(z) for z, w in points)

        def by_ratios() -> Array:
            own, image = MILLS_RATIO(xp.where(self._is_high, a, -a)), MILLS_RATIO(self._b)
            return xp.where(self._is_high, own - image, own + image) / s

        return branch(xp, s < 0.02 * (1 + a), by_slopes, by_ratios)

    def _log_mass(self) -> Array:
        """``log(phi(a) s)``."""
        log_s = log_quotient(self.xp, self.parameters[1], self.x) / 2
        return (log_s - LOG_ROOT_TWO_PI) - 0.5 * self._a * self._a

    def _direct_tail(self, log: bool) -> Array:
        xp, is_lost = self.xp, ~self.xp.isfinite(self._s + self._a)
        if log:
            found = xp.log(self._scaled_tail) + self._log_mass()
        else:
            found = normal_density(xp, self._a) * (self._s * self._scaled_tail)
        # Where s overflows, the law is a normal one that is narrower than the floats' spacing.
        limit = xp.where(self._a == 0, 0.5, xp.zeros_like(found))
        return patched(xp, found, is_lost, xp.log(limit) if log else limit)

    def support(self) -> tuple[Array, Array]:
        return 0.0, math.inf

    def supported(self) -> Array:
        return (self.x > 0) & (self.x < math.inf)

    def log_density(self) -> Array:
        xp = self.xp
        constant = 0.5 * xp.log(self.parameters[1]) - LOG_ROOT_TWO_PI
        return (constant - 1.5 * xp.log(self.x)) - 0.5 * self._a * self._a

    def scores(self) -> Scores:
        (mean, scale), a = self.parameters, self._a
        return {
            "x": lambda: (-1.5 - 0.5 * self._product(a, self._b)) / self.x,
            "mean": lambda: scale * self._excess / mean / mean,
            "scale": lambda: 0.5 * (1 - a) * (1 + a) / scale,
        }

    def curvatures(self) -> Curvatures:
        (mean, scale), excess = self.parameters, self._excess
        x = self.xp.where(self.supported(), self.x, 1.0)
        return {
            ("x", "x"): lambda: (1.5 - scale / x) / x / x,
            ("x", "mean"): lambda: scale / mean / mean / mean,
            ("x", "scale"): lambda: -0.5 * (excess / x) * ((excess + 2) / x),
            ("mean", "mean"): lambda: -scale * (3 * excess + 1) / mean / mean / mean,
            ("mean", "scale"): lambda: excess / mean / mean,
            ("scale", "scale"): lambda: -0.5 / scale / scale,
        }

    def tail(self, upper: bool, log: bool) -> Array:
        def complement() -> Array:
            other = self._direct_tail(log=False)
            return self.xp.log1p(-other) if log else 1 - other

        return branch(self.xp, self._is_high == upper, lambda: self._direct_tail(log), complement)

    def _elasticity(self, is_direct: Array) -> Array:
        """The size of a log tail's derivative in log x."""
        xp = self.xp

        def of_complement() -> Array:
            mass = patched(xp, xp.exp(self._log_mass()), xp.isinf(self._a), 0.0)
            return mass / (1 - self._direct_tail(log=False))

        return branch(xp, is_direct, lambda: 1 / self._scaled_tail, of_complement)

    def hazard(self, upper: bool) -> Array:
        return self._elasticity(self._is_high == upper) / self.x

    def log_tail_slopes(self, upper: bool) -> Partials:
        """Far out, a hazard overflows and a velocity underflows long before their product does."""
        xp, (mean, scale), sign = self.xp, self.parameters, 1 if upper else -1

        def image_times(factor: Array) -> Array:
            """With ``phi(a) M(b)`` over the tail. A logarithm that has overflowed has no slope."""
            image = self._elasticity(self._is_high == upper) / self._s * MILLS_RATIO(self._b)
            slope = image * factor
            return patched(xp, sign * slope, xp.isnan(slope), 0.0)

        return {
            "mean": lambda: image_times(2 * (scale / mean)) / mean,
            "scale": lambda: image_times(self._s * (NORMAL_EXCESS(self._b) - self._a)) / scale,
        }

    def velocities(self) -> Partials:
        (mean, scale), x, ratio = self.parameters, self.x, MILLS_RATIO(self._b)

        def moving(velocity: Array) -> Array:
            return patched(self.xp, velocity, x == 0, 0.0)

        return {
            "mean": lambda: moving(2 * (x / mean) * (self._s * (x / mean) * ratio)),
            "scale": lambda: moving(x * (ratio * (NORMAL_EXCESS(self._b) - self._a)) / scale),
        }

    def _beyond_quantile(self, p: Array, is_upper: Array) -> Array:
        """A point whose tail is at most p.

        The lower tail is at most twice the normal's at a. The upper is below the normal's, and
        below that of Levy's law, which has an infinite mean.
        """
        xp, (mean, scale) = self.xp, self.parameters
        z = NORMAL_ISF(xp.where(is_upper | (p / 2 == 0), p, p / 2))
        half = z / 2 / xp.sqrt(scale) * xp.sqrt(mean)
        factor = half + xp.hypot(half, xp.ones_like(half))
        high = xp.minimum(mean * factor * factor, 2 / math.pi * scale / p / p)
        x = xp.where(is_upper, high, xp.where(half > 1e10, scale / z / z, mean / factor / factor))
        return patched(xp, x, x == math.inf, float(xp.finfo(x.dtype).max))

    def _newton_step(self, log_p: Array, is_upper: Array) -> list[Array]:
        xp, x, epsilon = self.xp, self.x, self.xp.finfo(self.x.dtype).eps
        is_direct, miss = self._is_high == is_upper, self._direct_tail(log=True)
        miss = xp.where(is_direct, miss, xp.log1p(-xp.exp(miss))) - log_p
        move = xp.where(is_upper, miss, -miss) / self._elasticity(is_direct)
        moved = xp.where(move < -0.5, x * xp.exp(move), x + x * xp.expm1(move))
        goes_on = (xp.abs(miss) > math.sqrt(epsilon) / 8) & (xp.abs(move) > epsilon)
        return [goes_on, patched(xp, moved, xp.isnan(moved), x)]

    def quantile(self, q: Array, upper: bool) -> Array:
        """Both tails are log-concave in log x, so Newton's steps from beyond the root converge."""
        xp, is_upper = self.xp, (q <= 0.5) == upper
        p = xp.where(q <= 0.5, q, 1 - q)
        start, log_p = self._beyond_quantile(p, is_upper), xp.log(p)
        (x,) = iterate(xp, 40, lambda _, x: self.at(x)._newton_step(log_p, is_upper), p > 0, start)
        return x

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return self.standard_deviation() ** 2

    def standard_deviation(self) -> Array:
        xp, (mean, scale) = self.xp, self.parameters
        return mean * (xp.sqrt(mean) / xp.sqrt(scale))

    def entropy(self) -> Array:
        xp, (mean, scale) = self.xp, self.parameters
        log_mean, log_scale = xp.log(mean), xp.log(scale)
        lag = _scaled_e1(xp, 2 * (scale / mean), math.log(2) + (log_scale - log_mean))
        return (LOG_ROOT_TWO_PI + 0.5) + 1.5 * (log_mean - lag) - 0.5 * log_scale

    def kl(self, other: Law) -> Array:
        xp, (mean, scale), (other_mean, other_scale) = self.xp, self.parameters, other.parameters
        a = xp.sqrt(other_scale) * ((mean - other_mean) / other_mean) / xp.sqrt(mean)
        return 0.5 * ratio_divergence(xp, other_scale, scale) + 0.5 * a * a
