"""Integrals of the von Mises density over arcs of [0, pi], where t is the angle from the mode."""

import math

from .._arrays import Array, Namespace
from .._formulas.control import constant
from .._formulas.formula import Special
from ._quadrature import unit_rule


def versine(xp: Namespace, angle: Array) -> Array:
    """``1 - cos(angle)``."""
    return 2 * xp.sin(angle / 2) ** 2


def _rule(xp: Namespace, start: Array, width: Array, kappa: Array) -> tuple[Array, ...]:
    """The width that matters, and in a new last axis the angles and their weighted densities.

    kernels/special/vonmises_arc.h explains the width.
    """
    nodes, weights = (constant(xp, x) for x in unit_rule(32))
    sine, fall = xp.sin(start), 40 / xp.abs(kappa)
    discriminant = sine * sine + fall * (2 * xp.cos(start) - fall)
    reach = 2 * fall / (sine + xp.sqrt(discriminant))
    width = xp.where((discriminant > 0) & (reach < width), reach, width)
    start, step = start[..., None], width[..., None] * nodes
    drop = 2 * xp.sin(start + step / 2) * xp.sin(step / 2)
    return width, start + step, weights * xp.exp(-kappa[..., None] * drop)


def _arc(
    xp: Namespace, start: Array, width: Array, kappa: Array, level: Array, slope: Array
) -> Array:
    width, angles, terms = _rule(xp, start, width, kappa)
    factors = level[..., None] - slope[..., None] * versine(xp, angles)
    return width * xp.sum(factors * terms, axis=-1)


# The integral of (level - slope (1 - cos t)) exp(kappa (cos t - cos start)).
ARC = Special(
    "vonmises_arc",
    ["start", "width", "kappa", "level", "slope"],
    _arc,
    kernel="special/vonmises_arc",
)


def mean_square_angle(xp: Namespace, kappa: Array) -> Array:
    _, angles, terms = _rule(xp, constant(xp, 0.0), constant(xp, math.pi), kappa)
    return xp.sum(angles * angles * terms, axis=-1) / xp.sum(terms, axis=-1)
