"""Products and parts of batches of matrices, in forms that every library runs well."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..._arrays import Array, Namespace
from ..._arrays.shapes import Shape, broadcast, broadcast_axes
from ..._arrays.sums import sum_to
from ..._libraries import Placement


def _grouped(xp: Namespace, rows: Array, shared: Shape) -> tuple[Array, Shape]:
    """Vectors as the rows of matrices that take in the shared axes, and the axes' new order."""
    *batch, length = rows.shape
    own = [axis for axis in range(len(batch)) if axis not in shared]
    order, count = (*own, *shared, len(batch)), math.prod(batch[axis] for axis in shared)
    shape = (*(batch[axis] for axis in own), count, length)
    return xp.reshape(xp.permute_dims(rows, order), shape), order


def times_rows(
    placement: Placement, matrices: Array, rows: Array, solve: Callable[..., Array] | None = None
) -> Array:
    """Each matrix times the vectors in the last axis of ``rows`` that it broadcasts against.

    With ``solve(stacked_rows, transposed_matrices)``, it is each matrix's inverse instead.
    """
    xp, library = placement.xp, placement.library
    matmul = solve or library.matmul
    if matrices.ndim == 2:
        return matmul(rows, matrices.T)
    shape = broadcast({"rows": rows.shape, "matrices": matrices.shape[:-1]})
    shared = broadcast_axes(matrices.shape[:-2], shape[:-1])
    if library.is_chunked or not shared:
        if solve:
            return xp.squeeze(solve(xp.expand_dims(rows, axis=-2), matrices.mT), axis=-2)
        return matmul(matrices, rows[..., None])[..., 0]
    # Vectors that share a matrix make one product, or torch would copy it for each.
    stacked, order = _grouped(xp, xp.broadcast_to(rows, shape), shared)
    product = matmul(stacked, xp.reshape(matrices, (*stacked.shape[:-2], *matrices.shape[-2:])).mT)
    product = xp.reshape(product, tuple(shape[axis] for axis in order))
    back = xp.permute_dims(product, tuple(map(order.index, sorted(order))))
    return xp.reshape(xp.reshape(back, (-1,)), shape)  # In C order.


def outer_sum(placement: Placement, first: Array, second: Array, shape: Shape) -> Array:
    """The outer products of two arrays of vectors of one shape, summed to a shape of matrices."""
    xp = placement.xp
    if placement.library.is_chunked:
        return sum_to(xp, first[..., :, None] * second[..., None, :], shape)
    shared = broadcast_axes(shape[:-2], first.shape[:-1])
    left, right = (_grouped(xp, x, shared)[0] for x in (first, second))
    return xp.reshape(placement.library.matmul(left.mT, right), shape)


@lru_cache(maxsize=16)
def _mask(length: int, part: str) -> Array:
    is_lower = np.tri(length, dtype=bool)
    parts = {"lower": is_lower, "on": is_lower & is_lower.T, "below": ~is_lower.T}
    return ~is_lower if part == "above" else np.ascontiguousarray(parts[part])


def mask(placement: Placement, length: int, part: str) -> Array:
    """The entries "above", "on" or "below" a diagonal, or the "lower" two. It may be shared."""
    # A symbolic length is fixed here, as NumPy would fix it.
    return placement.upload(_mask(int(length), part))


def diagonal(placement: Placement, matrices: Array) -> Array:
    """The diagonals of matrices. Dask and Cubed have no function for those of a batch."""
    if not placement.library.is_chunked:
        return placement.xp.linalg.diagonal(matrices)
    is_diagonal = mask(placement, matrices.shape[-1], "on")
    return placement.xp.sum(placement.xp.where(is_diagonal, matrices, 0.0), axis=-1)


def triangular(placement: Placement, below: Array, on: Array) -> Array:
    """Lower triangular matrices, with entries from ``below`` under the diagonals ``on``."""
    xp, length = placement.xp, on.shape[-1]
    others = xp.where(mask(placement, length, "below"), below, 0.0)
    return xp.where(mask(placement, length, "on"), on[..., None], others)
