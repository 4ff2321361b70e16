"""Splits a density request into passes over its elements, for the kernels of any device.

A pass sees the broadcast axes as two groups, kept and summed. Gradients that are summed over the
same axes share a pass, and those that are not summed ride along with the first.
"""

import math
from collections.abc import Callable, Iterator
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
    is_summed: bool = False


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


def passes(
    request: DensityRequest, strides_of: Callable[[Operand, Steps], Steps]
) -> Iterator[Pass]:
    """The passes that fill all the outputs. ``strides_of`` gives an operand's broadcast strides."""
    whole_rows = request.simplex_tolerance is not None
    points = request.shape[:-1] if whole_rows else request.shape

    def strides(operand: Operand, per_point: bool = False) -> Steps:
        if per_point or not whole_rows:
            return (*strides_of(operand, points), 0)
        return strides_of(operand, request.shape)

    def constant_axes(*all_strides: Steps) -> Steps:
        long = (axis for axis, length in enumerate(points) if length > 1)
        return tuple([axis for axis in long if not any(steps[axis] for steps in all_strides)])

    cotangent = request.cotangent or Operand(1.0, "float64")
    inputs = [(request.x, strides(request.x)), (cotangent, strides(cotangent, per_point=True))]
    inputs += [(operand, strides(operand)) for operand in request.parameters.values()]
    slots = {"value": VALUE_SLOT, **{name: i for i, name in enumerate(["x", *request.parameters])}}
    groups: dict[Steps, dict[int, tuple[Operand, Steps]]] = {}
    for name, operand in request.outputs.items():
        steps = strides(operand, per_point=name == "value")
        groups.setdefault(constant_axes(steps), {})[slots[name]] = operand, steps
    riders = groups.pop((), {})
    for axes, sums in (groups or {constant_axes(*(steps for _, steps in inputs[2:])): {}}).items():
        outputs, riders = {**sums, **riders}, {}
        members = [*inputs, *outputs.values()]
        kept_axes = tuple([axis for axis in range(len(points)) if axis not in axes])
        kept, kept_strides = _group(points, kept_axes, members)
        summed, summed_strides = _group(points, axes, members)
        walks = [
            Walk(operand, along_kept, along_summed, steps[-1])
            for (operand, steps), along_kept, along_summed in zip(
                members, kept_strides, summed_strides, strict=True
            )
        ]
        written = {
            slot: walk._replace(is_summed=True) if slot in sums else walk
            for slot, walk in zip(outputs, walks[len(inputs) :], strict=True)
        }
        shares = math.prod(request.shape[len(points) :])
        yield Pass(kept, summed, shares, walks[: len(inputs)], written)


def _group(
    shape: Steps, axes: Steps, members: list[tuple[Operand, Steps]]
) -> tuple[Steps, list[Steps]]:
    return collapse(
        tuple([shape[axis] for axis in axes]),
        [tuple([steps[axis] for axis in axes]) for _, steps in members],
    )
