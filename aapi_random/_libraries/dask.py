"""Dask's arrays. _transforms/dask.py runs operations on their blocks."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array
from .library import Chunked


def _read_block(read: Callable[[Array], Array], block: Array) -> Array:
    return np.asarray(read(block))


class Dask(Chunked):
    def form(self, array: Array) -> Hashable:
        return array.dtype, any(map(math.isnan, array.shape))

    def require_supported(self, name: str, array: Array) -> None:
        if any(map(math.isnan, array.shape)):
            raise ValueError(f"{name} has an unknown shape: call its compute_chunk_sizes() first")

    def read_lazily(self, value: Array, read: Callable[[Array], Array]) -> Array:
        if not hasattr(value, "map_blocks"):
            return value
        return self.map_blocks(partial(_read_block, read), value, value.dtype.newbyteorder("="))

    def map_blocks(self, function: Callable[[Array], Array], array: Array, dtype: Any) -> Array:
        return array.map_blocks(function, meta=np.empty((0,) * array.ndim, dtype))

    def astype(self, array: Array, dtype: Any) -> Array:
        # Dask's own operations would carry a block's mask or unit through a formula.
        return super().astype(self.read_lazily(array, self.read_block), dtype)


library = Dask("dask", "array_api_compat.dask.array", "dask.array")
