"""Splits a density request into passes over its elements, for the kernels of any device.

A pass sees the broadcast axes as two groups, kept and summed. Gradients that are summed over the
same axes share a pass, and those that are not summed ride along with the first.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..plugin import DensityRequest, Operand
from ._layout import Steps, collapse

METHODS = ("logpdf", "pdf", "logpdf_vjp", "pdf_vjp")

# The bits of `wanted` in kernels/density.h are 1 << slot: x, the parameters, and then this.
VALUE_SLOT = 3


class Walk(NamedTuple):
    """An operand, with its strides along the kept axes, the summed axes and a row of shares."""

    operand: Operand
    kept: Steps
    summed: Steps
    share: int
    is_summed: bool


class Pass(NamedTuple):
    """One visit to every element.

    Attributes:
        summed: Where no output is summed, these are the axes along which no parameter changes.
        shares: The length of a row of shares, or 1.
        inputs: x, the cotangent, and the parameters.
        outputs: By slot. One that is summed has the C order of the kept axes and the shares.
    """

    kept: Steps
    summed: Steps
    shares: int
    inputs: list[Walk]
    outputs: dict[int, Walk]


def header_of(request: DensityRequest) -> str:
    """The name of the request's header in kernels/densities."""
    name = request.operation.partition(".")[0]
    return f"{name}_by_rate" if "rate" in request.parameters else name


def is_log(request: DensityRequest) -> bool:
    """Whether the request is about the density's logarithm."""
    return ".log" in request.operation


def wanted_bits(request: DensityRequest, one: Pass) -> int:
    """What a pass needs of the density. The gradient of a pdf also needs its value."""
    bits = sum(1 << slot for slot in one.outputs)
    return bits if is_log(request) else bits | 1 << VALUE_SLOT


def passes(request: DensityRequest, strides_of: Callable[[Operand, Steps], Steps]) -> list[Pass]:
    """The passes that fill all the outputs. ``strides_of`` gives an operand's broadcast strides."""
    whole_rows = request.simplex_tolerance is not None
    points = request.shape[:-1] if whole_rows else request.shape
    cotangent = request.cotangent or Operand(1.0, "float64")
    operands = [request.x, cotangent, *request.parameters.values(), *request.outputs.values()]
    names = ["x", "cotangent", *request.parameters, *request.outputs]
    strides = [
        strides_of(operand, request.shape)
        if whole_rows and name not in ("cotangent", "value")
        else (*strides_of(operand, points), 0)
        for name, operand in zip(names, operands, strict=True)
    ]
    slots = {"value": VALUE_SLOT, **{name: i for i, name in enumerate(["x", *request.parameters])}}
    shares = request.shape[-1] if whole_rows else 1
    input_count = 2 + len(request.parameters)
    found = []
    for kept, summed, layouts in _plan(points, tuple(strides), input_count):
        walks = {i: Walk(operands[i], *layout) for i, layout in layouts.items()}
        inputs = [walks.pop(i) for i in range(input_count)]
        outputs = {slots[names[i]]: walk for i, walk in walks.items()}
        found.append(Pass(kept, summed, shares, inputs, outputs))
    return found


# A fit calls with the same layout over and over.
@lru_cache(maxsize=64)
def _plan(
    points: Steps, strides: tuple[Steps, ...], input_count: int
) -> list[tuple[Steps, Steps, dict[int, tuple[Steps, Steps, int, bool]]]]:
    """Each pass's two shapes, and the rest of a Walk for each of its operands, by number."""

    def constant_axes(*among: Steps) -> Steps:
        long = (axis for axis, length in enumerate(points) if length > 1)
        return tuple(axis for axis in long if not any(steps[axis] for steps in among))

    def group(axes: Sequence[int], members: list[int]) -> tuple[Steps, list[Steps]]:
        own = [tuple(strides[i][axis] for axis in axes) for i in members]
        return collapse(tuple(points[axis] for axis in axes), own)

    sums: dict[Steps, list[int]] = {}
    for i in range(input_count, len(strides)):
        sums.setdefault(constant_axes(strides[i]), []).append(i)
    riders, planned = sums.pop((), []), []
    for axes, outputs in (sums or {constant_axes(*strides[2:input_count]): []}).items():
        members, riders = [*range(input_count), *outputs, *riders], []
        kept, along_kept = group([axis for axis in range(len(points)) if axis not in axes], members)
        summed, along_summed = group(axes, members)
        layouts = {
            i: (along_kept[at], along_summed[at], strides[i][-1], i in outputs)
            for at, i in enumerate(members)
        }
        planned.append((kept, summed, layouts))
    return planned
