"""Integrals of the von Mises density over arcs of [0, pi], where t is the angle from the mode."""

import math

from .._arrays import Array, Namespace
from .._formulas.formula import Special
from ._quadrature import integral, integrals


def versine(xp: Namespace, angle: Array) -> Array:
    """``1 - cos(angle)``."""
    return 2 * xp.sin(angle / 2) ** 2


def _effective_width(xp: Namespace, start: Array, width: Array, kappa: Array) -> Array:
    """The arc ends where the density has fallen by exp(-40); see kernels/special/vonmises_arc.h."""
    sine, depth = xp.sin(start), 40 / xp.abs(kappa)
    discriminant = sine * sine + depth * (2 * xp.cos(start) - depth)
    limit = 2 * depth / (sine + xp.sqrt(discriminant))
    return xp.where((discriminant > 0) & (limit < width), limit, width)


def _arc(
    xp: Namespace, start: Array, width: Array, kappa: Array, level: Array, slope: Array
) -> Array:
    width = _effective_width(xp, start, width, kappa)

    def integrand(t: Array) -> Array:
        step = width * t
        drop = 2 * xp.sin(start + step / 2) * xp.sin(step / 2)
        return (level - slope * versine(xp, start + step)) * xp.exp(-kappa * drop)

    return width * integral(xp, 32, integrand, width + xp.zeros_like(level + slope) != 0)


# The integral of (level - slope (1 - cos t)) exp(kappa (cos t - cos start)).
ARC = Special(
    "vonmises_arc",
    ["start", "width", "kappa", "level", "slope"],
    _arc,
    kernel="special/vonmises_arc",
)


def mean_square_angle(xp: Namespace, kappa: Array) -> Array:
    width = _effective_width(xp, xp.zeros_like(kappa), xp.full_like(kappa, math.pi), kappa)

    def integrands(t: Array) -> list[Array]:
        density = xp.exp(-kappa * versine(xp, width * t))
        return [density, t * t * density]

    mass, square = integrals(xp, 32, integrands, width != 0, 2)
    return width * width * (square / mass)
