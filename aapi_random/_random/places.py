"""The key and the stream position of each element of a draw, on the generic path."""

import math

from .._arrays import Array
from .._arrays.shapes import Part, Shape, is_number
from .._engine.operation import Inputs, Task
from .._libraries import Placement
from .draws import Positions
from .philox import KeyWords, words_of
from .words import halves, multiply_add


def flattened(value: Array, shape: Shape, placement: Placement) -> Array:
    """An input with an entry for each element of a shape, or without axes if it has only one."""
    if is_number(value):
        return value
    xp = placement.xp
    if math.prod(value.shape) == 1:
        return xp.reshape(value, ())
    return xp.reshape(xp.broadcast_to(value, shape), (-1,))


def piece_of(flat: Array, start: int, stop: int) -> Array:
    return flat[start:stop] if getattr(flat, "ndim", 0) else flat


class Places:
    """Where a task's elements lie, by their flat indices in the result."""

    def __init__(self, task: Task, placement: Placement, inputs: Inputs, of_rows: bool = False):
        """With ``of_rows``, an element is a whole row, and positions count rows."""
        (shape, first, strides), has_rows = task.part, task.operation.whole_rows and not of_rows
        if of_rows:
            first, *steps = (offset // shape[-1] for offset in (first, *strides[:-1]))
            shape, strides = shape[:-1], tuple(steps)
        self._part, self._placement = Part(shape, first, strides), placement
        key, *indices = task.stream_and_rest(inputs)[0].values()

        def spread(x: Array) -> Array:
            if not is_number(x):
                x = placement.convert(x[..., None] if has_rows else x, "int32")
            return flattened(x, shape, placement)

        self._key = tuple(map(spread, words_of(key)))
        self._indices = [tuple(map(spread, halves(x, placement))) for x in indices]
        has_one_key = math.prod(key.shape) == 4
        self._is_consecutive = has_one_key and not indices and self._part.is_consecutive

    def keys(self, start: int, stop: int) -> KeyWords:
        return tuple(piece_of(word, start, stop) for word in self._key)

    def positions(self, start: int, stop: int) -> Positions:
        placement, (shape, first, strides) = self._placement, self._part
        if self._is_consecutive:
            return Positions.consecutive(placement, first + start, stop - start)
        xp = placement.xp
        flat = xp.arange(start, stop, device=placement.device)
        zero = xp.zeros_like(flat, dtype=xp.int32)
        low, high = halves(first, placement)
        at = zero + low, zero + high
        for length, stride in zip(shape[::-1], strides[::-1], strict=True):
            along, flat = xp.astype(flat % length, xp.int32), flat // length
            at = multiply_add(xp, (along, zero), halves(stride, placement), at)
        operands = (
            (piece_of(low, start, stop), piece_of(high, start, stop)) for low, high in self._indices
        )
        for (low, high), lengths, steps in zip(operands, operands, operands, strict=True):
            is_negative = xp.astype(high + zero < 0, xp.int32)
            index = multiply_add(xp, (is_negative, zero), lengths, (low, high))
            at = multiply_add(xp, index, steps, at)
        return Positions(at[0], at[1] & 0xFFFF)
