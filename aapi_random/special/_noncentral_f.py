"""The noncentral F distribution, in a = dfnum / 2, b = dfden / 2 and mu = nonc / 2.

Given j, which is Poisson with the mean mu, ``a x / (a + j)`` is the ratio f of the beta
distribution with the shapes a + j and b.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._arrays import Array, Namespace
from .._formulas import iterate, patched
from ._beta import beta_tail, beta_velocity
from ._incomplete_beta.log_beta import digamma_rise, log_peak
from ._incomplete_beta.point import Form, Point, locate
from ._noncentral import log_mixed_tail, log_poisson_mixture
from ._saddle_point import is_regular


class Component(NamedTuple):
    """A term of the mixture: its number j, its shapes, and the ratio f."""

    j: Array
    a: Array
    b: Array
    ratio: Array

    def point(self, xp: Namespace) -> Point:
        return locate(xp, self.a, self.b, self.ratio, Form.RATIO)

    def log_density(self, xp: Namespace) -> Array:
        """The logarithm of the density of log f."""
        return log_peak(xp, self.a, self.b) - self.point(xp).deviance()

    def velocity(self, in_b: bool) -> Array:
        """The derivative of log f in the logarithm of a shape, at a fixed probability."""
        return beta_velocity(self.a, self.b, self.ratio, Form.RATIO, in_b)

    def log_tail(self, xp: Namespace, is_upper: Array) -> Array:
        """The upper tail is the lower one of 1 / f, so that one call serves both."""
        _, a, b, f = self
        first, second = xp.where(is_upper, b, a), xp.where(is_upper, a, b)
        lower = beta_tail(
            first, second, xp.where(is_upper, 1 / f, f), Form.RATIO, upper=False, log=True
        )
        is_lost = is_upper & ~(is_regular(xp, f) & is_regular(xp, 1 / f))
        return patched(xp, lower, is_lost, beta_tail(a, b, f, Form.RATIO, upper=True, log=True))


class Mixture(NamedTuple):
    xp: Namespace
    x: Array
    a: Array
    b: Array
    mu: Array

    def component(self, j: Array) -> Component:
        xp, x, a, b, _ = self
        ratio = xp.where((a < 1) & (j > 0), a * x / (a + j), x * (a / (a + j)))
        return Component(j, a + j, b, ratio)

    def peak(self) -> Array:
        """The j of the density's peak. Terms grow by ``(a + b + j) z / ((a + j) (j + 1))``."""
        xp, x, a, b, mu = self
        z = mu / (1 + b / a / x)
        # Beside a huge b, z underflows where its product with b does not.
        far = xp.sqrt(1 + a / b) * xp.sqrt(mu) * (xp.sqrt(a) * xp.sqrt(x))
        gap, mean = (z - a) / 2, xp.where(b / a / x < math.inf, xp.sqrt(a + b) * xp.sqrt(z), far)
        root = xp.hypot(gap, mean)
        return xp.where(gap > 0, gap + root, xp.where(mean > 0, mean * (mean / (root - gap)), 0.0))

    def log_density(self) -> Array:
        """The log-density, for x > 0."""
        xp = self.xp

        def terms(j: Array) -> list[Array]:
            return [self.component(j).log_density(xp)]

        return log_poisson_mixture(xp, self.mu, self.peak(), terms)[0] - xp.log(self.x)

    def log_tail(self, is_upper: Array) -> Array:
        xp, peak = self.xp, self.peak()
        short, is_found = self._by_recurrence(is_upper)
        # A tail that is near 1 leaves the peak to the Poisson probabilities.
        peak = xp.where(is_upper == (peak > self.mu), peak, self.mu)
        strided = log_mixed_tail(
            xp, self.mu, peak, lambda j: self.component(j).log_tail(xp, is_upper), ~is_found
        )
        return patched(xp, short, ~is_found, strided)

    def _by_recurrence(self, is_upper: Array) -> tuple[Array, Array]:
        """The logarithm of a tail by a short sum, and where that has converged.

        From term j to the next, a step of probability moves from the lower tail to the upper one
        (DLMF 8.17.20). So each tail is that of one term, and the steps weighted by Poisson tails.
        Both are in units of their first.
        """
        (xp, x, a, b, mu), at = self, self.component(0.0).point(self.xp)
        epsilon, most = float(xp.finfo(x.dtype).eps) / 4, 320

        def add(j: Array, _: Array, *state: Array) -> tuple[Array, ...]:
            step, steps, weight, weights, total = state
            weights, steps, weight = weights + weight, steps + step, weight * (mu / (j + 1))
            term = xp.where(is_upper, weight * steps, weights * step)
            goes_on = (weight > weights * epsilon) | (is_upper & (term > total * epsilon))
            step = step * (xp.fma(at.x, a + j, at.bx) / (a + (j + 1)))
            return goes_on, j + 1, step, steps, weight, weights, total + term

        is_short = (mu < (150 if xp.dtype == "float64" else 16)) & (x > 0) & (x < math.inf)
        count, *_, total = iterate(xp, most, add, is_short, most, 1.0, 0.0, 1.0, 0.0, 0.0)
        log_steps = (log_peak(xp, a, b) - xp.log(a)) - at.deviance() + (xp.log(total) - mu)
        base = self.component(xp.where(is_upper, 0.0, count)).log_tail(xp, is_upper)
        return xp.logaddexp(base, log_steps), (count < most) & xp.isfinite(total)

    def scores(self) -> list[Array]:
        """The log-density's derivatives in x, a, b and mu."""
        xp, a = self.xp, self.a

        def terms(j: Array) -> list[Array]:
            own = self.component(j)
            at = own.point(xp)
            powers = at.log_power(True), at.mirrored().log_power(True)
            in_a = powers[0] + digamma_rise(xp, own.a, own.b) + at.residual * (own.j / a)
            in_b = powers[1] + digamma_rise(xp, own.b, own.a)
            in_log_x = xp.where(own.a < 2, (own.a - 1) * at.y - (at.bx + at.x), at.residual - 1)
            log_term = log_peak(xp, own.a, own.b) + (powers[0] + powers[1])
            # A step in mu moves weight from each term to the next.
            return [log_term, in_log_x, in_a / own.a, in_b / own.b, -at.residual / own.a]

        in_log_x, *rest = self._means(terms, 4)
        return [in_log_x / self.x, *rest]

    def mean(self, of: Callable[[Component], Array]) -> Array:
        """The mean of a quantity over the components, weighted by their terms of the density."""

        def terms(j: Array) -> list[Array]:
            return [self.component(j).log_density(self.xp), of(self.component(j))]

        return self._means(terms, 1)[0]

    def _means(self, terms: Callable[[Array], list[Array]], count: int) -> list[Array]:
        # At mu = 0 only one term is left, which cannot tell how the next one grows.
        mu = self.mu + float(self.xp.finfo(self.x.dtype).smallest_normal) ** 0.4
        return log_poisson_mixture(self.xp, mu, self.peak(), terms, means=count)[1:]
