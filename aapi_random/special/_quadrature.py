"""Integrals of smooth functions over [0, 1], by Gauss and Legendre's rule."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from .._arrays import Array, Namespace
from .._formulas import iterate, look_up


@cache
def unit_rule(count: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (1 + nodes) / 2, weights / 2


def integrals(
    xp: Namespace,
    count: int,
    integrands: Callable[[Array], Sequence[Array]],
    needed: Array,
    size: int,
) -> Sequence[Array]:
    """The integrals of ``size`` functions at ``count`` nodes, and 0 where not ``needed``."""
    nodes, weights = unit_rule(count)

    def add(k: Array, *totals: Array) -> list[Array]:
        weight, values = look_up(xp, weights, k), integrands(look_up(xp, nodes, k))
        return [needed, *(old + weight * new for old, new in zip(totals, values, strict=True))]

    return iterate(xp, count, add, needed, *[0.0] * size)


def integral(
    xp: Namespace, count: int, integrand: Callable[[Array], Array], needed: Array
) -> Array:
    return integrals(xp, count, lambda t: [integrand(t)], needed, 1)[0]


def bregman_divergence(
    xp: Namespace, curvature: Callable[[Array], Array], step: Array, is_near: Array, far: Array
) -> Array:
    """``g(step) - g(0) - step g'(0)``, which is ``far``, and cancels for a step that ``is_near``.

    There it comes from ``curvature``, g'', which must have no pole within two steps of 0.
    """
    near = step * step * integral(xp, 10, lambda t: (1 - t) * curvature(step * t), is_near)
    return xp.where(is_near, near, far)
