"""Sums whose error grows with the logarithm of their length, in any library."""

from collections.abc import Iterable

from . import Array, Namespace
from .shapes import Shape, broadcast_axes

# Libraries may add terms one after another, so no sum that we ask for is longer than this.
_LONGEST_SUM = 128
_FOLD = 32


def _is_sharded(x: Array, axis: int) -> bool:
    """Whether JAX's type of x splits this axis over devices, and so forbids cutting it."""
    return hasattr(x, "aval") and any(x.aval.sharding.spec[axis : axis + 1])


def folded_sum(xp: Namespace, x: Array, axes: Iterable[int]) -> Array:
    """The sum over these non-negative axes, which are kept."""
    for axis in axes:
        before = (slice(None),) * axis
        while (length := x.shape[axis]) > _LONGEST_SUM and not _is_sharded(x, axis):
            odd = length % _FOLD
            shape = (*x.shape[:axis], _FOLD, length // _FOLD, *x.shape[axis + 1 :])
            folded = xp.sum(xp.reshape(x[(*before, slice(odd, None), ...)], shape), axis=axis)
            x = xp.concat([x[(*before, slice(odd), ...)], folded], axis=axis) if odd else folded
        x = xp.sum(x, axis=axis, keepdims=True)
    return x


def sum_to(xp: Namespace, x: Array, shape: Shape) -> Array:
    """The sum over the axes along which ``shape`` broadcasts to the shape of x."""
    return xp.reshape(folded_sum(xp, x, broadcast_axes(shape, x.shape)), shape)
