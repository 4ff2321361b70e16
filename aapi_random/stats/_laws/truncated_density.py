"""The formulas of a normal held to an interval.

All is measured from the mode, so nothing cancels however far out or narrow the interval is. The
part of the law on one side of a point is again such a law, which gives the tails and velocities.
"""

import math
from functools import cached_property
from types import MappingProxyType
from typing import Self

from ..._arrays import Array
from ..._engine.rules import FINITE, POSITIVE, Interval, Relation
from ..._formulas.control import branch
from ..._formulas.formula import Partials
from ...special._logarithms import expm1_minus_x, log1mexp
from ...special._truncated_moments import falling_terms, is_remote, mode_of, slope_at
from ...special._truncated_normal import TRUNCATED_QUANTILE, TRUNCATED_SUMMARY
from ...special._truncation import standardised
from .._base.density import Density, Scores
from .._base.law import Law

BOUNDS = {
    "low": Interval("finite or -inf", open_high=True),
    "high": Interval("finite or inf", open_low=True),
}
# A quadrature stops where the log-density has fallen by this.
_DEPTH = 55


class TruncatedNormalDensity(Density):
    name = "truncated_normal"
    intervals = MappingProxyType({"loc": FINITE, "scale": POSITIVE, **BOUNDS})
    relations = (
        Relation(
            "low must be below high", {"low": max, "high": min}, lambda xp, low, high: low < high
        ),
    )
    kernels = MappingProxyType({"logpdf": "special/truncated_normal_logpdf"})

    @property
    def _mode(self) -> Array:
        loc, _, low, high = self.parameters
        return mode_of(self.xp, loc, low, high)

    @property
    def _slope(self) -> Array:
        return slope_at(self.xp, self._mode, *self.parameters[:2])

    @cached_property
    def _log_span(self) -> Array:
        """-log of the density at the mode."""
        return TRUNCATED_SUMMARY(*self.parameters)

    @cached_property
    def _offset(self) -> Array:
        """The mean less the mode."""
        return TRUNCATED_SUMMARY(*self.parameters, offset=True)

    @property
    def _deviation(self) -> Array:
        """Beside a huge scale, it is found in a unit in which the mean square is finite."""
        xp, (_, scale, low, high) = self.xp, self.parameters
        is_huge = (scale > float(xp.finfo(scale.dtype).max) / 4) & (high - low > 1)
        unit = xp.where(is_huge, 0.25, xp.ones_like(scale))
        return TRUNCATED_SUMMARY(*(x * unit for x in self.parameters), deviation=True) / unit

    @cached_property
    def _parts(self) -> tuple[Self, Self]:
        """The laws below and above x."""
        return self._within(high=self.x), self._within(low=self.x)

    def _within(self, **bounds: Array) -> Self:
        return type(self)(self.xp, {**self.inputs, **bounds})

    def _fall(self, x: Array) -> Array:
        """Of the log-density, from the mode to x."""
        xp, (loc, scale, _, _), mode, slope = self.xp, self.parameters, self._mode, self._slope
        step = standardised(xp, x, mode, scale)

        def remote() -> Array:
            """The mode in standard units is beyond the floats, and the law is exponential."""
            log_rate = xp.log(xp.abs(mode / 2 - loc / 2)) + math.log(2) - 2 * xp.log(scale)
            return xp.exp(xp.log(xp.abs(x - mode)) + log_rate)

        return branch(xp, is_remote(xp, slope), remote, lambda: step * (slope + step / 2))

    def _decayed(self, bound: Array, log_factor: Array) -> Array:
        """A factor, times the density at a bound over that at the mode."""
        exponent = log_factor - self._fall(bound)
        return self.xp.where(exponent > -math.inf, self.xp.exp(exponent), 0.0)

    def _mean_fall(self, law: Self) -> Array:
        """The mean of ``_fall`` under a law on the same interval."""
        scale = self.parameters[1]
        step, spread = ((law._mode - self._mode) + law._offset) / scale, law._deviation / scale
        return step * (self._slope + step / 2) + spread * spread / 2

    def _log_share(self, part: Self) -> Array:
        return (part._log_span - self._log_span) - self._fall(part._mode)

    def support(self) -> tuple[Array, Array]:
        return self.parameters[2], self.parameters[3]

    def log_density(self) -> Array:
        return -self._fall(self.x) - self._log_span

    def scores(self) -> Scores:
        loc, scale, low, high = self.parameters

        def from_mean() -> Array:
            return ((self.x - self._mode) - self._offset) / scale

        def in_scale() -> Array:
            step, centre = from_mean(), self._slope + self._offset / scale
            return (step * (step + 2 * centre) - (self._deviation / scale) ** 2) / scale

        return {
            "x": lambda: -standardised(self.xp, self.x, loc, scale) / scale,
            "loc": lambda: from_mean() / scale,
            "scale": in_scale,
            "low": lambda: self._decayed(low, -self._log_span),
            "high": lambda: -self._decayed(high, -self._log_span),
        }

    def tail(self, upper: bool, log: bool) -> Array:
        xp, own = self.xp, self._log_share(self._parts[upper])
        if not log:
            return xp.exp(xp.where(own > 0, 0.0, own))
        rest = self._parts[not upper]
        return branch(xp, own < -0.5, lambda: own, lambda: log1mexp(xp, self._log_share(rest)))

    def hazard(self, upper: bool) -> Array:
        return self.xp.exp(self._parts[upper].log_density())

    def quantile(self, q: Array, upper: bool) -> Array:
        # The level's product with the interval's mass must not underflow to 0.
        floats = self.xp.finfo(q.dtype)
        q = self.xp.clip(q, 64 * float(floats.eps) * float(floats.smallest_normal), 1.0)
        return TRUNCATED_QUANTILE(q, *self.parameters, upper=upper)

    def velocities(self) -> Partials:
        """In loc and scale: ``cdf sf / pdf``, times the score's mean above x less that below."""
        xp, (loc, scale, low, high), (lower, upper) = self.xp, self.parameters, self._parts

        def weight() -> Array:
            return xp.exp(lower._log_span + (upper._log_span - self._log_span) - xp.log(scale))

        def distances() -> list[Array]:
            """From x to the mean of each part."""
            return [((part._mode - self.x) + part._offset) / scale for part in self._parts]

        def in_loc() -> Array:
            down, up = distances()
            return weight() * (up - down)

        def in_scale() -> Array:
            (down, up), z = distances(), standardised(xp, self.x, loc, scale)
            spreads = (upper._deviation / scale) ** 2 - (lower._deviation / scale) ** 2
            return weight() * ((up - down) * (z + (up + down) / 2) * 2 + spreads)

        return {
            "loc": in_loc,
            "scale": in_scale,
            "low": lambda: lower._decayed(low, upper._log_span - self._log_span),
            "high": lambda: upper._decayed(high, lower._log_span - self._log_span),
        }

    def mean(self) -> Array:
        return self._mode + self._offset

    def standard_deviation(self) -> Array:
        return self._deviation

    def variance(self) -> Array:
        return self._deviation**2

    def entropy(self) -> Array:
        return self._log_span + self._mean_fall(self)

    def kl(self, other: Law) -> Array:
        """From the other law held to this interval, less the log of its mass here."""
        assert isinstance(other, type(self))
        xp, (low, high), (least, greatest) = self.xp, self.support(), other.support()
        held = other._within(low=low, high=high)
        plain = (held._log_span - self._log_span) + (held._mean_fall(self) - self._mean_fall(self))
        inner = branch(xp, plain < 0.02, lambda: self._small_divergence(held), lambda: plain)
        outside = other.evaluate("cdf", low) + other.evaluate("sf", high)
        log_mass = xp.where(outside < 0.5, xp.log1p(-outside), other._log_share(held))
        return xp.where((least <= low) & (high <= greatest), inner - log_mass, math.inf)

    def _small_divergence(self, other: Self) -> Array:
        """``log E[exp(h)]`` by quadrature, where h is the log of the densities' ratio, centred."""
        xp, (loc, scale, low, high), (centre, spread, _, _) = (
            self.xp,
            self.parameters,
            other.parameters,
        )
        ratio, z = scale / spread, self._slope
        curve = (spread - scale) / spread * (1 + ratio)
        apart = z - ratio * standardised(xp, self._mode, centre, spread)
        line = xp.where(ratio < 2, z * curve - ratio * (loc - centre) / spread, apart)
        terms, logs = [], []
        for sign, width in (-1, self._mode - low), (1, high - self._mode):
            a = xp.where(sign * z < 0, 0.0, sign * z)
            reach = 2 * _DEPTH / (a + xp.hypot(a, xp.full_like(a, math.sqrt(2 * _DEPTH))))
            length = xp.where(width / scale < reach, width, reach * scale)
            nodes, own = falling_terms(xp, a, length / scale, 32)
            steps = (sign * length / scale)[..., None] * nodes
            terms.append(own * xp.exp(xp.log(length) - self._log_span)[..., None])
            logs.append(steps * (line[..., None] + steps * curve[..., None] / 2))
        pairs = list(zip(terms, logs, strict=True))
        mean = sum(xp.sum(own * h, axis=-1) for own, h in pairs)[..., None]  # type: ignore[index]
        return xp.log1p(sum(xp.sum(own * expm1_minus_x(xp, h - mean), axis=-1) for own, h in pairs))
