"""The base of every distribution's formulas, and terms that several of them share."""

import math

from ..._arrays import Array, Namespace
from .density_operations import density_operations
from .law import Curvatures, Law, Scores, SteepScores
from .law_formulas import law_formulas

__all__ = ["Curvatures", "Scores", "SteepScores"]

DENSITIES: dict[str, type["Density"]] = {}


class Density(Law):
    """A law, with the operations that follow from it. A base of several has no ``name``."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name") and hasattr(cls, "intervals"):
            cls.operations, cls.formulas = density_operations(cls), {}
            if not cls.cores:
                cls.formulas = law_formulas(cls)
                for method, formula in cls.formulas.items():
                    cls.operations.setdefault(method, formula.operation)
                    assert formula.operation.derivative
                    cls.operations.setdefault(f"{method}_vjp", formula.operation.derivative)
            DENSITIES[cls.header or cls.name] = cls


def is_count(xp: Namespace, x: Array) -> Array:
    """Where x is one of 0, 1, 2, ..."""
    return (x >= 0) & (x < math.inf) & (xp.floor(x) == x)


def log_curvature(xp: Namespace, power: Array, u: Array) -> Array:
    """The second derivative of ``power * log(u)`` in u, which is 0 for a power of 0 at any u."""
    least = math.sqrt(xp.finfo(u.dtype).smallest_normal)
    u = xp.where((power == 0) & (u < least), least, u)
    return -power / u / u


def power_derivative_at_zero(xp: Namespace, at_edge: Array, power: Array, factor: Array) -> Array:
    """The derivative of ``factor * u**power`` at u = 0, for a positive power. 0 off the edge."""
    derivative = xp.where(power < 1, math.inf, xp.where(power == 1, factor, 0.0))
    return xp.where(at_edge, derivative, 0.0)
