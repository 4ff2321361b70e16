"""Sizes, broadcasting, and the part of a draw that a region selects."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

# A stream position has 48 bits.
MAX_ELEMENTS = 2**48


def as_shape(size: Any) -> Shape:
    """A ``size`` argument as a tuple of Python ints."""
    try:
        is_sequence = getattr(size, "ndim", 0) > 0 or not hasattr(size, "__index__")
        shape = tuple(map(operator.index, size if is_sequence else [size]))
    except TypeError:
        raise TypeError(
            f"size must be an integer or a sequence of integers, got {size!r}"
        ) from None
    if shape and min(shape) < 0:
        raise ValueError(f"size must not be negative, got {size!r}")
    return shape


def broadcast(shapes: Mapping[str, Shape]) -> Shape:
    """The common shape of the named inputs."""
    distinct = set(shapes.values()) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"shape mismatch: {listed} do not broadcast together") from None


def require_broadcast_to(shapes: Mapping[str, Shape], target: Shape, target_name: str) -> None:
    """Raise unless each of the named shapes broadcasts to ``target``."""
    for name, shape in shapes.items():
        aligned = zip(reversed(shape), reversed(target), strict=False)
        if len(shape) > len(target) or any(own not in (1, wanted) for own, wanted in aligned):
            raise ValueError(
                f"shape mismatch: {name} of shape {shape} does not broadcast to "
                f"{target_name} {target}"
            )


def spread_axes(shape: Shape, whole: Shape) -> tuple[int, ...]:
    """The axes of ``whole`` along which ``shape`` is broadcast to it."""
    padded = (1,) * (len(whole) - len(shape)) + tuple(shape)
    return tuple(axis for axis, length in enumerate(padded) if length != whole[axis])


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
    def of(cls, whole: Shape, region: Any = None, unit_axes: int = 0) -> "Part":
        """The region of an array, or all of it. The last ``unit_axes`` axes may not be cut."""
        if math.prod(whole) > MAX_ELEMENTS:
            raise ValueError(f"size {whole} is past the stream's limit of 2**48 elements a call")
        strides = c_strides(whole)
        if region is None:
            return cls(whole, 0, strides)
        slices = tuple(region) if isinstance(region, tuple | list) else (region,)
        if not all(isinstance(item, slice) for item in slices):
            raise TypeError(f"region must be a tuple of slices, got {region!r}")
        if len(slices) > len(whole):
            raise ValueError(f"region has {len(slices)} slices, but the draw has shape {whole}")
        slices += (slice(None),) * (len(whole) - len(slices))
        ranges = [range(length)[item] for length, item in zip(whole, slices, strict=True)]
        if any(ranges[-axis] != range(whole[-axis]) for axis in range(1, unit_axes + 1)):
            raise ValueError(f"region {region!r} cuts through a row, which is drawn as a whole")
        pairs = list(zip(ranges, strides, strict=True))
        return cls(
            tuple(map(len, ranges)),
            sum(kept.start * stride for kept, stride in pairs),
            tuple(kept.step * stride if len(kept) > 1 else stride for kept, stride in pairs),
        )

    @property
    def is_consecutive(self) -> bool:
        """Whether the elements follow one another in the stream."""
        dense_strides = c_strides(self.shape)
        if self.strides == dense_strides:
            return True
        steps = zip(self.shape, self.strides, dense_strides, strict=True)
        return all(length == 1 or own == dense for length, own, dense in steps)
