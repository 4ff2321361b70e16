"""Sizes, broadcasting, and where the elements of a draw lie in the stream."""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Axis: TypeAlias = Size

# A stream position has 48 bits.
MAX_ELEMENTS = 2**48


def is_number(value: object) -> bool:
    """Whether an operand is a Python number rather than an array."""
    return isinstance(value, int | float)


def is_symbolic(value: object) -> bool:
    """Whether a number is known only when a compiled program runs. Converting it would fix it."""
    return type(value).__name__ in ("SymInt", "SymFloat")


def as_integer(value: Any) -> int:
    """A Python int, or a symbolic one."""
    return value if type(value).__name__ == "SymInt" else operator.index(value)


def shape_of(value: Any) -> Shape:
    """The shape of an array or a number."""
    return tuple(getattr(value, "shape", ()))


def _integers(given: Any) -> tuple[int, ...]:
    is_sequence = getattr(given, "ndim", 0) > 0 or not hasattr(given, "__index__")
    return tuple(map(as_integer, given if is_sequence else [given]))


def as_shape(size: Any) -> Shape:
    """A ``size`` argument as a tuple of Python ints."""
    try:
        shape = (size,) if type(size) is int else _integers(size)
    except TypeError:
        raise TypeError(
            f"size must be an integer or a sequence of integers, got {size!r}"
        ) from None
    if any(length < 0 for length in shape):
        raise ValueError(f"size must not be negative, got {size!r}")
    return shape


def as_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """An ``axis`` argument as ascending axes that are not negative."""
    if axis is None:
        return tuple(range(rank))
    try:
        # A compiled program is made anew for each axis, so a symbolic one is fixed here.
        listed = tuple(map(operator.index, _integers(axis)))
    except TypeError:
        raise TypeError(
            f"axis must be None, an integer or a sequence of integers, got {axis!r}"
        ) from None
    # SciPy takes a single number as one term, along axis 0.
    limit = max(rank, 1)
    for item in listed:
        if not -limit <= item < limit:
            raise np.exceptions.AxisError(item, rank)
    axes = sorted(item % limit for item in listed)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis {axis!r} has a repeated axis")
    return tuple(axes) if rank else ()


def broadcast(shapes: Mapping[str, Shape]) -> Shape:
    """The common shape of the named inputs."""
    common: Shape = ()
    for shape in shapes.values():
        short, long = (shape, common) if len(shape) < len(common) else (common, shape)
        if short == long[len(long) - len(short) :]:
            common = long
            continue
        pairs = list(zip_longest(reversed(common), reversed(shape), fillvalue=1))
        if any(a != 1 and b != 1 and a != b for a, b in pairs):
            listed = " and ".join(f"{name} of shape {own}" for name, own in shapes.items() if own)
            raise ValueError(f"shape mismatch: {listed} do not broadcast together")
        common = tuple(b if a == 1 else a for a, b in reversed(pairs))
    return common


def require_broadcast_to(shapes: Mapping[str, Shape], target: Shape, target_name: str) -> None:
    """Raise unless each of the named shapes broadcasts to ``target``."""
    for name, shape in shapes.items():
        aligned = zip(reversed(shape), reversed(target), strict=False)
        if len(shape) > len(target) or any(own not in (wanted, 1) for own, wanted in aligned):
            raise ValueError(
                f"shape mismatch: {name} of shape {shape} does not broadcast to "
                f"{target_name} {target}"
            )


def broadcast_axes(shape: Shape, whole: Shape) -> tuple[int, ...]:
    """The axes of ``whole`` along which ``shape`` is broadcast to it."""
    padded = (1,) * (len(whole) - len(shape)) + tuple(shape)
    return tuple(axis for axis, length in enumerate(padded) if length != whole[axis])


def with_axes(x: Any, count: int) -> Any:
    """An array with so many more last axes of length 1. One without axes stays as it is."""
    return x[(..., *[None] * count)] if count and shape_of(x) else x


def moved_axis(xp: Any, array: Any, source: int, destination: int) -> Any:
    """``moveaxis`` for axes that are not negative, in a form that torch can batch."""
    others = [axis for axis in range(array.ndim) if axis != source]
    return xp.permute_dims(array, (*others[:destination], source, *others[destination:]))


def c_strides(shape: Shape) -> Shape:
    """The strides, in elements, of a C-contiguous array."""
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


class Part(NamedTuple):
    """The elements to draw: their shape, and where each lies in the whole array's C order."""

    shape: Shape
    first: int
    strides: Shape

    @classmethod
    def of(cls, whole: Shape) -> "Part":
        """All of an array."""
        if not is_symbolic(size := math.prod(whole)) and size > MAX_ELEMENTS:
            raise ValueError(f"size {whole} is past the stream's limit of 2**48 elements a call")
        return cls(whole, 0, c_strides(whole))

    def cut(self, region: Sequence[slice]) -> "Part":
        """The box that these slices, one for each axis and with both ends, select."""
        steps = zip(region, self.strides, strict=True)
        first = self.first + sum(int(kept.start) * stride for kept, stride in steps)
        return Part(tuple(int(kept.stop - kept.start) for kept in region), first, self.strides)

    @property
    def is_consecutive(self) -> bool:
        """Whether the elements follow one another in the stream."""
        dense_strides = c_strides(self.shape)
        if self.strides == dense_strides:
            return True
        steps = zip(self.shape, self.strides, dense_strides, strict=True)
        return all(length == 1 or own == dense for length, own, dense in steps)
