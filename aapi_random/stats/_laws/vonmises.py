"""The von Mises distribution, by the rejection that kernels/samplers/vonmises.h explains.

Angles in the formulas are offsets from the mode, within [-pi, pi].
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias, Unpack

from ..._arrays import Array, Namespace
from ..._engine.operation import Inputs
from ..._engine.rules import FINITE, NON_NEGATIVE
from ..._formulas import Partials, iterate, lift, patched, two_sum
from ...special._bessel import BESSEL_COMPLEMENT, BESSEL_RATIO, BESSEL_SLOPE, LOG_SCALED_I0
from ...special._logarithms import log1mexp
from ...special._normal import NORMAL_ISF
from ...special._quadrature import bregman_divergence
from ...special._vonmises import ARC, angle_moments, versine
from .._base.univariate import Continuous
from .._shared.sampling import Draws, Key, Options, Sampler, Size, Word, draw, public
from .._shared.summaries import constant

_DOMAINS = {"mu": FINITE, "kappa": NON_NEGATIVE}
_Arcs: TypeAlias = list[tuple[Array, Array]]


def _attempt(draws: Draws, block: Sequence[Word], kappa: Array) -> tuple[Array, Array]:
    xp = draws.xp
    touch = xp.minimum(1 / xp.sqrt(xp.abs(kappa)), draws.constant(0.8))
    slope = xp.maximum(kappa * xp.sin(touch), draws.constant(draws.epsilon / 16))

    def gap(angle: Array) -> Array:
        sine = xp.sin(angle / 2)
        return slope * angle - 2 * (kappa * sine) * sine

    angle = -xp.log1p(xp.expm1(-math.pi * slope) * draws.open_unit(block[0])) / slope
    angle = xp.minimum(angle, draws.constant(math.pi))
    largest_gap = xp.maximum(gap(touch), slope * math.pi - 2 * kappa)
    accepted = largest_gap - gap(angle) <= -xp.log(draws.open_unit(block[1]))
    return draws.with_random_sign(angle, block[0]), accepted


def _vonmises(draws: Draws, mu: Array, kappa: Array) -> Array:
    xp, pi = draws.xp, draws.constant(math.pi)

    def wrapped(angle: Array) -> Array:
        turns = xp.floor(angle * (0.5 / pi) + 0.5)
        return xp.minimum(xp.maximum(angle - turns * (2 * pi), -pi), pi)

    return wrapped(wrapped(mu) + draws.reject(0, _attempt, kappa))


def _rounded_pi(xp: Namespace) -> tuple[float, float]:
    """pi in the formula's dtype, and what rounding took from it."""
    rounded = float(xp.finfo(xp.dtype).dtype.type(math.pi))
    return rounded, math.sin(rounded)


def _offset(xp: Namespace, x: Array, mu: Array) -> Array:
    """``x - mu``, wrapped."""
    (high, low), (pi, pi_low) = two_sum(x, -mu), _rounded_pi(xp)
    turns = xp.floor(high * (0.5 / pi) + 0.5)
    # Up to two turns, the product with the rounded pi is exact.
    near = (high - turns * (2 * pi)) + (low - turns * (2 * pi_low))
    # The sine and the cosine reduce an angle of any size exactly.
    high, low = two_sum(x / 2, -mu / 2)
    sine, cosine, ratio = xp.sin(high), xp.cos(high), xp.tan(low)
    far = 2 * xp.atan((sine + cosine * ratio) / (cosine - sine * ratio))
    return patched(xp, near, xp.abs(turns) > 2, far)


def _offset_of_pi(xp: Namespace, mu: Array) -> Array:
    """``pi - mu``, wrapped, which is the offset of both ends of the support."""
    return _offset(xp, lift(math.pi), mu) + _rounded_pi(xp)[1]


def _log_normalizer(kappa: Array) -> Array:
    """Minus the log-density at the mode."""
    return LOG_SCALED_I0(kappa) + math.log(2 * math.pi)


def _log_density_drop(xp: Namespace, kappa: Array, start: Array, end: Array) -> Array:
    """``kappa (cos(start) - cos(end))``."""
    return kappa * xp.sin((end + start) / 2) * (2 * xp.sin((end - start) / 2))


def _first_guess(xp: Namespace, kappa: Array, mass: Array, target: Array) -> tuple[Array, Array]:
    """For a large kappa, 2 sqrt(kappa) sin(angle / 2) is normal. Near pi the density is level."""
    root = xp.sqrt(xp.abs(kappa))
    sine = NORMAL_ISF(mass) / (2 * root)
    angle = 2 * xp.asin(xp.where(sine < 1, sine, 1.0))
    level = xp.maximum(xp.minimum(xp.exp(target + 2 * kappa), 1 / root), 2 * math.pi * mass)
    level = xp.where(level < math.pi, level, math.pi)
    is_level = level > math.pi - angle
    return xp.where(is_level, math.pi - level, angle), xp.where(is_level, level, math.pi - angle)


