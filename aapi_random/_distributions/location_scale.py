"""What families with a location and a scale share: their formulas, and moving a standard draw."""

import math
from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType

from .._arrays import Array, dtypes
from .._engine.operation import Draw, Function, Inputs, Slope, Task
from .._engine.rules import FINITE, NOT_NAN, POSITIVE, SCALE
from .._engine.runner import run
from .._generic.density import Density, Scores
from .._generic.formula import Partials
from .._generic.scope import branch
from .._generic.velocity import Velocities, velocity_operations
from .._libraries import Placement

LOCATION_AND_SCALE = {"loc": NOT_NAN, "scale": SCALE}
SCALE_SLOPE = {"scale": Slope(1.0, lambda z: z)}
LOCATION_AND_SCALE_SLOPES = {"loc": Slope(0.0, lambda z: 1), **SCALE_SLOPE}


def _affine(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    loc, scale, z = (placement.convert(x, task.dtype) for x in inputs.values())
    return [placement.xp.asarray(loc + scale * z)]


_AFFINE = Function(
    "affine",
    dict.fromkeys(["loc", "scale", "z"]),
    _affine,
    kernel="special/affine",
    is_internal=True,
)


def with_location_and_scale(standard: Draw, velocities: Velocities | None = None) -> Draw:
    """``loc + scale * z`` for a sampler's draw z. Its inputs are the sampler's, loc and scale."""

    def compute(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
        precision, own = dtypes.precision_of(task.dtype), ("key", *standard.inputs)
        first = task._replace(operation=standard, dtype=precision)
        (z,) = run(first, placement, {name: inputs[name] for name in own})
        moved = {"loc": inputs["loc"], "scale": inputs["scale"], "z": z}
        return [placement.convert(run(Task(_AFFINE, precision), placement, moved)[0], task.dtype)]

    draw = Draw(
        standard.name,
        {**standard.inputs, **LOCATION_AND_SCALE},
        compute,
        label=f"{standard.name} with loc and scale",
        slopes=LOCATION_AND_SCALE_SLOPES,
        is_internal=True,
    )
    if velocities:
        draw.velocity.update(velocity_operations(draw, velocities))
    return draw


class LocationScaleDensity(Density):
    """A law of ``z = (x - loc) / scale`` on the real line, which a subclass states for z."""

    intervals = MappingProxyType({"loc": FINITE, "scale": POSITIVE})

    @cached_property
    def z(self) -> Array:
        (loc, scale), x = self.parameters, self.x
        return branch(
            self.xp,
            self.xp.isinf(x - loc),
            lambda: (x / 2 - loc / 2) / scale * 2,
            lambda: (x - loc) / scale,
        )

    def standard_log_density(self) -> Array:
        raise NotImplementedError

    def standard_score(self) -> Array:
        raise NotImplementedError

    def standard_quantile(self, q: Array, upper: bool) -> Array:
        raise NotImplementedError

    def support(self) -> tuple[Array, Array]:
        return -math.inf, math.inf

    def log_density(self) -> Array:
        return self.standard_log_density() - self.xp.log(self.parameters[1])

    def scores(self) -> Scores:
        score, scale = self.standard_score(), self.parameters[1]
        return {
            "x": lambda: score / scale,
            "loc": lambda: -score / scale,
            "scale": lambda: -(1 + self.z * score) / scale,
        }

    def quantile(self, q: Array, upper: bool) -> Array:
        loc, scale = self.parameters
        return loc + scale * self.standard_quantile(q, upper)

    def velocities(self) -> Partials:
        return {"loc": lambda: 1.0, "scale": lambda: self.z}
