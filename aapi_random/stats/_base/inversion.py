"""Draws from a law that has no sampler of its own: its quantile function at uniform draws."""

from collections.abc import Sequence
from typing import Any

from ..._arrays import Array, Namespace, dtypes
from ..._engine.operation import OPERATIONS, Draw, Inputs, Task
from ..._engine.runner import run
from ..._formulas.formula import Formula
from ..._libraries import Placement
from ..._random.sampler import DifferentiableDraw


class _CountDraw(Draw):
    def fitted(self, xp: Namespace, whole: Array, dtype: str) -> Array:
        """A count that does not fit the dtype saturates."""
        least, most = dtypes.limits(dtype)
        return xp.clip(whole, int(max(least, -(2**63))), int(min(most, 2**63 - 1)))


def quantile_of_uniform(law: Any) -> Formula:
    """The quantile at the middle of the cell of (0, 1) that a uniform on [0, 1) has fallen in."""

    def quantile(xp: Namespace, inputs: Inputs) -> Array:
        u, cells, *parameters = inputs.values()
        return law._formula("ppf")((xp.floor(u * cells) + 0.5) / cells, *parameters)

    inputs = dict.fromkeys(["the uniform", "the cells", *law.domains])
    return Formula(f"{law._label}.inversion", inputs, quantile, is_internal=True)


def sampler_by_inversion(law: Any) -> Draw:
    def compute(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
        xp, (real, integer) = placement.xp, placement.widest()
        precision = real if law._is_discrete else dtypes.precision_of(task.dtype)
        uniform = task._replace(operation=OPERATIONS["random"], dtype=precision)
        (u,) = run(uniform, placement, {"key": inputs["key"]})
        given = {"the uniform": u, "the cells": 1 / dtypes.EPSILON[precision]}
        given |= {name: inputs[name] for name in law.domains}
        (x,) = run(law._formula("inversion").operation.task(precision, given), placement, given)
        if law._is_discrete:
            edge = dtypes.limits(integer)[1] * (1 - dtypes.EPSILON[precision])
            whole = placement.convert(xp.where(xp.isnan(x), -1.0, xp.clip(x, -edge, edge)), integer)
            x = whole if task.dtype == integer else draw.fitted(xp, whole, task.dtype)
        return [placement.convert(x, task.dtype)]

    draw: Draw = (_CountDraw if law._is_discrete else DifferentiableDraw)(
        f"{law._name}.sample",
        law.domains,
        compute,
        label=f"{law._label}.sample",
        values="count" if law._is_discrete else "float",
        is_composed=law._is_discrete,
        is_internal=True,
        velocities=None if law._is_discrete else lambda *at: law._bound(*at).velocities(),
    )
    return draw