def _outward_angle(xp: Namespace, kappa: Array, mass: Array) -> Array:
    """The angle with a given mass, of at most 1/2, between it and pi.

    Newton's steps are in the logarithms of that mass and of the arc's width.
    """
    finfo, target = xp.finfo(kappa.dtype), xp.log(mass) + _log_normalizer(kappa)

    def step(_: Array, angle: Array, width: Array) -> list[Array]:
        arc = ARC(angle, width, kappa, 1.0, 0.0)
        miss = target - (xp.log(arc) - kappa * versine(xp, angle))
        move = width * xp.expm1(miss * (arc / width))
        move = xp.where(move < angle, move, angle)
        return [xp.abs(miss) > math.sqrt(finfo.eps) / 8, angle - move, width + move]

    return iterate(xp, 30, step, mass > 0, *_first_guess(xp, kappa, mass, target))[0]


def _velocities(xp: Namespace, inputs: Inputs) -> Partials:
    """A draw turns with ``mu``, and its offset keeps its probability as ``kappa`` moves."""

    def in_kappa() -> Array:
        kappa, offset = inputs["kappa"], _offset(xp, inputs["x"], inputs["mu"])
        angle, mean = xp.abs(offset), BESSEL_COMPLEMENT(kappa)
        # The score has the integral 0 over [0, pi]. The side on which it keeps its sign is taken.
        inner = versine(xp, angle) < mean
        start, width = xp.where(inner, 0.0, angle), xp.where(inner, angle, math.pi - angle)
        arc = ARC(start, width, kappa, mean, 1.0)
        velocity = xp.where(inner, -arc * xp.exp(kappa * versine(xp, angle)), arc)
        return xp.where(offset < 0, -velocity, velocity)

    return {"mu": lambda: 1.0, "kappa": in_kappa}


VONMISES = Sampler("vonmises", _DOMAINS, _vonmises, velocities=_velocities)


@public
def vonmises(
    key: Key, mu: Array, kappa: Array, size: Size = None, **options: Unpack[Options]
) -> Array:
    """Draw angles from the von Mises distribution.

    The density is ``exp(kappa cos(x - mu)) / (2 pi I0(kappa))`` on [-pi, pi]. A ``mu`` outside that
    range is wrapped with an error of about its own last bit.

    Args:
        mu: The mode, as any finite angle.
        kappa: The concentration, finite and 0 or more. At 0 all angles are equally likely.

    Returns:
        Floats, with gradients in both parameters. They are those of a point on the circle, and
        leave out the jump from pi to -pi.

    Example:
        >>> ar.vonmises(ar.key(1), 0.0, 4.0, 3).round(2)
        array([-0.35, -0.29, -0.14])
    """
    return draw(VONMISES, key, size, options, mu, kappa)


def _spans(xp: Namespace, x: Array, mu: Array, upper: bool) -> tuple[_Arcs, Array]:
    """A tail as two arcs, each with its start and width, and the mass of the half circles between.

    The upper tail is the mirror image of a lower one. That runs from ``first`` to ``last``, and
    may pass the point opposite the mode. A short arc takes its width from x itself.
    """
    pi, sign = math.pi, -1 if upper else 1
    first, last = sign * _offset_of_pi(xp, mu), sign * _offset(xp, x, mu)
    length = (sign * x + pi) + _rounded_pi(xp)[1]
    passes, starts_past, ends_past = first + length - last > pi, first >= 0, last > 0
    is_cut = ~starts_past & (passes | ends_past)
    start = xp.where(starts_past, first, xp.where(is_cut, 0.0, -last))
    width = xp.where(
        starts_past & passes, xp.minimum(pi - first, length), xp.where(is_cut, -first, length)
    )
    last_start = xp.where(ends_past, 0.0, -last)
    last_width = xp.where(ends_past, last, xp.where(starts_past, length - width, pi + last))
    last_width = xp.where(passes | is_cut, last_width, 0.0)
    halves = xp.where(passes & ends_past, 0.5, 0.0) + xp.where(passes & ~starts_past, 0.5, 0.0)
    return [(start, width), (last_start, last_width)], halves


