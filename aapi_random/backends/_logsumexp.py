"""Breaks a logsumexp request into passes over the inputs, which each backend's driver runs.

The value takes one pass. Gradients take one for each sum's normaliser, and one for each input.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from .._arrays.inputs import is_number, shape_of
from .._arrays.shapes import spread_axes
from ..plugin import LogsumexpRequest, Operand
from ._layout import Steps, broadcast_strides, collapse

# The most sums whose normalisers are held at once.
_SLAB = 2**18

Slab = tuple[slice, ...]


class Placed(NamedTuple):
    """An operand, with its strides in bytes along a pass's two groups of axes."""

    operand: Operand
    kept: Steps
    summed: Steps


class Pass(NamedTuple):
    """One sweep over the inputs "a" and perhaps "b".

    Attributes:
        kind: "value" writes "out" and perhaps the sign to "second". "normaliser" reads the
            cotangent from "factor", and writes the peak to "out" and the factor to "second".
            "gradient_a" and "gradient_b" read those from "peak" and "factor", and write "out".
            "softmax" is "normaliser" and "gradient_a" in one.
        adds: If not, a gradient has an element for each term, and the two groups of axes are those
            of the logsumexp. If so, it is summed, and added to "carry" where there is one.
        kept, summed: The lengths of the two groups of axes, with the closest in memory last.
        sums_along_memory: Whether the closest axis of all is a summed one.
    """

    kind: str
    adds: bool
    kept: Steps
    summed: Steps
    sums_along_memory: bool
    operands: Mapping[str, Placed]


def passes(request: LogsumexpRequest, scratch: Callable[[Steps, str], Operand]) -> Iterator[Pass]:
    """The passes, to be run in order. ``scratch(shape, dtype)`` allocates on the device."""
    inputs = request.inputs
    order = _memory_order(request.shape, inputs.values())
    if request.cotangent is None:
        names = {"value": "out", "sign": "second"}
        outputs = {names[name]: _with_axes(request, x) for name, x in request.outputs.items()}
        yield _arrange("value", request.shape, order, request.axes, {**inputs, **outputs})
        return
    cotangent = _with_axes(request, request.cotangent)
    slabs = list(_slabs(request.shape, [axis for axis in order if axis not in request.axes]))
    running: dict[str, Operand] = {}
    for slab in slabs:
        shape = tuple(part.stop - part.start for part in slab)
        own = {name: _cut(operand, slab) for name, operand in inputs.items()}
        sums = tuple(1 if axis in request.axes else n for axis, n in enumerate(shape))
        peak, factor = scratch(sums, request.precision), scratch(sums, request.precision)
        written = {"factor": _cut(cotangent, slab), "out": peak, "second": factor}
        yield _arrange("normaliser", shape, order, request.axes, own | written)
        for name, out in request.outputs.items():
            operands = {**own, "peak": peak, "factor": factor, "out": _cut(out, slab)}
            spread = spread_axes(out.data.shape, request.shape)
            is_first = all(slab[axis].start == 0 for axis in spread)
            is_last = all(slab[axis].stop == request.shape[axis] for axis in spread)
            if not (is_first and is_last) and name not in running:
                is_half = out.dtype != request.precision
                running[name] = scratch(out.data.shape, request.precision) if is_half else out
            if not is_first:
                operands["carry"] = _cut(running[name], slab)
            if not is_last:
                operands["out"] = _cut(running[name], slab)
            axes = spread or request.axes
            yield _arrange(f"gradient_{name}", shape, order, axes, operands, adds=bool(spread))


def single_pass(request: LogsumexpRequest) -> Pass | None:
    """The one pass that gives an unweighted gradient, for a driver that can hold whole sums."""
    if request.cotangent is None or "b" in request.inputs:
        return None
    cotangent = _with_axes(request, request.cotangent)
    operands = {**request.inputs, "factor": cotangent, "out": request.outputs["a"]}
    order = _memory_order(request.shape, request.inputs.values())
    return _arrange("softmax", request.shape, order, request.axes, operands, adds=False)


def _memory_order(shape: Steps, inputs: Collection[Operand]) -> list[int]:
    """The axes that are longer than 1, by falling stride in the largest input."""
    by_size = sorted(inputs, key=lambda operand: -math.prod(shape_of(operand.data)))
    strides = broadcast_strides(by_size[0].data, shape)
    long = [axis for axis, length in enumerate(shape) if length > 1]
    return sorted(long, key=lambda axis: -(abs(strides[axis]) or math.inf))


def _arrange(
    kind: str,
    shape: Steps,
    order: list[int],
    axes: Collection[int],
    operands: Mapping[str, Operand],
    adds: bool = True,
) -> Pass:
    strides = [broadcast_strides(operand.data, shape) for operand in operands.values()]

    def group(chosen: list[int]) -> tuple[Steps, list[Steps]]:
        picked = [tuple([steps[axis] for axis in chosen]) for steps in (shape, *strides)]
        return collapse(picked[0], picked[1:])

    kept, kept_strides = group([axis for axis in order if axis not in axes])
    summed, summed_strides = group([axis for axis in order if axis in axes])
    placed = map(Placed, operands.values(), kept_strides, summed_strides)
    along = bool(order) and order[-1] in axes
    return Pass(kind, adds, kept, summed, along, dict(zip(operands, placed, strict=True)))


def _with_axes(request: LogsumexpRequest, operand: Operand) -> Operand:
    """An operand that broadcasts to the result, viewed with the summed axes in place."""
    if request.keepdims or not shape_of(operand.data):
        return operand
    kept = [axis for axis in range(len(request.shape)) if axis not in request.axes]
    axes = range(kept[-operand.data.ndim], len(request.shape))
    return operand._replace(
        data=operand.data[tuple(slice(None) if x in kept else None for x in axes)]
    )


def _slabs(shape: Steps, kept: list[int]) -> Iterator[Slab]:
    """Boxes that cover the shape, each with at most _SLAB whole sums."""
    steps, room = list(shape), _SLAB
    for axis in reversed(kept):
        steps[axis] = min(shape[axis], room)
        room //= steps[axis]
    cuts = (
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=True)
    )
    return itertools.product(*cuts)


def _cut(operand: Operand, slab: Slab) -> Operand:
    if is_number(operand.data) or not operand.data.ndim:
        return operand
    parts = zip(operand.data.shape, slab[-operand.data.ndim :], strict=True)
    index = tuple(slice(None) if length == 1 else part for length, part in parts)
    return operand._replace(data=operand.data[index])
