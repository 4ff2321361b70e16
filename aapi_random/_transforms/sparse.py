"""Draws for the stored entries of SciPy's sparse arrays, in row-major order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._arrays import Array, dtypes
from .._arrays.shapes import Size, as_shape, is_number, require_broadcast_to
from .._engine.draw_plan import Options, result_dtype, settle
from .._engine.key_source import Key, require_one_key, reserved
from .._engine.operation import Draw
from .._engine.plans import draw
from .._libraries import HOST, locate
from .._libraries.inputs import bare, read


def draw_entries(sampler: Draw, key: Key, size: Size, options: Options, *values: Any) -> Any:
    """An array with the format and pattern of ``like``. Its entries are one flat draw."""
    like = options["like"]
    if sampler.whole_rows or sampler.values == "index":
        raise TypeError(f"{sampler.name} draws whole rows, so like cannot be sparse")
    if sampler.cores:
        raise TypeError(f"{sampler.name} takes whole rows, so like cannot be sparse")
    for name in ("out", "region", "chunks"):
        if options.get(name) is not None:
            raise TypeError(f"{name} cannot be used when like is sparse")
    require_one_key(key, "a sparse draw")
    if size is not None and as_shape(size) != like.shape:
        raise ValueError(f"size {as_shape(size)} must be the shape of a sparse like, {like.shape}")

    pattern = Pattern(like)
    flat = {**options, "like": np.broadcast_to(np.zeros((), like.dtype), (pattern.count,))}
    dtype = result_dtype(sampler.values, settle(key, flat, {}, sampler.options), flat, {})
    if dtype in dtypes.HALVES:
        raise TypeError(f"scipy.sparse has no dtype {dtype}")
    parameters = []
    for (name, rule), value in zip(sampler.inputs.items(), values, strict=True):
        if not sparse.issparse(value):
            value = read(name, value, rule is not None and rule.whole)
            locate(HOST, {name: value})
            require_broadcast_to({name: np.shape(value)}, like.shape, "the shape of like")
            value = bare(value)
        parameters.append(value if is_number(value) else pattern.at_entries(name, value))
    with reserved(key) as key:
        return pattern.filled(draw(sampler, key, None, flat, *parameters))


class Pattern:
    """Where a sparse array stores entries. Explicit zeros count, and duplicates count once."""

    def __init__(self, array: Any) -> None:
        self.shape, self._format = array.shape, array.format
        self._stored = array.tocoo() if array.format in ("lil", "dok") else array
        # The index into the flat data of each entry, or None where the data is in order already.
        self._slots: NDArray[np.intp] | None = None
        if array.format in ("csr", "coo") and array.has_canonical_format and _is_sorted(array):
            self.count = array.nnz
            return
        coords, slots = _locate(self._stored)
        order = np.lexsort(coords[::-1])
        if np.logical_and.reduce([np.diff(axis[order]) == 0 for axis in coords]).any():
            self._stored = array.copy()
            self._stored.sum_duplicates()
            coords, slots = _locate(self._stored)
            order = np.lexsort(coords[::-1])
        self._slots, self.count = order if slots is None else slots[order], len(order)

    def coords(self) -> list[NDArray[np.integer[Any]]]:
        """Each entry's index along each axis."""
        coords, _ = _locate(self._stored)
        order = slice(None) if self._slots is None else np.lexsort(coords[::-1])
        return [axis[order] for axis in coords]

    def values(self) -> NDArray[Any]:
        """Each entry's value."""
        flat: NDArray[Any] = self._stored.data.reshape(-1)
        return flat[: self.count] if self._slots is None else flat[self._slots]

    def at_entries(self, name: str, value: Array) -> NDArray[Any]:
        """An array that broadcasts to the shape, or a sparse one of this pattern, at each entry."""
        coords = self.coords()
        if not sparse.issparse(value):
            pairs = zip(coords[len(coords) - value.ndim :], value.shape, strict=True)
            return np.asarray(value[tuple(axis if length > 1 else 0 for axis, length in pairs)])
        other = Pattern(value)
        if other.shape != self.shape or not all(map(np.array_equal, other.coords(), coords)):
            raise ValueError(f"{name} is sparse, so it must have the shape and the pattern of like")
        return other.values()

    def filled(self, values: NDArray[Any]) -> Any:
        """A new array of the same class and pattern, with these values."""
        result = self._stored.copy()
        if self._slots is None:
            result.data = values
        else:
            result.data = np.zeros(result.data.shape, values.dtype)
            result.data.reshape(-1)[self._slots] = values
        return result.asformat(self._format)


def _is_sorted(array: Any) -> bool:
    """A COO array may call itself canonical while it is in column-major order."""
    if array.format == "csr":
        return True
    is_ahead = np.zeros(max(array.nnz - 1, 0), bool)
    for axis in array.coords[::-1]:
        is_ahead = (axis[1:] > axis[:-1]) | ((axis[1:] == axis[:-1]) & is_ahead)
    return bool(is_ahead.all())


def _locate(array: Any) -> tuple[Any, NDArray[np.intp] | None]:
    """The coordinates of the stored entries, and their places in the data if it has padding."""
    if array.format != "dia":
        return array.tocoo(copy=False).coords, None
    rows, columns = array.shape
    column = np.arange(array.data.shape[1])
    row = column - array.offsets[:, None]
    slots = np.flatnonzero((row >= 0) & (row < rows) & (column < columns))
    return (row.reshape(-1)[slots], slots % max(len(column), 1)), slots
