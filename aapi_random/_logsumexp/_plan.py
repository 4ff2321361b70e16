"""Checks the arguments of a call, and works out its axes, dtype and placement."""

import operator
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from .._arrays import Array, dtypes, shapes
from .._arrays.inputs import as_input, is_number, shape_of
from .._arrays.placement import HOST, Placement, locate
from .._arrays.promotion import float_result
from .._arrays.shapes import Shape

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


class Plan(NamedTuple):
    """A checked call. The inputs broadcast to ``shape``, and ``dtype`` is that of the results."""

    placement: Placement
    shape: Shape
    axes: tuple[int, ...]
    keepdims: bool
    dtype: str

    @property
    def precision(self) -> str:
        """The dtype to compute in."""
        return dtypes.precision_of(self.dtype)

    @property
    def result_shape(self) -> Shape:
        if self.keepdims:
            return tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        return tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)


def read_arguments(
    a: Any, b: Any, axis: Axis, keepdims: bool, cotangent: Any = 1.0
) -> tuple[Plan, dict[str, Array], Array]:
    """The plan, then the inputs by name and the cotangent as ``as_input`` gives them."""
    given = {"a": a} if b is None else {"a": a, "b": b}
    _refuse_masks({**given, "cotangent": cotangent})
    inputs = {name: as_input(name, value) for name, value in given.items()}
    placement = locate(None, {**given, "cotangent": cotangent}) or HOST
    cotangent = as_input("cotangent", cotangent)
    shape = shapes.broadcast({name: shape_of(value) for name, value in inputs.items()})
    # as_input has turned NumPy's scalars into numbers, but their dtypes count.
    dtype = float_result(placement, [given[k] if is_number(x) else x for k, x in inputs.items()])
    plan = Plan(placement, shape, _read_axes(axis, len(shape)), bool(keepdims), dtype)
    if not is_number(cotangent):
        shapes.require_broadcast_to(
            {"cotangent": shape_of(cotangent)}, plan.result_shape, "the result's shape"
        )
    return plan, inputs, cotangent


def _refuse_masks(given: Mapping[str, Any]) -> None:
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())
    for name, value in given.items():
        if isinstance(value, masked) and np.ma.is_masked(value):
            raise TypeError(f"{name} has masked elements: pass its data, and give them 0 in b")


def _read_axes(axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(rank))
    try:
        is_sequence = getattr(axis, "ndim", 0) > 0 or not hasattr(axis, "__index__")
        listed = [operator.index(item) for item in (axis if is_sequence else [axis])]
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
