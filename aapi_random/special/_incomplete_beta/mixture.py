"""The noncentral F distribution, in a = dfnum / 2, b = dfden / 2 and mu = nonc / 2.

Given j, which is Poisson with the mean mu, ``a x / (a + j)`` is the ratio f of the beta
distribution with the shapes a + j and b. The terms of a sum over j form one smooth peak. Where that
is wide, every h-th term stands for h of them, with an error below ``exp(-pi**2 j / h**2)``.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._arrays import Array, Namespace
from ..._formulas.control import iterate
from .._saddle_point import Ratio, log_factorial_remainder
from .._series import outward
from .log_beta import digamma_rise, log_peak
from .point import Form, Point, locate
from .tails import tails

# Derivatives at mu = 0 need the first few terms, however small they are.
_LEAST_TERMS, _MOST_TERMS = 8, 128
# Below this, strides would misjudge the terms next to j = 0.
_LEAST_WIDE_PEAK = 40
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Component(NamedTuple):
    """A term of the mixture: its number j, its shapes, and the ratio f."""

    j: Array
    a: Array
    b: Array
    ratio: Array

    def point(self, xp: Namespace) -> Point:
        return locate(xp, self.a, self.b, self.ratio, Form.RATIO)


class Mixture(NamedTuple):
    xp: Namespace
    x: Array
    a: Array
    b: Array
    mu: Array

    def peak(self) -> Array:
        """The j of the density's peak. Terms grow by ``(a + b + j) z / ((a + j) (j + 1))``."""
        xp, x, a, b, mu = self
        z = mu / (1 + b / a / x)
        # Beside a huge b, z underflows where its product with b does not.
        far = xp.sqrt(1 + a / b) * xp.sqrt(mu) * (xp.sqrt(a) * xp.sqrt(x))
        gap, mean = (z - a) / 2, xp.where(b / a / x < math.inf, xp.sqrt(a + b) * xp.sqrt(z), far)
        root = xp.hypot(gap, mean)
        return xp.where(gap > 0, gap + root, xp.where(mean > 0, mean * (mean / (root - gap)), 0.0))

    def log_sum(
        self,
        peak: Array,
        terms: Callable[[Component], Sequence[Array]],
        means: int = 0,
        least: float = 0.0,
    ) -> list[Array]:
        """The logarithm of a mixture, and the means of some quantities under its terms.

        ``terms`` gives the logarithm of each component, followed by that many quantities. The sum
        starts at j = ``least``.
        """
        xp, x, a, b, mu = self
        epsilon = float(xp.finfo(x.dtype).eps)
        stride = xp.floor(xp.sqrt(xp.where(peak > _LEAST_WIDE_PEAK, peak / 4.5, 1.0)))
        # Large nodes are exact only as multiples of a power of 2, and huge ones not even so.
        stride = xp.where(peak > 1 / 256 / epsilon, 2.0 ** xp.floor(xp.log2(stride)), stride)
        is_huge = peak > 1 / 256 / epsilon**2
        centre = (
            xp.floor(xp.where(xp.abs(peak - mu) < 8 * epsilon * mu, mu, peak) / stride) * stride
        )
        centre = xp.where(centre < least, least, centre)

        def weighted(j: Array) -> list[Array]:
            f = xp.where((a < 1) & (j > 0), a * x / (a + j), x * (a / (a + j)))
            log_term, *rest = terms(Component(j, a + j, b, f))
            ratio = Ratio(xp, mu / j, (mu - j) / j, xp.log(mu) - xp.log(j))
            return [log_term - (ratio.deviance(j, j - mu) + log_factorial_remainder(xp, j)), *rest]

        def step(k: Array, first: Array, last: Array, *sums: Array) -> list[Array]:
            j = centre + stride * outward(xp, k)
            logarithm, *rest = weighted(xp.abs(j))
            first = xp.where(k == 0, logarithm, first)
            weight = xp.where(j >= least, xp.exp(xp.clip(logarithm - first, -math.inf, 64.0)), 0.0)
            parts = [weight, *(xp.where(weight > 0, weight * own, 0.0) for own in rest)]
            new = [old + part for old, part in zip(sums, parts, strict=True)]
            goes_on = (weight + last > epsilon / 8 * new[0]) | (k < _LEAST_TERMS)
            return [goes_on & xp.isfinite(first), first, weight, *new]

        everywhere = xp.zeros_like(centre) == 0
        first, _, total, *sums = iterate(xp, _MOST_TERMS, step, everywhere, *[0.0] * (3 + means))
        width = xp.where(is_huge, xp.sqrt(centre) * _ROOT_TWO_PI, total * stride)
        logarithm = xp.where(xp.isfinite(first), first + xp.log(width), first)
        return [logarithm, *(own / total for own in sums)]

    def log_density(self) -> Array:
        """The log-density, for x > 0."""
        xp = self.xp

        def terms(own: Component) -> list[Array]:
            return [log_peak(xp, own.a, own.b) - own.point(xp).deviance()]

        return self.log_sum(self.peak(), terms)[0] - xp.log(self.x)

    def log_tail(self, is_upper: Array) -> Array:
        xp, peak = self.xp, self.peak()

        def terms(own: Component) -> list[Array]:
            return [tails(own.point(xp).mirrored(is_upper)).logarithm(False)]

        # A tail that is near 1 leaves the peak to the Poisson probabilities.
        peak = xp.where(is_upper == (peak > self.mu), peak, self.mu)
        # With two tiny shapes, the first term may stand far above its neighbours.
        central = locate(xp, self.a, self.b, self.x, Form.RATIO).mirrored(is_upper)
        first = tails(central).logarithm(False) - self.mu
        return xp.logaddexp(first, self.log_sum(peak, terms, least=1.0)[0])

    def scores(self) -> list[Array]:
        """The log-density's derivatives in x, a, b and mu."""
        xp, a = self.xp, self.a

        def terms(own: Component) -> list[Array]:
            at = own.point(xp)
            powers = at.log_power(True), at.mirrored().log_power(True)
            in_a = powers[0] + digamma_rise(xp, own.a, own.b) + at.residual * (own.j / a)
            in_b = powers[1] + digamma_rise(xp, own.b, own.a)
            in_log_x = xp.where(own.a < 2, (own.a - 1) * at.y - (at.bx + at.x), at.residual - 1)
            log_term = log_peak(xp, own.a, own.b) + (powers[0] + powers[1])
            # A step in mu moves weight from each term to the next.
            return [log_term, in_log_x, in_a / own.a, in_b / own.b, -at.residual / own.a]

        # At mu = 0 only one term is left, which cannot tell how the next one grows.
        moved = self._replace(mu=self.mu + float(xp.finfo(self.x.dtype).smallest_normal) ** 0.4)
        _, in_log_x, *rest = moved.log_sum(self.peak(), terms, 4)
        return [in_log_x / self.x, *rest]
