"""Integrals of smooth functions over [0, 1], by Gauss and Legendre's rule."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .._arrays import Array, Namespace
from .._formulas.control import constant, iterate


@cache
def unit_rule(count: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (1 + nodes) / 2, weights / 2


def integral(
    xp: Namespace, count: int, integrand: Callable[[Array], Array], needed: Array
) -> Array:
    """With ``count`` nodes, in a loop that is compiled once. It is 0 where it is not ``needed``."""
    numbers, nodes, weights = (constant(xp, x) for x in (np.arange(count), *unit_rule(count)))

    def add(k: Array, total: Array) -> tuple[Array, Array]:
        node, weight = (xp.sum(xp.where(numbers == k, x, 0.0)) for x in (nodes, weights))
        return needed, total + weight * integrand(node)

    return iterate(xp, count, add, needed, 0.0)[0]


def bregman_divergence(
    xp: Namespace, curvature: Callable[[Array], Array], step: Array, is_near: Array, far: Array
) -> Array:
    """``g(step) - g(0) - step g'(0)``, which is ``far``, and cancels for a step that ``is_near``.

    There it comes from ``curvature``, g'', which must have no pole within two steps of 0.
    """
    near = step * step * integral(xp, 10, lambda t: (1 - t) * curvature(step * t), is_near)
    return xp.where(is_near, near, far)
