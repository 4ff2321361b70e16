"""The Wald distribution.

A draw is one of two roots, mean / r and mean * r, in which nothing cancels: Michael, Schucany and
Haas, "Generating random variates using transformations with multiple roots" (1976).

The formulas use the normal's density phi and Mills ratio M. With ``s = sqrt(scale / x)``,
``a = s (x / mean - 1)`` and ``b = a + 2 s``, the density is ``phi(a) s / x``, the lower tail
``phi(a) (M(-a) + M(b))`` and the upper ``phi(a) (M(a) - M(b))``.
"""

import math
from typing import Unpack

import numpy as np

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE
from ..._formulas import Partials, iterate, patched
from ...special._logarithms import ratio_divergence
from ...special._normal import MILLS_RATIO, NORMAL_EXCESS, NORMAL_ISF, normal_density
from ...special._quadrature import unit_rule
from ...special._saddle_point import log_quotient
from ...special._series import LOG_ROOT_TWO_PI
from ...special._zeta import scaled_exponential_integral
from .._base.hooks import velocities_of
from .._base.univariate import PositiveContinuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import shape_formulas
from .normal import standard_normals

_DOMAINS = {"mean": POSITIVE, "scale": POSITIVE}


def _wald(draws: Draws, mean: Array, scale: Array) -> Array:
    xp, square = draws.xp, standard_normals(draws, 0) ** 2
    w = xp.minimum(mean / scale, draws.constant(draws.largest)) * (square / 2)
    r = 1 + w + xp.sqrt(w) * xp.sqrt(w + 2)
    # For a huge w, r is 2 w to rounding but may overflow.
    lesser = xp.where(w > 1 / draws.epsilon, scale / square, mean / r)
    return xp.where(draws.uniforms(1) * (1 + 1 / r) <= 1, lesser, mean * r)


WALD = Sampler("wald", _DOMAINS, _wald, velocities=velocities_of(lambda: Wald))


