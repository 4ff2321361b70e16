"""Reads each point's entry from a row of a table, and sums points into such rows."""

import math

import numpy as np

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Shape
from ..._arrays.sums import sum_to
from ..._formulas.control import current


def whole_numbers(xp: Namespace, count: int) -> Array:
    library, device = placement = current.get().placement
    # JAX's device may be a sharding, which is no place for this vector. It follows its partners.
    device = None if library.has_static_shapes and not library.is_chunked else device
    return xp.arange(count, dtype=getattr(xp, placement.widest()[1]), device=device)


def _flat_index(xp: Namespace, shape: Shape, index: Array) -> Array:
    if len(shape) == 1:
        return index
    return xp.reshape(whole_numbers(xp, math.prod(shape[:-1])), shape[:-1]) * shape[-1] + index


def look_up(xp: Namespace, table: Array, index: Array) -> Array:
    """``table[..., index]``, where the index broadcasts against the rows."""
    library = current.get().placement.library
    if library.has_static_shapes and not library.is_chunked:
        # A sharded batch cannot be flattened.
        rank = max(table.ndim, index.ndim + 1)
        table, index = (x[(None,) * (rank - x.ndim)] for x in (table, index[..., None]))
        return library.take_along_axis(table, index, rank - 1)[..., 0]
    flat = _flat_index(xp, tuple(table.shape), index)
    entries, places = (xp.reshape(x, (math.prod(x.shape),)) for x in (table, flat))
    return xp.reshape(xp.take(entries, places), flat.shape)


def tally(xp: Namespace, shape: Shape, index: Array, weights: Array) -> Array:
    """The table in which each weight is added to its entry: the transpose of ``look_up``."""
    if isinstance(index, np.ndarray | np.generic):
        flat, weights = np.broadcast_arrays(_flat_index(xp, shape, index), weights)
        return np.bincount(flat.ravel(), weights.ravel(), math.prod(shape)).reshape(shape)
    # The standard has no scatter.
    terms = xp.where(index[..., None] == whole_numbers(xp, shape[-1]), weights[..., None], 0.0)
    return sum_to(xp, xp.broadcast_to(terms, np.broadcast_shapes(terms.shape, shape)), shape)
