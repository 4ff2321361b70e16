"""Integrals of the von Mises density over arcs of [0, pi], where t is the angle from the mode."""

import math

from .._arrays import Array, Namespace
from .._formulas import Special, iterate, look_up
from ._quadrature import integrals, unit_rule

# The series of sin(t) / t in t**2, which needs no reduction of an angle up to pi / 2.
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(10)]


def versine(xp: Namespace, angle: Array) -> Array:
    """``1 - cos(angle)``, within [-pi, pi]."""
    root_series = [term / 4**k / math.sqrt(2) for k, term in enumerate(_SINE)]
    return (angle * xp.polynomial(angle * angle, root_series)) ** 2


def _effective_width(xp: Namespace, start: Array, width: Array, kappa: Array) -> Array:
    """The arc ends where the density has fallen by exp(-40).

    The tangent of half that width solves a quadratic, and is no less than half the width.
    """
    sine, depth = xp.sin(start), 40 / xp.abs(kappa)
    discriminant = sine * sine + depth * (2 * xp.cos(start) - depth)
    limit = 2 * depth / (sine + xp.sqrt(discriminant))
    return xp.where((discriminant > 0) & (limit < width), limit, width)


def _arc(
    xp: Namespace, start: Array, width: Array, kappa: Array, level: Array, slope: Array
) -> Array:
    width, level = _effective_width(xp, start, width, kappa), level - slope * versine(xp, start)
    middle, (nodes, weights) = start + width / 2, unit_rule(32)
    to_middle = 2 * xp.sin(start + width / 4) * xp.sin(width / 4)

    def add_pair(k: Array, total: Array) -> list[Array]:
        """Two nodes that mirror each other about the middle share their sine and versine."""
        step = width * look_up(xp, nodes[16:] - 0.5, k)
        even = to_middle + xp.cos(middle) * versine(xp, step)
        odd = xp.sin(middle) * step * xp.polynomial(step * step, _SINE)
        first, second = (
            (level - slope * drop) * xp.exp(-kappa * drop) for drop in (even - odd, even + odd)
        )
        return [True, total + look_up(xp, weights[16:], k) * (first + second)]

    # An empty arc skips the loop, and keeps its first two derivatives.
    empty = level - width / 2 * xp.sin(start) * (slope + kappa * level)
    return width * xp.where(width == 0, empty, iterate(xp, 16, add_pair, True, 0.0)[0])


# The integral of (level - slope (1 - cos t)) exp(kappa (cos t - cos start)).
ARC = Special("vonmises_arc", ["start", "width", "kappa", "level", "slope"], _arc)


def angle_moments(xp: Namespace, kappa: Array) -> tuple[Array, Array]:
    """The variance and the excess kurtosis."""
    width = _effective_width(xp, xp.zeros_like(kappa), xp.full_like(kappa, math.pi), kappa)

    def integrands(t: Array) -> list[Array]:
        density = xp.exp(-kappa * versine(xp, width * t))
        return [density, t * t * density, t**4 * density]

    mass, square, fourth = integrals(xp, 40, integrands, True, 3)
    return width * width * (square / mass), fourth / square * (mass / square) - 3
