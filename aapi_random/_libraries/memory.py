"""How the kernels of a DLPack device see any library's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape
from ..plugin import Device
from .library import HostResults, Placement


class Memory:
    """Serves a device that we have no library for: a plugin's kernels get the caller's arrays.

    The file of NumPy, CuPy and dpnp each has a subclass, whose views are that library's arrays.
    """

    def __init__(self, placement: Placement, device: Device) -> None:
        self.placement, self.library, self.device = placement, placement.library, device

    def view(self, array: Array) -> Array | None:
        """The array's own memory, once its pending work is ahead of the kernels', or None."""
        return array

    def writable_view(self, array: Array) -> Array | None:
        """None if kernels may not write it, which leaves that to the array's library."""
        return self.view(array)

    def upload(self, host: Array) -> Array:
        """A view of a NumPy array's copy on the device."""
        return self.placement.upload(host)

    def empty(self, shape: Shape, dtype: str) -> Array | None:
        """A view for a library that takes over its results, if it can."""
        return None

    def allocate(self, shape: Shape, dtype: str) -> tuple[Array | None, Callable[[], Array]]:
        """The view of a new result, if it has one, and what returns it once it is written."""
        view = None if self.library.allocates else self.empty(shape, dtypes.stored(dtype))
        if view is not None:
            return view, lambda: self.hand_over(view, dtype)
        xp, own_dtype = self.placement.xp, self.placement.dtype(dtype)
        with self.placement.selected():
            result = xp.empty(shape, dtype=own_dtype, device=self.placement.device)
        view = self.view(result)
        return view, lambda: self.hand_back(view, result)

    def hand_over(self, view: Array, dtype: str) -> Array:
        """The result that takes over a written view from ``empty``."""
        return self.library.adopt(view, self.placement.device, dtype)

    def hand_back(self, view: Array, array: Array) -> Array:
        """The array, with the writes to its view ahead of whatever its library does next."""
        return array

    def is_read_only(self, array: Array, view: Array) -> bool:
        return False

    def apart_from(self, out: Array, view: Array) -> Array:
        """The view, or a copy of it if writing ``out`` could change it."""
        return self.placement.xp.asarray(view, copy=True)


class DeviceMemory(Memory):
    """What the views of a GPU's memory share."""

    def address(self, view: Array) -> int:
        """Where the view's first element lies."""
        raise NotImplementedError

    def is_replayed(self, has_out: bool) -> bool:
        """Whether the native replay can take the steps of a call. It then asks the next two."""
        return False

    def native_access(self) -> Any:
        """``(locate,)`` as in CudaAccess, or DLPack's C functions."""
        raise NotImplementedError

    def results(self, dtype: str) -> HostResults:
        raise NotImplementedError

    def copy(self, view: Array) -> Array:
        return view.copy()

    def compact(self, host: Array) -> Array:
        """A C-contiguous array that broadcasts to the same values, with bfloat16 as integers."""
        once = host[(*(slice(None) if step else slice(1) for step in host.strides), ...)]
        stored = dtypes.stored(dtypes.name_of(host.dtype))
        return np.require(once, requirements=["C", "W"]).view(stored)

    def apart_from(self, out: Array, view: Array) -> Array:
        (low, high), (out_low, out_high) = map(self._bounds, (view, out))
        return self.copy(view) if low < out_high and out_low < high else view

    def _bounds(self, view: Array) -> tuple[int, int]:
        reaches = [(n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)]
        low = self.address(view) + sum(reach for reach in reaches if reach < 0)
        return low, low + sum(map(abs, reaches)) + view.itemsize
