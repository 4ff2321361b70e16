"""The base of every distribution's formulas, and terms that several of them share."""

from .density_operations import check_operation, density_operations, parameter_rules
from .hooks import is_count, log_curvature, power_derivative_at_zero
from .law import Curvatures, Law, Scores, SteepScores
from .registry import LAWS

__all__ = [
    "Curvatures",
    "Scores",
    "SteepScores",
    "is_count",
    "log_curvature",
    "power_derivative_at_zero",
]

DENSITIES = LAWS


class Density(Law):
    """A law, with the operations that follow from it. A base of several has no ``name``."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name") and hasattr(cls, "intervals"):
            cls.operations = {"check": check_operation(cls), **density_operations(cls)}
            cls.formulas = {}
            cls._label, cls._name = cls.header or cls.name, cls.name
            cls.domains, cls._cores = parameter_rules(cls), cls.cores
            cls._derives, cls._relations = False, cls.relations
            cls._operation, cls._formula = cls.operations.__getitem__, cls.formulas.__getitem__
            DENSITIES[cls._label] = cls
        elif hasattr(cls, "intervals"):
            cls.domains, cls._cores = cls.intervals, cls.cores

    @classmethod
    def _kind(cls):
        return cls

    @classmethod
    def _has_own_formulas(cls):
        return False
