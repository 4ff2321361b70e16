"""Launches the densities kernels."""

import math
from typing import Any

from ..._threads import get_num_threads
from ...plugin import DensityRequest, Kernel
from .._density_passes import METHODS, Pass, Walk, header_of, is_log, passes, wanted_bits
from .._layout import broadcast_strides
from .operands import describe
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


def _described(walk: Walk) -> tuple[Any, ...]:
    return describe(walk.operand, walk.kept), walk.summed, walk.share, walk.is_summed


def _launch(request: DensityRequest) -> None:
    run = native().densities[header_of(request), request.precision]
    for one in passes(request, lambda operand, shape: broadcast_strides(operand.data, shape)):
        run(
            (one.kept, one.summed, (one.shares,)),
            _lane_axes(one),
            tuple(map(_described, one.inputs)),
            {slot: _described(walk) for slot, walk in one.outputs.items()},
            wanted_bits(request, one),
            is_log(request),
            request.simplex_tolerance or 0.0,
            get_num_threads(),
        )


def kernel(operation: str, dtype: str) -> Kernel | None:
    name, _, method = operation.partition(".")
    return _launch if method in METHODS and (name, "float64") in native().densities else None
