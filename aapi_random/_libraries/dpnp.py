"""dpnp, whose arrays are also the views that SYCL's kernels take."""

import sys
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .library import HostResults, Library, import_library
from .memory import DeviceMemory

dpnp, dpctl = import_library("dpnp"), import_library("dpctl")


def sycl_device(name: str) -> Any:
    """The device of a name: "sycl", or one of dpctl's filter strings with or without "sycl:"."""
    selector = name.removeprefix("sycl").removeprefix(":")
    try:
        return dpctl.SyclDevice(selector) if selector else dpctl.select_default_device()
    except dpctl.SyclDeviceCreationError:
        if found := [f"sycl:{device.filter_string}" for device in dpctl.get_devices()]:
            raise ValueError(f"no SYCL device is {name!r}. Available: {', '.join(found)}") from None
        raise RuntimeError(
            "SYCL found no device. Install a GPU's driver, or for the CPU install intel-opencl-rt "
            f"and set OCL_ICD_FILENAMES={sys.prefix}/lib/libintelocl.so"
        ) from None


class Dpnp(Library):
    allocates = True

    def resolve(self, device: Any) -> Any:
        is_name = device is None or isinstance(device, str)
        return super().resolve(sycl_device(device or "sycl") if is_name else device)

    def identify(self, device: Any) -> Hashable:
        return device.sycl_queue  # type: ignore[no-any-return]

    def describe(self, device: Any) -> str:
        """Two queues of one device get different names."""
        return f"{self.name} on {device}, queue {hash(device.sycl_queue):#x}"

    def device_text(self, device: Any) -> str:
        return f"sycl:{device.sycl_device.filter_string}"

    def has_dtype(self, device: Any, name: str) -> bool:
        aspect = {"float16": "has_aspect_fp16", "float64": "has_aspect_fp64"}.get(name)
        return getattr(device.sycl_device, aspect) if aspect else name != "bfloat16"

    def is_lazy(self, array: Array) -> bool:
        return False


class OneApiMemory(DeviceMemory):
    """Kernels run on a dpnp queue. DLPack orders no other library's queue with it, so we wait."""

    def address(self, view: Array) -> int:
        interface = view.__sycl_usm_array_interface__
        return int(interface["data"][0] + interface["offset"] * view.itemsize)

    def view(self, array: Array) -> Array | None:
        if self.library is library:
            return array
        try:
            exported = self.library.export(array)
            self.library.await_own_work(array)
            return dpnp.from_dlpack(exported)
        except BufferError:
            return None

    def upload(self, host: Array) -> Array:
        where = self.placement.device
        if self.library is not library:
            where = library.resolve(dpctl.get_devices()[self.device.id])
        compact = self.compact(host)
        if not library.has_dtype(where, dtypes.name_of(compact.dtype)):
            with np.errstate(over="ignore"):
                compact = compact.astype(np.float32)
        return dpnp.broadcast_to(dpnp.asarray(compact, device=where), host.shape)

    def is_replayed(self, has_out: bool) -> bool:
        """The replay sees neither the address nor the flags that an ``out`` is checked by."""
        return self.library is library and not has_out

    def native_access(self) -> Any:
        return (lambda array: (0, array.shape, array.strides),)

    def results(self, dtype: str) -> HostResults:
        queue = self.placement.device.sycl_queue
        empty = partial(dpnp.ndarray, dtype=library.dtype(dtype), sycl_queue=queue)
        return HostResults((empty,), self.native_access())

    def hand_back(self, view: Array, array: Array) -> Array:
        if self.library is not library:
            view.sycl_queue.wait()
        return array

    def is_read_only(self, array: Array, view: Array) -> bool:
        return not view.flags.writable


library, memory = Dpnp("dpnp", dpnp, "dpnp"), OneApiMemory
