"""The von Mises law on [-pi, pi]. Angles here are offsets from the mode, within the same range."""

import math
from functools import cached_property, reduce
from operator import add
from types import MappingProxyType

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._engine.rules import FINITE, NON_NEGATIVE
from ..._formulas.control import branch, constant, iterate
from ..._formulas.formula import Partials
from ...special._bessel import BESSEL_COMPLEMENT, BESSEL_RATIO, BESSEL_SLOPE, LOG_SCALED_I0
from ...special._exact import two_sum
from ...special._logarithms import log1mexp
from ...special._normal import NORMAL_ISF
from ...special._quadrature import bregman_divergence
from ...special._vonmises import ARC, mean_square_angle, versine
from .._base.density import Density, Scores
from .._base.law import Law

_PI = math.pi


def _offset(xp: Namespace, x: Array, mu: Array) -> Array:
    """``x - mu``, wrapped. The sine and the cosine reduce an angle of any size exactly."""
    high, low = two_sum(x / 2, -mu / 2)
    sine, cosine, ratio = xp.sin(high), xp.cos(high), xp.tan(low)
    return 2 * xp.atan((sine + cosine * ratio) / (cosine - sine * ratio))


def _offset_of_pi(xp: Namespace, mu: Array) -> Array:
    """That of both ends of the support."""
    return 2 * xp.atan(1 / xp.tan(mu / 2))


def _log_normaliser(kappa: Array) -> Array:
    """Minus the log-density at the mode."""
    return LOG_SCALED_I0(kappa) + math.log(2 * _PI)


def _fall(xp: Namespace, kappa: Array, start: Array, end: Array) -> Array:
    """``kappa (cos(start) - cos(end))``."""
    return kappa * xp.sin((end + start) / 2) * (2 * xp.sin((end - start) / 2))


def _first_guess(xp: Namespace, kappa: Array, mass: Array, target: Array) -> tuple[Array, Array]:
    """For a large kappa, 2 sqrt(kappa) sin(angle / 2) is normal. Near pi the density is level."""
    root = xp.sqrt(xp.abs(kappa))
    sine = NORMAL_ISF(mass) / (2 * root)
    angle = 2 * xp.asin(xp.where(sine < 1, sine, 1.0))
    level = xp.maximum(xp.minimum(xp.exp(target + 2 * kappa), 1 / root), 2 * _PI * mass)
    level = xp.where(level < _PI, level, _PI)
    is_level = level > _PI - angle
    return xp.where(is_level, _PI - level, angle), xp.where(is_level, level, _PI - angle)


def _outward_angle(xp: Namespace, kappa: Array, mass: Array) -> Array:
    """The angle with a given mass, of at most 1/2, between it and pi.

    Newton's steps are in the logarithms of that mass and of the arc's width.
    """
    finfo, target = xp.finfo(kappa.dtype), xp.log(mass) + _log_normaliser(kappa)

    def step(_: Array, angle: Array, width: Array) -> list[Array]:
        arc = ARC(angle, width, kappa, 1.0, 0.0)
        miss = target - (xp.log(arc) - kappa * versine(xp, angle))
        move = width * xp.expm1(miss * (arc / width))
        move = xp.where(move < angle, move, angle)
        return [xp.abs(miss) > math.sqrt(finfo.eps) / 8, angle - move, width + move]

    return iterate(xp, 30, step, mass > 0, *_first_guess(xp, kappa, mass, target))[0]


def draw_velocities(xp: Namespace, inputs: Inputs) -> Partials:
    """A draw turns with ``mu``, and its offset keeps its probability as ``kappa`` moves."""

    def in_kappa() -> Array:
        kappa, offset = inputs["kappa"], _offset(xp, inputs["x"], inputs["mu"])
        angle, mean = xp.abs(offset), BESSEL_COMPLEMENT(kappa)
        # The score has the integral 0 over [0, pi]. The side on which it keeps its sign is taken.
        inner = versine(xp, angle) < mean
        start, width = xp.where(inner, 0.0, angle), xp.where(inner, angle, _PI - angle)
        arc = ARC(start, width, kappa, mean, 1.0)
        speed = xp.where(inner, -arc * xp.exp(kappa * versine(xp, angle)), arc)
        return xp.where(offset < 0, -speed, speed)

    return {"mu": lambda: 1.0, "kappa": in_kappa}


