"""Array parameters, made from the points of a sampler's case."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._cases.samplers import SAMPLERS, Point, SamplerCase
from .._probe import Code, Probe

BROADCASTING = [case for case in SAMPLERS if case.parameters and case.broadcasts]


def _in_float32(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_in_float32, value))
    return value if isinstance(value, int) else float(np.float32(value))


def mixable(probe: Probe, case: SamplerCase) -> Sequence[Point]:
    """Points that can share an array on any device, and whose draws fit the dtype."""
    is_roomy = case.is_float or probe.dtype in ("int64", "int32")
    return [_in_float32(point) for point in case.points[: 3 if is_roomy else 1]]


def gathered(
    probe: Probe, points: Sequence[Point], index: str, layout: str = "contiguous"
) -> list[Code]:
    """An array for each parameter, whose elements come from the points that ``index`` picks."""
    arrays = []
    for column in zip(*points, strict=True):
        is_whole = np.array(column).dtype.kind == "i"
        real = "float32" if probe.dtype == "float32" else probe.target.widest_float
        dtype = probe.target.widest_integer if is_whole else real
        arrays.append(probe.laid_out(Code(f"np.array({list(column)})[{index}]"), dtype, layout))
    return arrays


def needs_room(probe: Probe, case: SamplerCase, point: Point) -> None:
    """Skip a wide point on a device without 64-bit types."""
    if point in case.wide_points:
        probe.needs("float64", *(() if case.is_float else ("int64",)))
