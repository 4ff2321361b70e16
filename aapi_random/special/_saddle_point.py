"""The terms of densities in saddle-point form.

Log-gammas and powers that would cancel are replaced by what is left of them: a deviance, which is
0 at the mode, and the error of Stirling's formula (DLMF 5.11.1). Loader, "Fast and accurate
computation of binomial probabilities" (2000).
"""

import math
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas import patched
from ._series import LOG_ROOT_TWO_PI, log1pmx
from ._stirling import STIRLING_ERROR, from_one, raised


def is_regular(xp: Namespace, x: Array) -> Array:
    """Where x is positive, finite and not subnormal."""
    return (x >= float(xp.finfo(x.dtype).smallest_normal)) & (x < math.inf)


def is_moderate(xp: Namespace, size: Array) -> Array:
    """Where a count or a shape is small enough for a density to do without exact differences.

    Near the mode, a rounded ratio costs the density about ``sqrt(size)`` roundings.
    """
    return size < (1e8 if xp.has_spare_digits else 1e3)


def rough_or_exact(xp: Namespace, size: Array, rough: Array, exact: Array) -> Array:
    """A value in its textbook form, unless the size is too large for that or a step overflows."""
    return patched(xp, rough, ~(is_moderate(xp, size) & xp.isfinite(rough)), exact)


def normalised(xp: Namespace, log_kernel: Array, log_normaliser: Array) -> Array:
    """A log-density as the sum of its two terms, from float64 wherever they cancel."""
    total, size = log_kernel + log_normaliser, xp.abs(log_normaliser) * 0.2
    return xp.widened(total, xp.abs(total) < xp.where(size > 1, size, 0.0))


class Ratio(NamedTuple):
    """A quotient, with ``excess = value - 1`` to full precision.

    ``far_log`` is its logarithm taken factor by factor, for where it overflows or underflows. The
    usual point needs the value alone, and the other two fields then cost nothing.
    """

    xp: Namespace
    value: Array
    excess: Array
    far_log: Array

    def _rough(self, size: Array, rough: Array, exact: Array) -> Array:
        xp = self.xp
        is_normal = xp.abs(xp.log(self.value)) < -math.log(xp.finfo(size.dtype).smallest_normal)
        return patched(xp, rough, ~(is_moderate(xp, size) & is_normal), exact)

    def log(self, size: Array = None) -> Array:
        """The ratio's logarithm. For the score in a shape of this ``size``, it may be rough."""
        xp = self.xp
        plain = patched(xp, xp.log(self.value), ~is_regular(xp, self.value), self.far_log)
        exact = xp.where(xp.abs(self.excess) < 0.3, xp.log1p(self.excess), plain)
        return exact if size is None else self._rough(size, xp.log(self.value), exact)

    def exact_deviance(self, x: Array, residual: Array) -> Array:
        """``x log(x / mean) + mean - x``, for the ratio mean / x and ``residual = x - mean``."""
        xp = self.xp
        near = -x * log1pmx(xp, self.excess, self.value)
        far = xp.where(x == 0, 0.0, -x * self.far_log) - residual
        return xp.where(is_regular(xp, self.value), near, far)

    def rough_deviance(self, x: Array, residual: Array) -> Array:
        """The deviance to within a rounding of the residual, which is all that a density needs."""
        # Counts are often 0, and must not send their neighbours the long way.
        xp, safe = self.xp, self._replace(value=patched(self.xp, self.value, x == 0, 1.0))
        rough = patched(xp, x * ((safe.value - 1) - xp.log(safe.value)), x == 0, -residual)
        return safe._rough(x, rough, self.exact_deviance(x, residual))

    def deviance(self, x: Array, residual: Array) -> Array:
        """The deviance to the result's precision, even where it is near 0."""
        method = self.rough_deviance if self.xp.has_spare_digits else self.exact_deviance
        return method(x, residual)

    def log_kernel(self, shape: Array, deviation: Array) -> Array:
        """``log(y**(shape - 1) * exp(-y))``, less its value at ``centre(shape)``.

        The ratio is y / centre, and ``deviation`` is y - centre.
        """
        xp = self.xp
        rough = xp.fma(shape - 1, xp.log(self.value), centre(xp, shape) * (1 - self.value))
        curved = log1pmx(xp, self.excess, self.value)
        near = (shape - 1) * xp.where(shape < 1, xp.log(self.value), curved) - self.excess
        far = xp.where(shape == 1, 0.0, (shape - 1) * self.far_log) - deviation
        far = xp.where((self.excess == math.inf) | (self.value == math.inf), -math.inf, far)
        # A normaliser may cancel much of this term, so its shape must be smaller than a count.
        return self._rough(8 * shape, rough, xp.where(is_regular(xp, self.value), near, far))


def log_quotient(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(top / bottom)``, even where the quotient overflows."""
    quotient = top / bottom
    return patched(xp, xp.log(quotient), ~is_regular(xp, quotient), xp.log(top) - xp.log(bottom))


def log1p_of_finite(xp: Namespace, x: Array) -> Array:
    """``log1p(x)`` without a division. What rounding takes from 1 + x counts only near x = 0."""
    return xp.fma(x - ((1 + x) - 1), xp.where(x < 1, 1 - x, 0.0), xp.log(1 + x))


def mean_ratio(xp: Namespace, x: Array, total: Array, probability: Array, residual: Array) -> Ratio:
    """The ratio of the mean ``total * probability`` to x, given ``residual = x - mean``."""
    far_log = xp.log(probability) + log_quotient(xp, total, x)
    return Ratio(xp, total / x * probability, -residual / x, far_log)


def log_factorial_remainder(xp: Namespace, k: Array) -> Array:
    """``log(k!) - (k log k - k)``."""
    safe = xp.where(k == 0, 1.0, k)
    return patched(xp, xp.log(safe) / 2 + LOG_ROOT_TWO_PI + STIRLING_ERROR(safe), k == 0, 0.0)


def centre(xp: Namespace, shape: Array) -> Array:
    """The point from which a standard gamma density is measured."""
    return xp.where(shape < 1, 1.0, shape)


def log_gamma_density_at_centre(xp: Namespace, shape: Array) -> Array:
    """The logarithm of the standard gamma density at ``centre(shape)``."""
    # Below 1 this is -1 - log Gamma(shape), reached through shape + 1.
    moved = raised(xp, shape)
    at_mean = -xp.log(moved) / 2 - LOG_ROOT_TWO_PI - from_one(xp, moved)
    return xp.where(shape < 1, at_mean + shape * (1 - xp.log(moved)) + xp.log(shape), at_mean)


def digamma_at_centre(xp: Namespace, shape: Array) -> Array:
    """``digamma(shape + 1) - log(centre(shape))``."""
    moved = raised(xp, shape)
    half = (1 / moved) / 2
    return from_one(xp, moved, 1) + xp.where(shape < 1, xp.log(moved) - half, half)
