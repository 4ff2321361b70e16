"""Launches the samplers."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..._arrays.inputs import is_number
from ..._arrays.shapes import c_strides
from ...plugin import Kernel, Operand, SampleRequest
from .._layout import collapse
from .runtime import Argument, Runtime, element_strides
from .source import C_TYPES, PACKAGE

# As in steps.h.
_TILE_SIZE = 4
# Up to here the strides fit the 1 KiB of arguments that every SYCL device takes.
_MAX_RANK = 12


@cache
def _samplers() -> frozenset[str]:
    return frozenset(header.stem for header in (PACKAGE / "kernels/samplers").glob("*.h"))


def _as_real(number: Operand, precision: str) -> Any:
    exact = getattr(np, number.dtype)(number.data)
    if precision == "float64":
        return np.float64(exact)
    with np.errstate(all="ignore"):
        return np.float32(exact)


def _as_whole(number: float) -> np.uint64:
    """Two's complement, or what ``from_stored`` in storage.h gives a number that does not fit."""
    fits = -(2**63) <= number < 2**64 and number == int(number)
    return np.uint64(int(number) % 2**64 if fits else 2**63)


def _launch(runtime: Runtime, request: SampleRequest) -> None:
    whole = request.out.data.shape
    operands = [request.out, *request.parameters.values()]
    strides = [element_strides(operand, whole) for operand in operands]
    shape, (position_strides, *strides) = collapse(whole, [request.position_strides, *strides])
    if len(shape) > _MAX_RANK:
        for index in range(whole[0]):
            _launch(runtime, _slice_of(request, index))
        return
    size, dense = math.prod(shape), c_strides(shape)
    consecutive = size == 1 or position_strides == dense
    arguments: dict[str, Argument] = {
        "key": request.key,
        "shape": shape,
        "size": size,
        "row_length": whole[-1] if request.whole_rows else 1,
        "first_position": request.first_position,
        "position_strides": position_strides,
        "out_is_dense": strides[0] == dense,
    }
    sources = []
    for i, (operand, steps) in enumerate(zip(operands, strides, strict=True)):
        if is_number(operand.data):
            arguments[f"real{i}"] = _as_real(operand, request.precision)
            arguments[f"whole{i}"] = _as_whole(operand.data)
            sources.append(f"Number<Real>{{real{i}, whole{i}}}")
        else:
            arguments[f"data{i}"], arguments[f"strides{i}"] = operand, steps
            is_dense = "out_is_dense != 0" if i == 0 else "false"
            sources.append(f"Strided<{C_TYPES[operand.dtype]}>{{data{i}, strides{i}, {is_dense}}}")
    body = f"""
        using Real = {C_TYPES[request.precision]};
        SamplingJob<{len(shape)}, {int(consecutive)}> job = {{
            {{{{u32(key[0]), u32(key[1]), u32(key[2]), u32(key[3])}}}},
            shape, size, row_length, u64(first_position), position_strides}};
        SamplerThread<samplers::{request.operation}<Real>>::run(thread, job, {", ".join(sources)});
    """
    if request.whole_rows:
        threads = size // whole[-1]
    else:
        lead = request.first_position % _TILE_SIZE if consecutive else 0
        threads = -(-(lead + size) // _TILE_SIZE)
    headers = "backends/_device/sampling.h", f"kernels/samplers/{request.operation}.h"
    runtime.launch(headers, body, threads, arguments)


def _slice_of(request: SampleRequest, index: int) -> SampleRequest:
    """The request for one index of the first axis."""

    def sliced(operand: Operand) -> Operand:
        data = operand.data
        if is_number(data) or data.ndim < request.out.data.ndim:
            return operand
        return operand._replace(data=data[index if data.shape[0] > 1 else 0])

    return replace(
        request,
        parameters={name: sliced(operand) for name, operand in request.parameters.items()},
        out=sliced(request.out),
        first_position=request.first_position + index * request.position_strides[0],
        position_strides=request.position_strides[1:],
    )


def kernel(operation: str, dtype: str, runtime: Runtime) -> Kernel | None:
    return partial(_launch, runtime) if operation in _samplers() else None