def _arcs(xp: Namespace, x: Array, mu: Array, kappa: Array, upper: bool) -> _Arcs:
    """The start and the ``ARC`` of each part of a tail."""
    spans, halves = _spans(xp, x, mu, upper)
    arcs = [(start, ARC(start, width, kappa, 1.0, 0.0)) for start, width in spans]
    return [*arcs, (lift(0.0), halves * xp.exp(_log_normalizer(kappa)))]


def _densest_angle(xp: Namespace, arcs: _Arcs) -> Array:
    return reduce(xp.minimum, (xp.where(arc > 0, start, math.pi) for start, arc in arcs))


def _mass_over_density(xp: Namespace, arcs: _Arcs, angle: Array, kappa: Array) -> Array:
    """The arcs' mass over the density at an angle."""
    return sum(
        xp.where(arc > 0, arc * xp.exp(_log_density_drop(xp, kappa, start, angle)), 0.0)
        for start, arc in arcs
    )


def _cdf_slopes(
    xp: Namespace, x: Array, mu: Array, kappa: Array, angle: Array, factor: Array
) -> Partials:
    """The cdf's derivatives, times a factor and over the density at an angle."""

    def relative_density(at: Array) -> Array:
        return xp.exp(_log_density_drop(xp, kappa, at, angle))

    def in_mu() -> Array:
        """The density at pi less that at x, from the logarithm of their ratio."""
        high, low = two_sum(x / 2, -mu)
        cosine = xp.cos(high) * xp.cos(low) - xp.sin(high) * xp.sin(low)
        rise = -2 * xp.cos(x / 2) * cosine * kappa
        greater = xp.where(rise < 0, _offset(xp, x, mu), _offset_of_pi(xp, mu))
        return relative_density(greater) * xp.where(rise < 0, xp.expm1(rise), -xp.expm1(-rise))

    def score_integral(upper: bool) -> Array:
        """Over a tail. A half circle adds nothing to it."""
        mean = BESSEL_COMPLEMENT(kappa)
        return sum(
            xp.where(width > 0, ARC(start, width, kappa, mean, 1.0) * relative_density(start), 0.0)
            for start, width in _spans(xp, x, mu, upper)[0]
        )

    is_lower = VonMises._formula("cdf")(x, mu, kappa) < 0.5
    return {
        "mu": lambda: factor * in_mu(),
        "kappa": lambda: factor * xp.where(is_lower, score_integral(False), -score_integral(True)),
    }


