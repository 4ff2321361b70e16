"""For each DLPack device type, how any library's array becomes the view that its kernels take."""

import ctypes
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..plugin import CPU, CUDA, ONEAPI, Device
from . import Array, dtypes
from .devices import import_library
from .placement import HOST, Placement
from .shapes import Shape

# JAX copies a buffer that is less aligned than this.
_ALIGNMENT = 64

# In a DLManagedTensorVersioned, the flags follow a version and two pointers.
_FLAGS_OFFSET = 8 + 2 * ctypes.sizeof(ctypes.c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _stored(dtype: str) -> str:
    return "uint16" if dtype == "bfloat16" else dtype


def _exportable(array: Array, placement: Placement) -> Array:
    if placement.library != "torch":
        return array
    # DLPack would drop a pending negation, and refuses tensors in a graph.
    array = array.detach().resolve_neg()
    return array.view(placement.xp.int16) if dtypes.name_of(array.dtype) == "bfloat16" else array


def _is_flagged_read_only(array: Array) -> bool:
    """CuPy's import does not look at DLPack's flag."""
    try:
        capsule = array.__dlpack__(max_version=(1, 0))
        tensor = _capsule_pointer(capsule, b"dltensor_versioned")
    except (TypeError, ValueError):  # Before version 1 there were no flags.
        return False
    return bool(ctypes.c_uint64.from_address(tensor + _FLAGS_OFFSET).value & 1)


def _bounds(address: int, view: Array) -> tuple[int, int]:
    reaches = [(length - 1) * step for length, step in zip(view.shape, view.strides, strict=True)]
    low = address + sum(reach for reach in reaches if reach < 0)
    return low, address + sum(reach for reach in reaches if reach > 0) + view.itemsize


class Carrier:
    """Serves a device that we have no library for: a plugin's kernels get the caller's arrays."""

    # The library that the views are in.
    library: str | None = None

    def view(self, array: Array, placement: Placement) -> Array | None:
        """The array's own memory, once its pending work is ahead of the kernels', or None."""
        return array

    def upload(self, host: np.ndarray[Any, Any], placement: Placement, device: Device) -> Array:
        """A view of a copy on the device."""
        return placement.upload(host)

    def allocate(
        self, placement: Placement, device: Device, shape: Shape, dtype: str
    ) -> tuple[Array, Callable[[], Array]]:
        """The view of a new result, and a function that returns the result once it is written."""
        own_dtype = dtypes.in_namespace(placement, dtype)
        with placement.selected():
            result = placement.xp.empty(shape, dtype=own_dtype, device=placement.device)
        view = self.view(result, placement)

        def finish() -> Array:
            self.hand_back(view, placement)
            return result

        return view, finish

    def hand_back(self, view: Array, placement: Placement) -> None:
        """Put the kernels' writes ahead of whatever the caller's library does next."""

    def is_read_only(self, array: Array, view: Array) -> bool:
        return False

    def detached(self, view: Array, out: Array) -> Array:
        """The view, or a copy of it if writing ``out`` could change it."""
        return Placement.of(view).xp.asarray(view, copy=True)


class HostCarrier(Carrier):
    library = "numpy"

    def view(self, array: Array, placement: Placement) -> Array | None:
        if placement.library in ("numpy", "jax"):
            array = np.asarray(array)
            return array.view(np.uint16) if dtypes.name_of(array.dtype) == "bfloat16" else array
        try:
            return np.from_dlpack(_exportable(array, placement))
        except (BufferError, RuntimeError):
            return None

    def upload(self, host: np.ndarray[Any, Any], placement: Placement, device: Device) -> Array:
        return self.view(host, HOST)

    def allocate(
        self, placement: Placement, device: Device, shape: Shape, dtype: str
    ) -> tuple[Array, Callable[[], Array]]:
        if placement is HOST and dtype != "bfloat16":
            result = np.empty(shape, dtype)
            return result, lambda: result
        if placement.library in ("numpy", "torch"):
            return super().allocate(placement, device, shape, dtype)
        own_dtype, stored = dtypes.in_namespace(placement, dtype), np.dtype(_stored(dtype))
        length = math.prod(shape) * stored.itemsize
        raw = np.empty(length + _ALIGNMENT, np.uint8)
        view = raw[-raw.ctypes.data % _ALIGNMENT :][:length].view(stored).reshape(shape)

        def finish() -> Array:
            result = placement.xp.from_dlpack(view, device=placement.device)
            return result.view(own_dtype) if dtype == "bfloat16" else result

        return view, finish

    def is_read_only(self, array: Array, view: Array) -> bool:
        return not view.flags.writeable

    def detached(self, view: Array, out: Array) -> Array:
        return view.copy() if np.may_share_memory(out, view) else view


class _DeviceCarrier(Carrier):
    library: str

    def address(self, view: Array) -> int:
        """Where the view's first element lies."""
        raise NotImplementedError

    def is_aligned(self, view: Array) -> bool:
        return not any(place % view.itemsize for place in (self.address(view), *view.strides))

    def compact(self, host: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """A C-contiguous array that broadcasts to the same values, with bfloat16 as integers."""
        once = host[(*(slice(None) if step else slice(1) for step in host.strides), ...)]
        return np.require(once, requirements=["C", "W"]).view(_stored(dtypes.name_of(host.dtype)))

    def detached(self, view: Array, out: Array) -> Array:
        (low, high), (out_low, out_high) = (_bounds(self.address(x), x) for x in (view, out))
        return view.copy() if low < out_high and out_low < high else view


class CudaCarrier(_DeviceCarrier):
    """Kernels run on CuPy's current stream, and DLPack orders other libraries' streams with it."""

    library = "cupy"

    def address(self, view: Array) -> int:
        return int(view.data.ptr)

    def view(self, array: Array, placement: Placement) -> Array | None:
        if placement.library != "cupy":
            try:
                array = import_library("cupy").from_dlpack(_exportable(array, placement))
            except (BufferError, NotImplementedError):
                return None
        if dtypes.name_of(array.dtype) == "bfloat16":
            array = array.view(np.uint16)
        return array if self.is_aligned(array) else None

    def upload(self, host: np.ndarray[Any, Any], placement: Placement, device: Device) -> Array:
        cupy = import_library("cupy")
        with cupy.cuda.Device(device.id):
            return cupy.broadcast_to(cupy.asarray(self.compact(host)), host.shape)

    def allocate(
        self, placement: Placement, device: Device, shape: Shape, dtype: str
    ) -> tuple[Array, Callable[[], Array]]:
        if placement.library in ("cupy", "torch"):
            return super().allocate(placement, device, shape, dtype)
        cupy, own_dtype = import_library("cupy"), dtypes.in_namespace(placement, dtype)
        with cupy.cuda.Device(device.id):
            view = cupy.empty(shape, _stored(dtype))

        def finish() -> Array:
            self.hand_back(view, placement)
            with view.device:
                result = placement.xp.from_dlpack(view, device=placement.device)
            return result.view(own_dtype) if dtype == "bfloat16" else result

        return view, finish

    def hand_back(self, view: Array, placement: Placement) -> None:
        if placement.library == "cupy" or view.size == 0:
            return
        with view.device:
            if placement.library == "torch":
                sys.modules["torch"].from_dlpack(view)  # Makes torch's current stream wait.
            else:
                # Its owner may reuse an input's memory at once, on a stream that we cannot reach.
                import_library("cupy").cuda.get_current_stream().synchronize()

    def is_read_only(self, array: Array, view: Array) -> bool:
        if Placement.of(array).library in ("cupy", "torch"):
            return False
        return _is_flagged_read_only(array)

    def detached(self, view: Array, out: Array) -> Array:
        with view.device:
            return super().detached(view, out)


class OneApiCarrier(_DeviceCarrier):
    """Kernels run on a dpnp queue. DLPack orders no other library's queue with it, so we wait."""

    library = "dpnp"

    def address(self, view: Array) -> int:
        interface = view.__sycl_usm_array_interface__
        return int(interface["data"][0] + interface["offset"] * view.itemsize)

    def view(self, array: Array, placement: Placement) -> Array | None:
        if placement.library == "dpnp":
            return array
        exported = _exportable(array, placement)
        if placement.library == "torch":
            sys.modules["torch"].xpu.synchronize(array.device)
        try:
            return import_library("dpnp").from_dlpack(exported)
        except BufferError:
            return None

    def upload(self, host: np.ndarray[Any, Any], placement: Placement, device: Device) -> Array:
        dpnp, where = import_library("dpnp"), placement.device
        if placement.library != "dpnp":
            where = dpnp.empty(0, device=import_library("dpctl").get_devices()[device.id]).device
        compact = self.compact(host)
        if not dtypes.has(Placement(dpnp, where), dtypes.name_of(compact.dtype)):
            with np.errstate(over="ignore"):
                compact = compact.astype(np.float32)
        return dpnp.broadcast_to(dpnp.asarray(compact, device=where), host.shape)

    def hand_back(self, view: Array, placement: Placement) -> None:
        if placement.library != "dpnp":
            view.sycl_queue.wait()

    def is_read_only(self, array: Array, view: Array) -> bool:
        return not view.flags.writable


_CARRIERS = {CPU: HostCarrier(), CUDA: CudaCarrier(), ONEAPI: OneApiCarrier()}


def for_device(device: Device) -> Carrier:
    """The carrier of a DLPack device."""
    return _CARRIERS.get(device.type) or Carrier()
