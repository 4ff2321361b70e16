"""The base of every distribution's formulas, and terms that several of them share."""

import math
from functools import cache

from ..._arrays import Array, Namespace
from .density_operations import check_operation, density_operations, parameter_rules
from .law import Curvatures, Law, Scores, SteepScores
from .law_formulas import divergence, law_formulas
from .registry import LAWS

__all__ = ["Curvatures", "Scores", "SteepScores"]

DENSITIES = LAWS


class Density(Law):
    """A law, with the operations that follow from it. A base of several has no ``name``."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name") and hasattr(cls, "intervals"):
            cls.operations = {"check": check_operation(cls), **density_operations(cls)}
            cls.formulas = {}
            if not cls.cores:
                cls.formulas = law_formulas(cls)
                for method, formula in cls.formulas.items():
                    cls.operations.setdefault(method, formula.operation)
                    assert formula.operation.derivative
                    cls.operations.setdefault(f"{method}_vjp", formula.operation.derivative)
            cls._label, cls._name = cls.header or cls.name, cls.name
            cls.domains, cls._cores = parameter_rules(cls), cls.cores
            cls._operation, cls._formula = cls.operations.__getitem__, cls.formulas.__getitem__
            DENSITIES[cls._label] = cls
        elif hasattr(cls, "intervals"):
            cls.domains, cls._cores = cls.intervals, cls.cores

    @classmethod
    def _kind(cls):
        return cls

    @classmethod
    def _bound(cls, xp, inputs):
        return cls(xp, inputs)

    @classmethod
    def _constant_support(cls):
        return None, None

    @classmethod
    def _has_own_formulas(cls):
        return False

    @classmethod
    @cache
    def _divergence_from(cls, other):
        return divergence(cls, other)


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
