"""The normal distribution held to an interval, by inversion.

The formulas measure from the mode, so nothing cancels however far out or narrow the interval is.
The part of the law on one side of a point is again such a law, which gives tails and velocities.
"""

import math
from functools import partial
from typing import NamedTuple, Unpack

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._engine.rules import FINITE, NON_NEGATIVE, POSITIVE, Interval, ordered
from ..._formulas import Partials, patched
from ...special._logarithms import expm1_minus_x, log1mexp
from ...special._quadrature import integral
from ...special._truncated_normal import (
    TRUNCATED_SUMMARY,
    is_remote,
    mode_of,
    slope_at,
    truncated_quantile,
)
from .._base.univariate import Continuous
from .._shared.location_scale import standardized
from .._shared.sampling import Draws, Key, Options, Sampler, Size, draw, public
from .._shared.summaries import ShapeMoments, by_quadrature, shape_formulas

_BOUNDS = {
    "low": Interval(-math.inf, math.inf, includes="low", text="finite or -inf"),
    "high": Interval(-math.inf, math.inf, includes="high", text="finite or inf"),
}
# A quadrature stops where the log-density has dropped by this much.
_DEPTH = 55


def _truncated_normal(draws: Draws, *parameters: Array) -> Array:
    word = draws.words(0)
    lower, upper = draws.open_unit(word), draws.open_unit(tuple(~part for part in word))
    return truncated_quantile(draws.xp, lower, upper, *parameters)


def _velocities(xp: Namespace, inputs: Inputs) -> Partials:
    """A law that is all at one point has lost its draw's uniform, and takes the mean over it."""
    x, loc, scale, low, high = (inputs[name] for name in ("x", "loc", "scale", "low", "high"))
    # A half may have been rounded past a bound.
    x = xp.where(x < low, low, xp.where(x > high, high, x))
    found = TruncatedNormal._velocity_formula(xp, x, loc, scale, low, high)

    def at_point(name: str) -> Array:
        holds = {"loc": (low <= loc) & (loc <= high), "low": loc < low, "high": loc > high}
        if name == "scale":
            return 0.0
        return xp.where(low == high, 0.5 * (name in _BOUNDS), xp.astype(holds[name], x.dtype))

    is_point = (scale == 0) | (low == high)

    def velocity(name: str) -> Array:
        return xp.where(is_point, at_point(name), found[name]())

    return {name: partial(velocity, name) for name in found}


TRUNCATED_NORMAL = Sampler(
    "truncated_normal",
    {"loc": FINITE, "scale": NON_NEGATIVE, **_BOUNDS},
    _truncated_normal,
    relations=[ordered("low", "high", is_strict=False)],
    velocities=_velocities,
)


@public
def truncated_normal(
    key: Key,
    loc: Array = 0.0,
    scale: Array = 1.0,
    low: Array = -math.inf,
    high: Array = math.inf,
    size: Size = None,
    **options: Unpack[Options],
) -> Array:
    """Draw from a normal distribution that is held to the interval [low, high].

    The density is proportional to ``exp(-((x - loc) / scale)**2 / 2)`` on the interval. Each draw
    is the quantile of one uniform, so it moves smoothly with the parameters, and takes a bounded
    time however far out or narrow the interval is. It keeps within the bounds as they are rounded
    to the result's dtype. In torch and JAX it has a gradient in all four parameters.

    Args:
        loc: The mean of the normal before it is cut.
        scale: Its standard deviation. 0 gives the interval's nearest point to ``loc``.
        low: The lower bound in the units of x, unlike SciPy's ``a``. It may be ``-inf``.
        high: The upper bound, which may be ``inf``.

    Returns:
        Floats from ``low`` to ``high``.

    Example:
        >>> x = ar.truncated_normal(ar.key(1), low=12, high=13, size=10**5)
        >>> round(float(x.mean()), 2), bool(x.min() >= 12)
        (12.08, True)
    """
    return draw(TRUNCATED_NORMAL, key, size, options, loc, scale, low, high)


