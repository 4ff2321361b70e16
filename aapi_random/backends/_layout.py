"""Broadcast strides, with as few axes as describe them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

Steps = tuple[int, ...]


def broadcast_shape(shapes: Sequence[Steps]) -> Steps:
    """Of shapes that are known to broadcast, and have no axis of length 0."""
    from_the_end = zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(map(max, from_the_end))[::-1]


def broadcast_strides(data: Any, shape: Steps) -> Steps:
    """The strides with which a number or an array is read as if it had ``shape``."""
    if isinstance(data, int | float):
        return (0,) * len(shape)
    own = (
        0 if length == 1 else step for length, step in zip(data.shape, data.strides, strict=True)
    )
    return (*[0] * (len(shape) - data.ndim), *own)


def collapse(shape: Steps, strides: Sequence[Steps]) -> tuple[Steps, list[Steps]]:
    """Drop axes of length 1, and merge neighbours that every operand steps through evenly.

    The elements keep their C order, and at least one axis is left.
    """
    lengths: list[int] = []
    columns: list[Steps] = []
    for length, column in zip(shape, zip(*strides, strict=True), strict=True):
        if length == 1:
            continue
        if columns and columns[-1] == tuple([step * length for step in column]):
            lengths[-1] *= length
            columns[-1] = column
        else:
            lengths.append(length)
            columns.append(column)
    if not lengths:
        return (1,), [(0,)] * len(strides)
    return tuple(lengths), list(zip(*columns, strict=True))