@public
def wald(
    key: Key, mean: Array, scale: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw from the Wald or inverse Gaussian distribution.

    The density is ``sqrt(scale / (2 pi x**3)) exp(-scale (x - mean)**2 / (2 mean**2 x))`` for
    x > 0.

    Args:
        mean: The expectation, positive and finite.
        scale: Likewise, and often called the shape. The variance is ``mean**3 / scale``.

    Example:
        >>> ar.wald(ar.key(1), 1.0, 4.0, 3).round(2)
        array([0.75, 0.6 , 1.27])
    """
    return draw(WALD, key, size, options, mean, scale)


def _product(xp: Namespace, first: Array, second: Array) -> Array:
    """The product, which is 0 if one factor is 0 and the other has overflowed."""
    is_zero = ((first == 0) & xp.isinf(second)) | ((second == 0) & xp.isinf(first))
    return patched(xp, first * second, is_zero, 0.0)


class _Point:
    """The terms that the formulas share at x, with the names that the module's docstring gives."""

    def __init__(self, xp: Namespace, x: Array, mean: Array, scale: Array) -> None:
        self.xp, self.s, self.excess = xp, xp.sqrt(scale) / xp.sqrt(x), (x - mean) / mean
        overflows, far = self.excess == math.inf, xp.sqrt(scale) * xp.sqrt(x) / mean
        self.a = patched(xp, _product(xp, self.s, self.excess), overflows, far)
        self.b = patched(xp, self.s * (self.excess + 2), overflows, far)
        # Whether the tail to compute is the upper one. Either way it is below 0.7.
        self.is_upper = self.a > -0.5
        # The logarithm of phi(a) s, which is x times the density.
        self.log_mass = (log_quotient(xp, scale, x) / 2 - LOG_ROOT_TWO_PI) - 0.5 * self.a * self.a

    def _scaled_tail(self) -> Array:
        """The tail to compute, over ``phi(a) s``."""
        xp, a, s = self.xp, self.a, self.s
        own, other = MILLS_RATIO(xp.where(self.is_upper, a, -a)), MILLS_RATIO(self.b)

        # The integral of -M' from a to b, where M(a) - M(b) would cancel.
        points = ((a + 2 * s * t, w) for t, w in np.transpose(unit_rule(4)).tolist())
        by_quadrature = 2 * sum(w * NORMAL_EXCESS(z) * MILLS_RATIO(z) for z, w in points)

        plain = xp.where(self.is_upper, own - other, own + other) / s
        return xp.where(s < 0.02 * (1 + a), by_quadrature, plain)

    def tail(self, log: bool) -> Array:
        """The tail that ``is_upper`` names, or its logarithm."""
        xp = self.xp
        if log:
            found = xp.log(self._scaled_tail()) + self.log_mass
        else:
            found = normal_density(xp, self.a) * (self.s * self._scaled_tail())
        # Where s overflows, the law is a normal one that is narrower than the floats' spacing.
        limit = xp.where(self.a == 0, 0.5, xp.zeros_like(found))
        return patched(xp, found, ~xp.isfinite(self.s + self.a), xp.log(limit) if log else limit)

    def elasticity(self, upper: Array) -> Array:
        """The size of a log-tail's derivative in log x."""
        xp = self.xp
        mass = patched(xp, xp.exp(self.log_mass), xp.isinf(self.a), 0.0)
        of_complement = mass / (1 - self.tail(log=False))
        return xp.where(self.is_upper == upper, 1 / self._scaled_tail(), of_complement)


def _beyond_quantile(xp: Namespace, p: Array, mean: Array, scale: Array, is_upper: Array) -> Array:
    """A point whose tail is at most p.

    The lower tail is at most twice the normal's at a. The upper is below the normal's, and
    below that of Levy's law, which has an infinite mean.
    """
    z = NORMAL_ISF(xp.where(is_upper | (p / 2 == 0), p, p / 2))
    half = z / 2 / xp.sqrt(scale) * xp.sqrt(mean)
    factor = half + xp.hypot(half, xp.ones_like(half))
    high = xp.minimum(mean * factor * factor, 2 / math.pi * scale / p / p)
    x = xp.where(is_upper, high, xp.where(half > 1e10, scale / z / z, mean / factor / factor))
    return patched(xp, x, x == math.inf, float(xp.finfo(x.dtype).max))


class Wald(PositiveContinuous):
    """The Wald or inverse Gaussian distribution.

    The density is ``sqrt(scale / (2 pi x**3)) exp(-scale (x - mean)**2 / (2 mean**2 x))`` for
    x > 0.

    Args:
        mean: The expectation, positive and finite.
        scale: Likewise, and often called the shape. The variance is ``mean**3 / scale``.

    Example:
        >>> print(ar.stats.Wald(1.0, 4.0).cdf([0.5, 1.0, 2.0]).round(4))
        [0.1116 0.5944 0.9543]
    """

    _name, _sampler = "wald", WALD
    _compiled = _float32 = ("logpdf",)
    domains = _DOMAINS

    @staticmethod
    def _in_support_formula(xp: Namespace, x: Array, mean: Array, scale: Array) -> Array:
        return (x > 0) & (x < math.inf)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, mean: Array, scale: Array) -> Array:
        at = _Point(xp, x, mean, scale)
        square = at.excess * at.excess * (scale / x)
        half_square = patched(xp, 0.5 * square, ~(square < math.inf), 0.5 * at.a * at.a)
        return (0.5 * xp.log(scale) - LOG_ROOT_TWO_PI - 1.5 * xp.log(x)) - half_square

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, mean: Array, scale: Array) -> Partials:
        at = _Point(xp, x, mean, scale)
        product, in_mean = _product(xp, at.a, at.b), scale * at.excess / mean / mean
        far = at.a / mean * at.a * (x / (x - mean))
        in_x = patched(xp, (-1.5 - 0.5 * product) / x, xp.isinf(product), -0.5 * at.a * (at.b / x))
        return {
            "x": lambda: in_x,
            "mean": lambda: patched(xp, in_mean, xp.isinf(in_mean), far),
            "scale": lambda: 0.5 * (1 - at.a) * (1 + at.a) / scale,
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, mean: Array, scale: Array, upper: bool, log: bool
    ) -> Array:
        at = _Point(xp, x, mean, scale)
        complement = xp.log1p(-at.tail(log=False)) if log else 1 - at.tail(log=False)
        return xp.where(at.is_upper == upper, at.tail(log), complement)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, mean: Array, scale: Array, upper: bool) -> Array:
        return _Point(xp, x, mean, scale).elasticity(upper) / x

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, mean: Array, scale: Array, upper: bool
    ) -> Partials:
        """Far out, a hazard overflows and a velocity underflows long before their product does."""
        at = _Point(xp, x, mean, scale)
        # The term phi(a) M(b), over the tail.
        term = at.elasticity(upper) / at.s * MILLS_RATIO(at.b) * (1 if upper else -1)

        def times(factor: Array) -> Array:
            """A logarithm that has overflowed has no slope."""
            return patched(xp, term * factor, xp.isnan(term * factor), 0.0)

        return {
            "mean": lambda: times(2 * (scale / mean)) / mean,
            "scale": lambda: times(at.s * (NORMAL_EXCESS(at.b) - at.a)) / scale,
        }

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, mean: Array, scale: Array, upper: bool) -> Array:
        """Both tails are log-concave in log x, so Newton's steps from beyond the root converge."""
        is_upper, p = (q <= 0.5) == upper, xp.where(q <= 0.5, q, 1 - q)
        log_p, epsilon = xp.log(p), xp.finfo(q.dtype).eps

        def step(_: Array, x: Array) -> list[Array]:
            at = _Point(xp, x, mean, scale)
            log_tail = at.tail(log=True)
            miss = xp.where(at.is_upper == is_upper, log_tail, xp.log1p(-xp.exp(log_tail))) - log_p
            move = xp.where(is_upper, miss, -miss) / at.elasticity(is_upper)
            moved = xp.where(move < -0.5, x * xp.exp(move), x + x * xp.expm1(move))
            goes_on = (xp.abs(miss) > math.sqrt(epsilon) / 8) & (xp.abs(move) > epsilon)
            return [goes_on, patched(xp, moved, xp.isnan(moved), x)]

        return iterate(xp, 40, step, p > 0, _beyond_quantile(xp, p, mean, scale, is_upper))[0]

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, mean: Array, scale: Array) -> Partials:
        at = _Point(xp, x, mean, scale)
        in_mean = 2 * (x / mean) * (at.s * (x / mean) * MILLS_RATIO(at.b))
        in_scale = x * (MILLS_RATIO(at.b) * (NORMAL_EXCESS(at.b) - at.a)) / scale
        return {
            "mean": lambda: patched(xp, in_mean, x == 0, 0.0),
            "scale": lambda: patched(xp, in_scale, x == 0, 0.0),
        }

    @staticmethod
    def mean_formula(xp: Namespace, mean: Array, scale: Array) -> Array:
        return mean

    @staticmethod
    def std_formula(xp: Namespace, mean: Array, scale: Array) -> Array:
        return mean * (xp.sqrt(mean) / xp.sqrt(scale))

    @staticmethod
    def mode_formula(xp: Namespace, mean: Array, scale: Array) -> Array:
        ratio, inverse = 1.5 * (mean / scale), scale / mean / 1.5
        narrow, wide = xp.sqrt(1 + ratio * ratio) + ratio, xp.sqrt(1 + inverse * inverse) + 1
        return xp.where(ratio < 1, mean / narrow, scale / 1.5 / wide)

    skewness_formula, kurtosis_formula = shape_formulas(
        lambda xp, mean, scale: (3 * xp.sqrt(mean) / xp.sqrt(scale), 15 * (mean / scale))
    )

    @staticmethod
    def entropy_formula(xp: Namespace, mean: Array, scale: Array) -> Array:
        log_mean, log_scale = xp.log(mean), xp.log(scale)
        mean_log = log_mean - scaled_exponential_integral(
            xp, 2 * (scale / mean), math.log(2) + (log_scale - log_mean)
        )
        return (LOG_ROOT_TWO_PI + 0.5) + 1.5 * mean_log - 0.5 * log_scale

    @staticmethod
    def kl_formula(
        xp: Namespace, mean: Array, scale: Array, other_mean: Array, other_scale: Array
    ) -> Array:
        a = xp.sqrt(other_scale) * ((mean - other_mean) / other_mean) / xp.sqrt(mean)
        return 0.5 * ratio_divergence(xp, other_scale, scale) + 0.5 * a * a