class _Truncation(NamedTuple):
    """The terms that the formulas share, for one set of parameters."""

    xp: Namespace
    loc: Array
    scale: Array
    low: Array
    high: Array

    @property
    def mode(self) -> Array:
        return mode_of(self.xp, self.loc, self.low, self.high)

    @property
    def slope(self) -> Array:
        """The mode in standard units."""
        return slope_at(self.xp, self.mode, self.loc, self.scale)

    @property
    def log_normalizer(self) -> Array:
        """Minus the log-density at the mode."""
        return TRUNCATED_SUMMARY(*self[1:])

    def moments(self, context: Array = 0.0) -> tuple[Array, Array]:
        """The mean less the mode, and the standard deviation.

        Their errors are small beside that deviation, or beside ``context`` if that is larger.
        """
        xp, _, scale, low, high = self
        # Beside a huge scale, the deviation is found in a unit that keeps its square finite.
        is_huge = (scale > float(xp.finfo(scale.dtype).max) / 4) & (high - low > 1)
        unit = xp.where(is_huge, 0.25, xp.ones_like(scale))
        std = TRUNCATED_SUMMARY(*(x * unit for x in self[1:]), deviation=True) / unit
        offset = TRUNCATED_SUMMARY(*self[1:], offset=True)
        if not xp.has_spare_digits:
            return offset, std
        # By parts, both follow from the densities at the bounds, unless too many digits cancel.
        mean, variance, size = -self.slope, 1.0, 1 + xp.abs(self.slope)
        error = size
        for bound, sign in (low, 1), (high, -1):
            density = scale * self.decayed(bound, -self.log_normalizer)
            mean, error = mean + sign * density, error + density
            variance -= xp.where(density == 0, 0.0, density * sign * (self.mode - bound) / scale)
        variance -= mean * (mean + self.slope)
        is_precise = xp.maximum(variance, (context / scale) ** 2) > 1e-8 * error * size
        cancels = ~is_precise | (variance == 0)
        std = patched(xp, xp.sqrt(xp.abs(variance)) * scale, cancels, std)
        return patched(xp, mean * scale, cancels, offset), std

    @property
    def offset(self) -> Array:
        return self.moments()[0]

    @property
    def std(self) -> Array:
        return self.moments()[1]

    @property
    def is_pinned(self) -> Array:
        """Where the law is exponential, and so close to a bound that its moments underflow."""
        xp, floats = self.xp, self.xp.finfo(self.scale.dtype)
        log_limit = xp.minimum(xp.log(self.high - self.low) - 4, xp.log(self.scale) - 20)
        log_limit = xp.minimum(log_limit, math.log(floats.smallest_normal / floats.eps))
        return self.log_normalizer < log_limit

    def split(self, x: Array) -> tuple["_Truncation", "_Truncation"]:
        """The laws below and above x."""
        return self._replace(high=x), self._replace(low=x)

    def drop(self, x: Array) -> Array:
        """The log-density at the mode, less that at x."""
        xp, step = self.xp, standardized(self.xp, x, self.mode, self.scale)
        # Where the mode in standard units is beyond the floats, the law is exponential.
        remote = self._linear_drop(self.mode, xp.log(xp.abs(x - self.mode)))
        return patched(xp, step * (self.slope + step / 2), is_remote(xp, self.slope), remote)

    def _linear_drop(self, x: Array, log_step: Array) -> Array:
        """The size of the log-density's derivative at x, times a step, from their logarithms."""
        xp, loc, scale, _, _ = self
        return xp.exp(log_step + xp.log(xp.abs(x / 2 - loc / 2)) + math.log(2) - 2 * xp.log(scale))

    def decayed(self, bound: Array, log_factor: Array) -> Array:
        """A factor, times the density at a bound over that at the mode."""
        exponent = log_factor - self.drop(bound)
        return self.xp.where(exponent > -math.inf, self.xp.exp(exponent), 0.0)

    def mean_drop(self, law: "_Truncation") -> Array:
        """The mean of ``drop`` under a law on the same interval."""
        xp, distance = self.xp, (law.mode - self.mode) + law.offset
        step, std = distance / self.scale, law.std / self.scale
        remote = self._linear_drop(self.mode, xp.log(xp.abs(distance)))
        found = step * (self.slope + step / 2) + std * std / 2
        found = patched(xp, found, is_remote(xp, self.slope), remote)
        sign = xp.sign(law.slope) * xp.sign(law.mode - self.loc)
        pinned = self.drop(law.mode) + sign * self._linear_drop(law.mode, law.log_normalizer)
        return patched(xp, found, law.is_pinned, pinned)

    def log_mass(self, part: "_Truncation") -> Array:
        """The log-probability of a part of the interval."""
        return (part.log_normalizer - self.log_normalizer) - self.drop(part.mode)


