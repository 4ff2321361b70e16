"""How a draw moves with its parameters, at a fixed probability.

Figurnov, Mohamed and Mnih, "Implicit reparameterization gradients" (2018).
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from .._arrays import Array, Namespace
from .._engine.operation import Draw, Function, Inputs
from .control import patched
from .formula import Formula, Partials

# ``velocities(xp, inputs)``, of the parameters and the draw "x", as ``Law.velocities`` gives them.
Velocities: TypeAlias = Callable[[Namespace, Inputs], Partials]


def velocity_operations(draw: Draw, velocities: Velocities) -> Mapping[str, Function]:
    """For each real parameter that the draw is not affine in."""

    def velocity(name: str, xp: Namespace, inputs: Inputs) -> Array:
        return patched(xp, velocities(xp, inputs)[name](), xp.isinf(inputs["x"]), 0.0)

    points = dict.fromkeys(["x", *draw.inputs])
    return {
        name: Formula(
            f"d {draw.label} / d {name}", points, partial(velocity, name), is_internal=True
        ).operation
        for name, rule in draw.inputs.items()
        if name not in draw.slopes and not (rule and rule.whole)
    }