class VonMisesDensity(Density):
    name = "vonmises"
    intervals = MappingProxyType({"mu": FINITE, "kappa": NON_NEGATIVE})
    kernels = MappingProxyType({"logpdf": "special/vonmises_logpdf"})

    @cached_property
    def _angle(self) -> Array:
        return _offset(self.xp, self.x, self.parameters[0])

    def support(self) -> tuple[Array, Array]:
        return -_PI, _PI

    def supported(self) -> Array:
        """The density is periodic, and so takes any angle."""
        return self.xp.isfinite(self.x)

    def log_density(self) -> Array:
        kappa = self.parameters[1]
        return -kappa * versine(self.xp, self._angle) - _log_normaliser(kappa)

    def scores(self) -> Scores:
        xp, kappa = self.xp, self.parameters[1]
        return {
            "x": lambda: -kappa * xp.sin(self._angle),
            "mu": lambda: kappa * xp.sin(self._angle),
            "kappa": lambda: BESSEL_COMPLEMENT(kappa) - versine(xp, self._angle),
        }

    def _arcs(self, upper: bool) -> list[tuple[Array, Array]]:
        """A tail as three arcs on which the density falls: the start and ``ARC`` of each.

        The upper tail is the mirror image of a lower one. That runs from ``first`` to ``last``, and
        may pass the point opposite the mode. A short arc takes its width from x itself.
        """
        xp, (mu, kappa), sign = self.xp, self.parameters, -1 if upper else 1
        first, last = sign * _offset_of_pi(xp, mu), sign * self._angle
        length = (sign * self.x + _PI) + xp.sin(constant(xp, _PI))
        passes, starts_past, ends_past = first + length - last > _PI, first >= 0, last > 0
        after, before = xp.where(starts_past, first, 0.0), xp.where(ends_past, 0.0, -last)
        beyond = xp.where(ends_past, last, 0.0)
        falling = xp.where(
            passes, xp.minimum(_PI - after, length), xp.where(starts_past, length, beyond)
        )
        rising = xp.where(
            passes,
            xp.where(ends_past, _PI, xp.where(starts_past, length - falling, _PI + last)),
            xp.where(starts_past, 0.0, xp.where(ends_past, -first, length)),
        )
        central = xp.where(passes, xp.where(starts_past, beyond, -first), 0.0)
        arcs = (after, falling), (before, rising), (constant(xp, 0.0), central)
        return [(start, ARC(start, width, kappa, 1.0, 0.0)) for start, width in arcs]

    def _log_tail(self, upper: bool) -> Array:
        xp, kappa, arcs = self.xp, self.parameters[1], self._arcs(upper)
        nearest = reduce(xp.minimum, (xp.where(arc > 0, start, _PI) for start, arc in arcs))
        scaled = xp.log(self._in_units_of_density(arcs, nearest))
        return (scaled - _log_normaliser(kappa)) - kappa * versine(xp, nearest)

    def _in_units_of_density(self, arcs: list[tuple[Array, Array]], angle: Array) -> Array:
        """The arcs' mass over the density at an angle."""
        xp, kappa = self.xp, self.parameters[1]
        terms = (
            xp.where(arc > 0, arc * xp.exp(_fall(xp, kappa, start, angle)), arc)
            for start, arc in arcs
        )
        return reduce(add, terms)

    def tail(self, upper: bool, log: bool) -> Array:
        xp, own = self.xp, self._log_tail(upper)
        # Near 1, it comes from the other tail.
        own = branch(xp, own > -0.1, lambda: log1mexp(xp, self._log_tail(not upper)), lambda: own)
        return own if log else xp.exp(own)

    def hazard(self, upper: bool) -> Array:
        return 1 / self._in_units_of_density(self._arcs(upper), self._angle)

    def quantile(self, q: Array, upper: bool) -> Array:
        xp, (mu, kappa), sign = self.xp, self.parameters, -1 if upper else 1
        first, mode = sign * _offset_of_pi(xp, mu), -sign * _offset(xp, constant(xp, 0.0), mu)
        size = xp.abs(first)
        log_scale = -kappa * versine(xp, size) - _log_normaliser(kappa)
        outer = ARC(size, xp.abs(mode), kappa, 1.0, 0.0) * xp.exp(log_scale)
        # The masses below and above the quantile, as far as the point opposite the mode.
        shift = xp.where(mode > 0, -outer, outer)
        below, above = q + shift, (1 - q) - shift
        is_low = below <= above
        mass = xp.where(is_low, below, above)
        angle = _outward_angle(xp, kappa, xp.abs(mass))
        angle = xp.where(mass < 0, 2 * _PI - angle, angle)
        return sign * (mode + xp.where(is_low, -angle, angle))

    def mean(self) -> Array:
        return self.parameters[0]

    def variance(self) -> Array:
        return mean_square_angle(self.xp, self.parameters[1])

    def entropy(self) -> Array:
        kappa = self.parameters[1]
        return _log_normaliser(kappa) + kappa * BESSEL_COMPLEMENT(kappa)

    def kl(self, other: Law) -> Array:
        xp, (mu, kappa), (other_mu, other_kappa) = self.xp, self.parameters, other.parameters
        change = other_kappa - kappa
        # What log I0 has beyond its tangent. Nearby, that is an integral of its curvature, which
        # for a huge kappa depends on the ratio alone and would underflow.
        plain = LOG_SCALED_I0(other_kappa) - LOG_SCALED_I0(kappa)
        plain = plain + BESSEL_COMPLEMENT(kappa) * change
        unit = xp.where(kappa > 1e17, 1e17 / kappa, 1.0)
        is_near = xp.abs(change) < 0.3 * (1 + kappa)
        spread = bregman_divergence(
            xp, lambda step: BESSEL_SLOPE(kappa * unit + step), change * unit, is_near, plain
        )
        return spread + BESSEL_RATIO(kappa) * other_kappa * versine(xp, _offset(xp, other_mu, mu))