def _small_divergence(law: _Truncation, other: _Truncation, needed: Array) -> Array:
    """``log E[exp(h - E[h])]`` by quadrature, where h is the log of the densities' ratio."""
    (xp, loc, scale, low, high), z = law, law.slope
    # At s units from the mode, h is s (linear + s quadratic / 2). Neither coefficient overflows.
    unit, ratio = xp.where(high - low < scale, high - low, scale), scale / other.scale
    own, others, change = unit / scale, unit / other.scale, other.scale - scale
    quadratic = xp.where(ratio < 2, change / other.scale * own, own - others) * (own + others)
    near = z * own * (change / other.scale) * (1 + ratio) - others * (loc - other.loc) / other.scale
    apart = z * own - others * standardized(xp, law.mode, other.loc, other.scale)
    linear, step, std = xp.where(ratio < 2, near, apart), law.offset / unit, law.std / unit
    mean = step * linear + (step * step + std * std) * quadratic / 2

    def side(sign: int, width: Array) -> Array:
        a = xp.where(sign * z < 0, 0.0, sign * z)
        limit = 2 * _DEPTH / (a + xp.hypot(a, xp.full_like(a, math.sqrt(2 * _DEPTH))))
        length = xp.where(width / scale < limit, width, limit * scale)

        def integrand(t: Array) -> Array:
            s = length / unit * t
            h = s * (sign * linear + s * quadratic / 2)
            return xp.exp(-s * own * (a + s * own / 2)) * expm1_minus_x(xp, h - mean)

        return xp.exp(xp.log(length) - law.log_normalizer) * integral(xp, 32, integrand, needed)

    return xp.log1p(side(-1, law.mode - low) + side(1, high - law.mode))


def _shape_moments(xp: Namespace, *parameters: Array) -> ShapeMoments:
    """The closed forms cancel, so the density is integrated until it has fallen by exp(-55)."""
    law = _Truncation(xp, *parameters)
    reach = 110 / (xp.abs(law.slope) + xp.hypot(law.slope, math.sqrt(110)))
    below, above = (
        xp.minimum(standardized(xp, *ends, law.scale), xp.stop_gradient(reach))
        for ends in ((law.mode, law.low), (law.high, law.mode))
    )
    width = below + above

    def at(t: Array) -> tuple[Array, Array]:
        step, mode = t * width - below, xp.stop_gradient(xp.where(width > 0, below / width, 0.0))
        return t - mode, xp.exp(-step * (law.slope + step / 2))

    return by_quadrature(xp, at)


