"""Loads and launches kernels through CuPy, on the current stream of the arrays' device."""

from typing import Any

import numpy as np

from ..._arrays.devices import cuda_device_count, import_library
from ...plugin import Operand
from .._device.runtime import Runtime
from .._device.source import ENTRY, Dialect
from .._layout import Steps
from . import compiler

cupy = import_library("cupy")

_BLOCK = 256
_ZERO = np.int64(0)


class CudaRuntime(Runtime):
    dialect = Dialect(
        entry=f'extern "C" __global__ void __launch_bounds__({_BLOCK})',
        memory="",
        thread=f"ar::i64(blockIdx.x) * {_BLOCK} + threadIdx.x",
    )

    def empty(self, beside: Operand, shape: Steps, dtype: str) -> Operand:
        with cupy.cuda.Device(beside.data.device.id):
            return Operand(cupy.empty(shape, "uint16" if dtype == "bfloat16" else dtype), dtype)

    def has_float64(self, beside: Operand) -> bool:
        return True

    def _context(self, array: Any) -> int:
        return int(array.device.id)

    def _build(self, text: str, array: Any) -> Any:
        with cupy.cuda.Device(array.device.id) as device:
            module = cupy.cuda.Module()
            module.load(compiler.image(text, int(device.compute_capability)))
            return module.get_function(ENTRY)

    def _pointer(self, array: Any) -> tuple[Any, Any]:
        return np.uint64(array.data.ptr), _ZERO

    def _scalar(self, value: Any, dtype: str) -> Any:
        return np.int64(value) if dtype == "int64" else value

    def _submit(self, kernel: Any, threads: int, values: list[Any], arrays: list[Any]) -> None:
        # A grid holds 2**39 threads, which is more than a GPU has bytes.
        with cupy.cuda.Device(arrays[0].device.id):
            kernel((-(-threads // _BLOCK),), (_BLOCK,), (_ZERO, np.int64(threads), *values))


def describe() -> str:
    """The compiler and the GPUs. Raises if either is missing."""
    properties = map(cupy.cuda.runtime.getDeviceProperties, range(cuda_device_count()))
    return f"{', '.join(found['name'].decode() for found in properties)}, with {compiler.version()}"


runtime = CudaRuntime()
