"""The terms of densities in saddle-point form, as kernels/densities/common/saddle_point.h has them.

Log-gammas and powers that would cancel are replaced by what is left of them: a deviance, which is
0 at the mode, and the error of Stirling's formula (DLMF 5.11.1). Loader, "Fast and accurate
computation of binomial probabilities" (2000).
"""

import math
from typing import NamedTuple

from .._arrays import Array, Namespace
from ._series import LOG_ROOT_TWO_PI, log_minus_excess, stirling_error


def is_regular(xp: Namespace, x: Array) -> Array:
    """Where x is positive, finite and not subnormal."""
    return (x >= float(xp.finfo(x.dtype).smallest_normal)) & (x < math.inf)


class Ratio(NamedTuple):
    """A quotient, with ``excess = value - 1`` to full precision.

    ``far_log`` is its logarithm taken factor by factor, for where it overflows or underflows.
    """

    xp: Namespace
    value: Array
    excess: Array
    far_log: Array

    def log(self) -> Array:
        xp = self.xp
        plain = xp.where(is_regular(xp, self.value), xp.log(self.value), self.far_log)
        return xp.where(xp.abs(self.excess) < 0.3, xp.log1p(self.excess), plain)

    def deviance(self, x: Array, residual: Array) -> Array:
        """``x log(x / mean) + mean - x``, for the ratio mean / x and ``residual = x - mean``."""
        xp = self.xp
        near = -x * log_minus_excess(xp, self.value, self.excess)
        far = xp.where(x == 0, 0.0, -x * self.far_log) - residual
        return xp.where(is_regular(xp, self.value), near, far)

    def log_kernel(self, shape: Array, deviation: Array) -> Array:
        """``log(y**(shape - 1) * exp(-y))``, less its value at ``centre(shape)``.

        The ratio is y / centre, and ``deviation`` is y - centre.
        """
        xp = self.xp
        log1pmx = log_minus_excess(xp, self.value, self.excess)
        near = (shape - 1) * xp.where(shape < 1, xp.log(self.value), log1pmx) - self.excess
        far = xp.where(shape == 1, 0.0, (shape - 1) * self.far_log) - deviation
        far = xp.where(self.excess == math.inf, -math.inf, far)
        return xp.where(is_regular(xp, self.value), near, far)


def log_quotient(xp: Namespace, top: Array, bottom: Array) -> Array:
    """``log(top / bottom)``, even where the quotient overflows."""
    quotient = top / bottom
    return xp.where(is_regular(xp, quotient), xp.log(quotient), xp.log(top) - xp.log(bottom))


def mean_ratio(xp: Namespace, x: Array, total: Array, probability: Array, residual: Array) -> Ratio:
    """The ratio of the mean ``total * probability`` to x, given ``residual = x - mean``."""
    far_log = xp.log(probability) + log_quotient(xp, total, x)
    return Ratio(xp, total / x * probability, -residual / x, far_log)


def log_factorial_remainder(xp: Namespace, k: Array) -> Array:
    """``log(k!) - (k log k - k)``."""
    return xp.where(k == 0, 0.0, xp.log(k) / 2 + LOG_ROOT_TWO_PI + stirling_error(xp, k))


def centre(xp: Namespace, shape: Array) -> Array:
    """The point from which a standard gamma density is measured."""
    return xp.where(shape < 1, 1.0, shape)


def log_gamma_density_at_centre(xp: Namespace, shape: Array) -> Array:
    """The logarithm of the standard gamma density at ``centre(shape)``."""
    is_small = shape < 1
    # Below 1 this is -1 - log Gamma(shape), reached through shape + 1.
    moved = xp.where(is_small, shape + 1, shape)
    log = xp.log(moved)
    at_mean = -log / 2 - LOG_ROOT_TWO_PI - stirling_error(xp, moved)
    return xp.where(is_small, at_mean + shape * (1 - log) + xp.log(shape), at_mean)
