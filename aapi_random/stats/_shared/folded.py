"""What the laws of the size of a symmetric variable share."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from ..._arrays import Array, Namespace
from ..._engine.rules import POSITIVE, Interval
from ..._formulas import Partials
from .._base.univariate import PositiveContinuous
from .mapped_draws import MappedDraws


class Folded(MappedDraws, PositiveContinuous):
    """The law of ``scale * |z|``. Its ``_elasticity_formula`` is x times a tail's hazard."""

    domains: ClassVar[Mapping[str, Interval]] = {"scale": POSITIVE}
    _elasticity_formula: ClassVar[Callable[..., Array]]

    def __init__(self, scale: Array = 1.0, *, validate: bool = True) -> None:
        super().__init__(scale, validate=validate)

    @staticmethod
    def _from_draw_formula(xp: Namespace, z: Array, scale: Array) -> Array:
        return scale * xp.abs(z)

    @classmethod
    def _log_tail_gradient_formula(
        cls, xp: Namespace, x: Array, scale: Array, upper: bool
    ) -> Partials:
        slope = cls._elasticity_formula(xp, x, scale, upper) / scale
        return {"scale": lambda: slope if upper else -slope}

    @staticmethod
    def _velocity_formula(xp: Namespace, x: Array, scale: Array) -> Partials:
        return {"scale": lambda: x / scale}

    @staticmethod
    def mode_formula(xp: Namespace, scale: Array) -> Array:
        return 0.0
