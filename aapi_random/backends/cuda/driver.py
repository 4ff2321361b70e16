"""The CUDA driver, through cuda-bindings."""

from functools import cache
from typing import Any

from ..._engine import _native
from ..._libraries import import_library

# The native launcher calls the driver's functions in the form that they have in CUDA 12.0.
_VERSION = 12000
_LEGACY_STREAM_FLAG = 1


def _api() -> Any:
    return import_library("cuda.bindings.driver")


def _call(function: str, *arguments: Any) -> Any:
    status, *results = getattr(_api(), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} failed with {status.name}")
    return results[0] if results else None


@cache
def _start() -> None:
    try:
        _call("cuInit", 0)
    except RuntimeError as error:
        raise RuntimeError(f"CUDA needs an NVIDIA GPU and a driver for it: {error}") from error
    if (version := _call("cuDriverGetVersion")) < _VERSION:
        raise RuntimeError(f"the NVIDIA driver is for CUDA {version // 1000}, and 12 is needed")
    _native.bind_cuda_driver(
        lambda name: int(_call("cuGetProcAddress", name.encode(), _VERSION, _LEGACY_STREAM_FLAG))
    )


def _device(index: int) -> Any:
    _start()
    return _call("cuDeviceGet", index)


def names() -> list[str]:
    """Of all GPUs. Raises if there is no driver or no GPU."""
    _start()
    devices = map(_device, range(_call("cuDeviceGetCount")))
    return [_call("cuDeviceGetName", 256, own).partition(b"\0")[0].decode() for own in devices]


@cache
def capability(index: int) -> int:
    """A GPU's compute capability, such as 90."""
    attributes, device = _api().CUdevice_attribute, _device(index)
    major = _call(
        "cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device
    )
    minor = _call(
        "cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device
    )
    return int(10 * major + minor)


@cache
def primary_context(index: int) -> int:
    """The context that CuPy, torch and XLA share on a GPU."""
    return int(_call("cuDevicePrimaryCtxRetain", _device(index)))


def load(image: bytes, entry: str) -> int:
    """A kernel that belongs to no context: each launch finds one by its stream."""
    _start()
    # Loading is no part of a graph that this or another thread may be capturing.
    relaxed = _api().CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    before = _call("cuThreadExchangeStreamCaptureMode", relaxed)
    try:
        library = _call("cuLibraryLoadData", image, [], [], 0, [], [], 0)
        return int(_call("cuLibraryGetKernel", library, entry.encode()))
    finally:
        _call("cuThreadExchangeStreamCaptureMode", before)