class VonMises(Continuous):
    """The von Mises distribution of an angle.

    The density is ``exp(kappa cos(x - mu)) / (2 pi I0(kappa))``. It is periodic, so ``pdf``,
    ``logpdf`` and their gradients take any finite angle.

    Draws, quantiles and ``support`` lie in [-pi, pi], and the tails are those of such a draw: the
    cdf is 0 up to -pi and 1 from pi on. ``mean`` is the mean direction ``mu``, as it was given, and
    the higher moments are those of ``x - mu``, wrapped. A quantile near 0 has an absolute error of
    about 1e-15.

    Args:
        mu: The mode, as any finite angle.
        kappa: The concentration, finite and 0 or more. At 0 all angles are equally likely.

    Example:
        >>> print(ar.stats.VonMises(0.0, 4.0).cdf([-1.0, 0.0, 1.0]).round(4))
        [0.0332 0.5    0.9668]
        >>> print(ar.stats.VonMises(3.0, 2.0).logpdf([4.0, 4.0 - 2 * np.pi]).round(4))
        [-1.5813 -1.5813]
    """

    _name, _sampler = "vonmises", VONMISES
    domains = _DOMAINS
    _compiled = _float32 = ("logpdf",)

    @staticmethod
    def support_formula(xp: Namespace, mu: Array, kappa: Array) -> tuple[Array, Array]:
        return -math.pi, math.pi

    @staticmethod
    def _in_support_formula(xp: Namespace, x: Array, mu: Array, kappa: Array) -> Array:
        """The density is periodic, and so takes any angle."""
        return xp.isfinite(x)

    @staticmethod
    def logpdf_formula(xp: Namespace, x: Array, mu: Array, kappa: Array) -> Array:
        return -kappa * versine(xp, _offset(xp, x, mu)) - _log_normalizer(kappa)

    @staticmethod
    def _score_formula(xp: Namespace, x: Array, mu: Array, kappa: Array) -> Partials:
        angle = _offset(xp, x, mu)
        in_kappa = BESSEL_COMPLEMENT(kappa) - versine(xp, angle)
        return {
            "x": lambda: -kappa * xp.sin(angle),
            "mu": lambda: kappa * xp.sin(angle),
            # The Bessel functions' series lose digits here.
            "kappa": lambda: xp.widened(in_kappa, (kappa > 5) & (kappa < 20)),
        }

    @staticmethod
    def _tail_formula(
        xp: Namespace, x: Array, mu: Array, kappa: Array, upper: bool, log: bool
    ) -> Array:
        def log_tail(upper: bool) -> Array:
            arcs = _arcs(xp, x, mu, kappa, upper)
            nearest = _densest_angle(xp, arcs)
            scaled = xp.log(_mass_over_density(xp, arcs, nearest, kappa))
            return (scaled - _log_normalizer(kappa)) - kappa * versine(xp, nearest)

        own = log_tail(upper)
        # A tail near 1 comes from the other tail.
        own = patched(xp, own, own > (-0.1 if log else -1e-6), log1mexp(xp, log_tail(not upper)))
        return own if log else xp.exp(own)

    @staticmethod
    def _hazard_formula(xp: Namespace, x: Array, mu: Array, kappa: Array, upper: bool) -> Array:
        return 1 / _mass_over_density(xp, _arcs(xp, x, mu, kappa, upper), _offset(xp, x, mu), kappa)

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, mu: Array, kappa: Array) -> Partials:
        """Unlike a draw, a quantile makes up for the mass that crosses from pi to -pi."""
        return _cdf_slopes(xp, x, mu, kappa, _offset(xp, x, mu), -1.0)

    @staticmethod
    def _log_tail_gradient_formula(
        xp: Namespace, x: Array, mu: Array, kappa: Array, upper: bool
    ) -> Partials:
        arcs = _arcs(xp, x, mu, kappa, upper)
        angle = _densest_angle(xp, arcs)
        mass = _mass_over_density(xp, arcs, angle, kappa)
        return _cdf_slopes(xp, x, mu, kappa, angle, (-1 if upper else 1) / mass)

    @staticmethod
    def _quantile_formula(xp: Namespace, q: Array, mu: Array, kappa: Array, upper: bool) -> Array:
        sign = -1 if upper else 1
        size, mode = xp.abs(_offset_of_pi(xp, mu)), -sign * _offset(xp, lift(0.0), mu)
        log_scale = -kappa * versine(xp, size) - _log_normalizer(kappa)
        outer = ARC(size, xp.abs(mode), kappa, 1.0, 0.0) * xp.exp(log_scale)
        # The masses below and above the quantile, as far as the point opposite the mode.
        shift = xp.where(mode > 0, -outer, outer)
        below, above = q + shift, (1 - q) - shift
        is_low = below <= above
        mass = xp.where(is_low, below, above)
        angle = _outward_angle(xp, kappa, xp.abs(mass))
        angle = xp.where(mass < 0, 2 * math.pi - angle, angle)
        return sign * (mode + xp.where(is_low, -angle, angle))

    @staticmethod
    def mean_formula(xp: Namespace, mu: Array, kappa: Array) -> Array:
        return mu

    @staticmethod
    def var_formula(xp: Namespace, mu: Array, kappa: Array) -> Array:
        return angle_moments(xp, kappa)[0]

    @staticmethod
    def mode_formula(xp: Namespace, mu: Array, kappa: Array) -> Array:
        return xp.where(kappa > 0, xp.clip(_offset(xp, mu, lift(0.0)), -math.pi, math.pi), 0.0)

    _is_circular, skewness_formula = True, constant(0.0)

    @staticmethod
    def kurtosis_formula(xp: Namespace, mu: Array, kappa: Array) -> Array:
        return angle_moments(xp, kappa)[1]

    @staticmethod
    def entropy_formula(xp: Namespace, mu: Array, kappa: Array) -> Array:
        return _log_normalizer(kappa) + kappa * BESSEL_COMPLEMENT(kappa)

    @staticmethod
    def kl_formula(
        xp: Namespace, mu: Array, kappa: Array, other_mu: Array, other_kappa: Array
    ) -> Array:
        change = other_kappa - kappa
        # The Bregman divergence of log I0. Nearby it is an integral of the second derivative, which
        # would underflow for a huge kappa. There the divergence depends on the ratio alone.
        plain = LOG_SCALED_I0(other_kappa) - LOG_SCALED_I0(kappa)
        plain = plain + BESSEL_COMPLEMENT(kappa) * change
        unit = xp.where(kappa > 1e17, 1e17 / kappa, 1.0)
        is_near = xp.abs(change) < 0.3 * (1 + kappa)
        of_kappa = bregman_divergence(
            xp, lambda step: BESSEL_SLOPE(kappa * unit + step), change * unit, is_near, plain
        )
        return of_kappa + BESSEL_RATIO(kappa) * other_kappa * versine(xp, _offset(xp, other_mu, mu))
