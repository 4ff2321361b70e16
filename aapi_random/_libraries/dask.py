"""Dask's arrays. _transforms/dask.py runs operations on their blocks."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array
from .library import NumpyLike


def _read_block(read: Callable[[Array], Array], block: Array) -> Array:
    return np.asarray(read(block))


class Dask(NumpyLike):
    is_mutable = False
    is_chunked = True
    has_static_shapes = True

    def form(self, array: Array) -> Hashable:
        return array.dtype, any(map(math.isnan, array.shape))

    def dlpack_device(self, device: Any) -> None:
        return None

    def is_lazy(self, array: Array) -> bool:
        return True

    def require_shape(self, name: str, array: Array) -> None:
        if any(map(math.isnan, array.shape)):
            raise ValueError(f"{name} has an unknown shape: call its compute_chunk_sizes() first")

    def read_lazily(self, value: Array, read: Callable[[Array], Array]) -> Array:
        if not hasattr(value, "map_blocks"):
            return value
        meta = np.empty((0,) * value.ndim, value.dtype.newbyteorder("="))
        return value.map_blocks(partial(_read_block, read), meta=meta)

    def transforms(self, arrays: Iterable[Array]) -> bool:
        return True


library = Dask("dask", "array_api_compat.dask.array", "dask.array")
