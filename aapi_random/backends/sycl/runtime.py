"""Builds and launches kernels through dpctl, on the arrays' queue and in order with dpnp's work."""

import ctypes
from collections.abc import Hashable
from typing import Any

from ..._arrays.devices import import_library, sycl_device
from ...plugin import Operand
from .._device.runtime import Runtime
from .._device.source import ENTRY, Dialect
from .._layout import Steps
from . import spirv

dpnp = import_library("dpnp")
dpctl, programs, utils = map(import_library, ("dpctl", "dpctl.program", "dpctl.utils"))

_GROUP = 256
# SYCL runtimes may assume that a range fits an int.
_MOST_THREADS = 2**30

_SCALARS: dict[str, Any] = {
    "int32": ctypes.c_int32,
    "int64": ctypes.c_int64,
    "uint32": ctypes.c_uint32,
    "uint64": ctypes.c_uint64,
    "float32": ctypes.c_float,
    "float64": ctypes.c_double,
}


def takes_source(device: Any) -> bool:
    """Whether a device's driver compiles source. The others get SPIR-V."""
    return bool(device.backend == dpctl.backend_type.opencl)


def _exact_division(device: Any) -> str:
    """Without this option a GPU may round float32 quotients and roots loosely."""
    family = "cl" if device.backend == dpctl.backend_type.opencl else "ze"
    return f"-{family}-fp32-correctly-rounded-divide-sqrt"


class SyclRuntime(Runtime):
    dialect = Dialect(entry="__kernel void", memory="__global ", thread="get_global_id(0)")

    def empty(self, beside: Operand, shape: Steps, dtype: str) -> Operand:
        stored = "uint16" if dtype == "bfloat16" else dtype
        return Operand(dpnp.empty(shape, dtype=stored, sycl_queue=beside.data.sycl_queue), dtype)

    def has_float64(self, beside: Operand) -> bool:
        return bool(beside.data.sycl_device.has_aspect_fp64)

    def _context(self, array: Any) -> Hashable:
        return array.sycl_context, array.sycl_device

    def _build(self, text: str, array: Any) -> Any:
        queue, device = array.sycl_queue, array.sycl_device
        has_float64 = self.has_float64(Operand(array, ""))
        text = f"#define AR_FLOAT64 {int(has_float64)}\n{text}"
        if takes_source(device):
            options = f"-cl-std=CLC++2021 -w {_exact_division(device)}"
            program = programs.create_program_from_source(queue, text, options)
        else:
            binary = spirv.translate(text, has_float64)
            program = programs.create_program_from_spirv(queue, binary, _exact_division(device))
        return program.get_sycl_kernel(ENTRY)

    def _pointer(self, array: Any) -> tuple[Any, Any]:
        offset = array.__sycl_usm_array_interface__["offset"]
        return array.get_array().usm_data, ctypes.c_int64(offset)

    def _scalar(self, value: Any, dtype: str) -> Any:
        return _SCALARS[dtype](value)

    def _submit(self, kernel: Any, threads: int, values: list[Any], arrays: list[Any]) -> None:
        queue = arrays[0].sycl_queue
        order = utils.SequentialOrderManager[queue]
        group = min(_GROUP, kernel.work_group_size)
        step = _MOST_THREADS // group * group
        for first in range(0, threads, step):
            padded = -(-min(step, threads - first) // group) * group
            arguments = [ctypes.c_int64(first), ctypes.c_int64(threads), *values]
            done = queue.submit_async(kernel, arguments, [padded], [group], order.submitted_events)
            order.add_event_pair(queue._submit_keep_args_alive(arguments, [done]), done)


def describe() -> str:
    """The devices. Raises if there is none."""
    sycl_device("sycl")
    return ", ".join(f"{device.name} ({device.filter_string})" for device in dpctl.get_devices())


runtime = SyclRuntime()
