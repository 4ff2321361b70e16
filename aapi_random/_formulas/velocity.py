"""Gradients as one map: a draw's, at a fixed probability, and those from stored slopes.

Figurnov, Mohamed and Mnih, "Implicit reparameterization gradients" (2018).
"""

from collections.abc import Callable
from typing import TypeAlias

from .._arrays import Array, Namespace
from .._engine.operation import Draw, Inputs, Result
from .._engine.rules import FINITE
from .control import patched, tracing_in
from .formula import Partials
from .graph import Node, as_real
from .lowering import TracedFunction, absorbing, leaf
from .tracer import Tracer

# ``velocities(xp, inputs)`` gives the derivatives of the draw "x" in the parameters. In a row that
# sums to 1, entry j moves with entry i of a parameter at velocity i times ``(i == j) - x[j]``.
Velocities: TypeAlias = Callable[[Namespace, Inputs], Partials]


def gradient_from_slopes(count: int) -> TracedFunction:
    """The map from so many inputs, their stored slopes and a cotangent to the inputs' gradients.

    Its rules let a caller confirm that no slope has overflowed.
    """
    inputs, slopes = ([f"{word} {i}" for i in range(count)] for word in ("input", "slope"))
    return TracedFunction(
        f"gradient from {count} slopes",
        {**dict.fromkeys(inputs), **dict.fromkeys(slopes, FINITE), "cotangent": None},
        graph=lambda xp, i: absorbing(xp, leaf(slopes[i], ()), leaf("cotangent", ())),
        outputs=[Result(name, name) for name in inputs],
        cotangent="cotangent",
        holds_in_float32=True,
        is_internal=True,
    )


def _slope(xp: Tracer, draw: Draw, at: Inputs, name: str) -> Array:
    x, z = at["x"], at["the standard draw"]
    if name not in draw.slopes:
        assert draw.velocities is not None
        found = draw.velocities(xp, {own: at[own] for own in ("x", *draw.inputs)})[name]()
    elif draw.slopes[name].is_relative:
        found = x * draw.slopes[name].at(xp.log(z))
    else:
        return draw.slopes[name].at(z)
    return patched(xp, found, xp.isinf(x), 0.0)


def gradient_of_draw(draw: Draw) -> TracedFunction | None:
    """The operation that ``Draw.derivative`` describes, if any parameter has a gradient."""
    reals = [name for name, rule in draw.inputs.items() if not (rule and rule.whole)]
    moving = reals if draw.velocities else list(draw.slopes)
    names = ["x", "the standard draw", *draw.inputs, "cotangent"]
    cores = ["x", *draw.cores, "cotangent"] * draw.whole_rows

    def graph(xp: Tracer, number: int) -> Node:
        at = {name: leaf(name, cores) for name in names}
        with tracing_in(xp):
            slope, weight = as_real(_slope(xp, draw, at, moving[number])), at["cotangent"]
            return absorbing(xp, slope, weight - xp.row_sum(weight * at["x"]) if cores else weight)

    if not moving:
        return None
    return TracedFunction(
        f"{draw.name}_vjp",
        dict.fromkeys(names),
        graph=graph,
        label=f"gradient of {draw.label}",
        cores=cores,
        outputs=[Result(name, name) for name in moving],
        cotangent="cotangent",
        is_row_valued=draw.whole_rows,
        holds_in_float32=not draw.has_gradient_from_draw,
        is_internal=True,
    )
