"""Launches the densities kernels."""

import math
from collections.abc import Mapping
from typing import Any

from ..._threads import get_num_threads
from ...plugin import DensityRequest, Kernel
from .._density_passes import (
    METHODS,
    VALUE_SLOT,
    Pass,
    Walk,
    header_of,
    is_log,
    passes,
    wanted_bits,
)
from .._layout import broadcast_strides
from .operands import DTYPE_CODES, Prepared, data_of
from .targets import native

# The groups of axes, as density_job.h numbers them.
_KEPT, _SUMMED, _SHARES = range(3)
# Fewer elements than this waste most of a tile.
_SHORT = 64
_LONGEST_SHORT_ROW = 32


def _lane_axes(one: Pass) -> int:
    """The group that SIMD lanes run along: the densest in memory, unless that is short."""
    if one.shares > _LONGEST_SHORT_ROW:
        return _SHARES
    kept, summed = math.prod(one.kept), math.prod(one.summed)
    if min(kept, summed) < _SHORT:
        return _KEPT if kept > summed else _SUMMED
    walks = [*one.inputs, *one.outputs.values()]
    along_kept = sum(abs(walk.kept[-1]) for walk in walks)
    return _KEPT if along_kept < sum(abs(walk.summed[-1]) for walk in walks) else _SUMMED


def _layout(walk: Walk) -> tuple[Any, ...]:
    return DTYPE_CODES[walk.operand.dtype], walk.kept, walk.summed, walk.share, walk.is_summed


class DensityKernel:
    def __call__(self, request: DensityRequest) -> None:
        inputs = {"x": request.x, **request.parameters}
        if request.cotangent:
            inputs["cotangent"] = request.cotangent
        self._prepare(request)(data_of(inputs), data_of(request.outputs))

    def _prepare(self, request: DensityRequest) -> Prepared:
        """Runs this request, or another whose arrays are laid out alike."""
        run = native().densities[header_of(request), request.precision]
        names = ["x", "cotangent", *request.parameters]
        by_slot = dict(enumerate(["x", *request.parameters])) | {VALUE_SLOT: "value"}
        rest = is_log(request), request.simplex_tolerance or 0.0
        planned = [
            (
                (one.kept, one.summed, (one.shares,)),
                _lane_axes(one),
                list(zip(names, map(_layout, one.inputs), strict=True)),
                [(slot, by_slot[slot], _layout(walk)) for slot, walk in one.outputs.items()],
                wanted_bits(request, one),
            )
            for one in passes(
                request, lambda operand, shape: broadcast_strides(operand.data, shape)
            )
        ]

        def launch(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> bool:
            for shapes, lanes, reads, writes, wanted in planned:
                read = tuple([(inputs.get(name, 1.0), *layout) for name, layout in reads])
                written = {slot: (outputs[name], *layout) for slot, name, layout in writes}
                run(shapes, lanes, read, written, wanted, *rest, get_num_threads())
            return True

        return launch


def kernel(operation: str, dtype: str) -> Kernel | None:
    name, _, method = operation.partition(".")
    return (
        DensityKernel() if method in METHODS and (name, "float64") in native().densities else None
    )
