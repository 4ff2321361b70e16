"""The draws of a law that has no sampler, as a formula of another sampler's draws."""

import math
from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import ClassVar

from ..._arrays import Array, Namespace
from ..._engine.operation import Draw, Inputs
from ..._formulas import Formula, Partials, patched
from ..._random.sampler import staged_draw
from .._base.distribution import draw_by_label
from .._base.traced_law import TracedLaw
from .._base.univariate import Continuous
from .sampling import Key, Options, Size


class MappedDraws(Continuous):
    """A law whose draw is ``_from_draw_formula(xp, z, *rest)``, for a draw z of ``_standard``.

    That sampler takes the law's first parameters, if any, and then the numbers in ``_fixed``. The
    formula takes the rest of the parameters.
    """

    _standard: ClassVar[Draw]
    _fixed: ClassVar[Mapping[str, float]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_standard" not in vars(cls):
            return
        # A parameter needs another name where the sampler has a fixed input of its own name.
        names = {name: f"the {name}" if name in cls._fixed else name for name in cls.domains}
        rest = {names[n]: rule for n, rule in cls.domains.items()}
        rest = {name: rule for name, rule in rest.items() if name not in cls._standard.inputs}

        def value(xp: Namespace, inputs: Inputs) -> Array:
            *parameters, z = inputs.values()
            is_valid = reduce(and_, (rule.holds(inputs[name]) for name, rule in rest.items()))
            x = cls._from_draw_formula(xp, z, *parameters)  # type: ignore[attr-defined]
            return patched(xp, x, ~is_valid, math.nan)

        def velocities(xp: Namespace, inputs: Inputs) -> Partials:
            law = TracedLaw(cls, xp, {"x": inputs["x"], **{n: inputs[names[n]] for n in names}})
            return {names[name]: velocity for name, velocity in law.velocities().items()}

        inputs = dict.fromkeys([*rest, "z"])
        mapping = Formula(
            f"{cls._name} of z", inputs, value, holds_in_float32=True, is_internal=True
        )
        stages = cls._standard, mapping.operation
        cls._sampler = staged_draw(cls._name, {**cls._standard.inputs, **rest}, stages, velocities)

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        law, given = self._law, self._parameters
        first = len(law._standard.inputs) - len(law._fixed)
        inputs = *given[:first], *law._fixed.values(), *given[first:]
        return draw_by_label(law._sampler.label, rng, size, *inputs, **options)
