"""NumPy, whose arrays are also the views that the CPU's kernels take."""

from operator import attrgetter
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape
from ..plugin import CPU, Device
from .library import HostResults, NumpyLike, Placement, aligned_empty
from .memory import Memory

HOST_DEVICE = Device(CPU, 0)


class Numpy(NumpyLike):
    allocates = True
    form: Any = attrgetter("dtype", "ndim")

    def describe(self, device: Any) -> str:
        return self.name

    def dlpack_device(self, device: Any) -> Device:
        return HOST_DEVICE

    def is_lazy(self, array: Array) -> bool:
        return False

    def upload(self, host: Array, device: Any) -> Array:
        return host

    def is_plain(self, array: Array) -> bool:
        return bool(array.dtype.isnative)

    def host_view(self, array: Array) -> Array:
        view = np.asarray(array)
        return view.view(np.uint16) if dtypes.name_of(view.dtype) == "bfloat16" else view

    def host_access(self) -> None:
        return None

    def host_results(self, device: Any, dtype: str) -> HostResults:
        return HostResults((np.empty, dtypes.numpy_dtype(dtype)))


class HostMemory(Memory):
    def view(self, array: Array) -> Array | None:
        return self.library.host_view(array)

    def writable_view(self, array: Array) -> Array | None:
        view = self.view(array)
        return view if view is not None and view.flags.writeable else None

    def upload(self, host: Array) -> Array:
        return library.host_view(host)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return aligned_empty(shape, dtype)

    def is_read_only(self, array: Array, view: Array) -> bool:
        # NumPy marks all that unversioned DLPack brings, and before 2.2.5 all that any brings.
        return isinstance(array, np.ndarray) and not view.flags.writeable

    def apart_from(self, out: Array, view: Array) -> Array:
        return view.copy() if np.may_share_memory(out, view) else view


library, memory = Numpy("numpy", np, "numpy"), HostMemory
HOST = Placement(library, "cpu")