class TruncatedNormal(Continuous):
    """A normal distribution that is held to the interval [low, high].

    The density is proportional to ``exp(-((x - loc) / scale)**2 / 2)`` on the interval. Every
    method keeps its precision however far out or narrow the interval is. A mean or a quantile near
    0 is precise relative to the deviation, or to its distance from a bound if that is less.

    Args:
        loc: The mean of the normal before it is cut.
        scale: Its standard deviation, which is positive.
        low: The lower bound in the units of x, unlike SciPy's ``a``. It may be ``-inf``.
        high: The upper bound, which is above ``low`` and may be ``inf``.

    Example:
        >>> print(ar.stats.TruncatedNormal(low=60).ppf(0.3).round(6))
        60.005943
        >>> print(f"{ar.stats.TruncatedNormal(0, 1, 3, 3.000001).var():.6e}")
        8.333333e-14
    """

    _name, _sampler = "truncated_normal", TRUNCATED_NORMAL
    domains = {"loc": FINITE, "scale": POSITIVE, **_BOUNDS}
    _compiled = ("logpdf",)
    _relations = (ordered("low", "high", is_strict=True),)

    def __init__(
        self,
        loc: Array = 0.0,
        scale: Array = 1.0,
        low: Array = -math.inf,
        high: Array = math.inf,
        *,
        validate: bool = True,
    ) -> None:
        super().__init__(loc, scale, low, high, validate=validate)

    @staticmethod
    def support_formula(
        xp: Namespace, loc: Array, scale: Array, low: Array, high: Array
    ) -> tuple[Array, Array]:
        return low, high

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, *parameters: Array) -> Array:
        law = _Truncation(xp, *parameters)
        return -law.log_normalizer - law.drop(x)

    @staticmethod
    def _score_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, low: Array, high: Array
    ) -> Partials:
        law = _Truncation(xp, loc, scale, low, high)
        step, center = ((x - law.mode) - law.offset) / scale, law.slope + law.offset / scale
        return {
            "x": lambda: -standardized(xp, x, loc, scale) / scale,
            "loc": lambda: step / scale,
            "scale": lambda: (step * (step + 2 * center) - (law.std / scale) ** 2) / scale,
            "low": lambda: law.decayed(low, -law.log_normalizer),
            "high": lambda: -law.decayed(high, -law.log_normalizer),
        }

    @staticmethod
    def _tail_formula(xp: Namespace, x: Array, *parameters: Array, upper: bool, log: bool) -> Array:
        law = _Truncation(xp, *parameters)
        own, rest = (law.log_mass(law.split(x)[side]) for side in (upper, not upper))
        if not log:
            return xp.exp(xp.where(own > 0, 0.0, own))
        return xp.where(own < -0.5, own, log1mexp(xp, rest))

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, *parameters: Array, upper: bool) -> Array:
        part = _Truncation(xp, *parameters).split(x)[upper]
        return xp.exp(-part.drop(x) - part.log_normalizer)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, *parameters: Array, upper: bool) -> Array:
        # The level's product with the interval's mass must not underflow to 0.
        floats = xp.finfo(q.dtype)
        q = xp.clip(q, 64 * float(floats.eps) * float(floats.smallest_normal), 1.0)
        below, above = (1 - q, q) if upper else (q, 1 - q)
        return truncated_quantile(xp, below, above, *parameters)

    @staticmethod
    def _velocity_formula(
        xp: Namespace, x: Array, loc: Array, scale: Array, low: Array, high: Array
    ) -> Partials:
        """In loc and scale it is ``cdf sf / pdf``, times the mean score above x less that below."""
        law, z = _Truncation(xp, loc, scale, low, high), standardized(xp, x, loc, scale)
        lower, upper = law.split(x)
        log_lower, log_upper = (part.log_normalizer - law.log_normalizer for part in (lower, upper))
        weight = xp.exp(lower.log_normalizer + log_upper - xp.log(scale))
        (below, lower_std), (above, upper_std) = lower.moments(law.std), upper.moments(law.std)
        # The distances from x to the mean of each part.
        down, up = ((lower.mode - x) + below) / scale, ((upper.mode - x) + above) / scale
        variances = (upper_std / scale) ** 2 - (lower_std / scale) ** 2
        return {
            "loc": lambda: weight * (up - down),
            "scale": lambda: weight * ((up - down) * (z + (up + down) / 2) * 2 + variances),
            "low": lambda: lower.decayed(low, log_upper),
            "high": lambda: upper.decayed(high, log_lower),
        }

    @staticmethod
    def mean_formula(xp: Namespace, *parameters: Array) -> Array:
        law = _Truncation(xp, *parameters)
        return law.mode + law.offset

    @staticmethod
    def std_formula(xp: Namespace, *parameters: Array) -> Array:
        return _Truncation(xp, *parameters).std

    @staticmethod
    def mode_formula(xp: Namespace, *parameters: Array) -> Array:
        return _Truncation(xp, *parameters).mode

    skewness_formula, kurtosis_formula = shape_formulas(_shape_moments)

    @staticmethod
    def entropy_formula(xp: Namespace, *parameters: Array) -> Array:
        law = _Truncation(xp, *parameters)
        return law.log_normalizer + law.mean_drop(law)

    @classmethod
    def kl_formula(cls, xp: Namespace, *parameters: Array) -> Array:
        """The divergence from the other law held to this interval, less its log-mass here."""
        law, other = _Truncation(xp, *parameters[:4]), _Truncation(xp, *parameters[4:])
        held = other._replace(low=law.low, high=law.high)
        drops = held.mean_drop(law) - law.mean_drop(law)
        plain = (held.log_normalizer - law.log_normalizer) + drops
        is_small = (plain < 0.02) & ~law.is_pinned
        inner = xp.where(is_small, _small_divergence(law, held, is_small), plain)
        cdf, sf = cls._formula("cdf"), cls._formula("sf")
        outside = cdf(law.low, *other[1:]) + sf(law.high, *other[1:])
        log_mass = xp.where(outside < 0.5, xp.log1p(-outside), other.log_mass(held))
        is_inside = (other.low <= law.low) & (law.high <= other.high)
        return xp.where(is_inside, inner - log_mass, math.inf)
