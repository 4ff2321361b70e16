"""Integrals of the von Mises density over arcs of [0, pi], where t is the angle from the mode."""

import math

from .._arrays import Array, Namespace
from .._formulas.formula import Special
from ._quadrature import integral, integrals

# Taylor's series, which need no reduction of an angle up to pi / 2.
_SINE, _COSINE = ([(-1) ** k / math.factorial(2 * k + odd) for k in range(11)] for odd in (1, 0))


def versine(xp: Namespace, angle: Array) -> Array:
    """``1 - cos(angle)``."""
    return 2 * xp.sin(angle / 2) ** 2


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
    width = _effective_width(xp, start, width, kappa)

    level = level - slope * versine(xp, start)

    def integrand(t: Array) -> Array:
        half = width / 2 * t
        sine, cosine = half * xp.polynomial(half**2, _SINE), xp.polynomial(half**2, _COSINE)
        drop = sine * xp.fma(2 * xp.sin(start), cosine, 2 * xp.cos(start) * sine)
        return (level - slope * drop) * xp.exp(-kappa * drop)

    # An empty arc skips the loop, and keeps its first two derivatives.
    empty = level - width / 2 * xp.sin(start) * (slope + kappa * level)
    return width * xp.where(width == 0, empty, integral(xp, 32, integrand, True))


# The integral of (level - slope (1 - cos t)) exp(kappa (cos t - cos start)).
ARC = Special("vonmises_arc", ["start", "width", "kappa", "level", "slope"], _arc)


def mean_square_angle(xp: Namespace, kappa: Array) -> Array:
    width = _effective_width(xp, xp.zeros_like(kappa), xp.full_like(kappa, math.pi), kappa)

    def integrands(t: Array) -> list[Array]:
        density = xp.exp(-kappa * versine(xp, width * t))
        return [density, t * t * density]

    mass, square = integrals(xp, 32, integrands, True, 2)
    return width * width * (square / mass)
