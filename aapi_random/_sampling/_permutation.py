"""Permutations of ranges, arrays and lists."""

import operator
from collections.abc import Mapping, MutableSequence
from typing import Any, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._arrays import Array, compat, dtypes
from .._arrays.placement import HOST, Placement, is_array
from .._arrays.shapes import Part, Shape
from ._call import Call
from ._direct import draw_plainly
from ._draw import run
from ._order import ORDER
from ._plan import Plan
from ._sampler import Key, PlaceOptions, Sampler, public


def call_on_items(key: Key, options: Mapping[str, Any], inputs: Mapping[str, Array]) -> Call:
    """The call of a function that picks or reorders the items of one of its inputs."""
    call = Call.of(key, options, inputs, PlaceOptions.__annotations__)
    if call.placement.library == "dask":
        raise TypeError(
            "choice and permutations are drawn as a whole, never by region as Dask needs. "
            "Draw indices with integers(), or in NumPy"
        )
    return call


def draw_indices(sampler: Sampler, call: Call, shape: Shape, **parameters: Array) -> Array:
    """Indices from a composed sampler, in the device's default integer dtype."""
    dtype = dtypes.default(call.placement, "integral")
    return run(Plan(sampler, parameters, Part.of(shape), dtype, call.placement, None), call)


def as_items(x: Any) -> Array:
    """An array of any dtype, strings and objects too. NumPy's subclasses stay what they are."""
    return x if is_array(x) else np.asarray(x)


def placed(items: Array, placement: Placement) -> Array:
    """The items on the device, if they are a NumPy array that must be uploaded."""
    if placement is HOST or not isinstance(items, np.ndarray):
        return items
    name = dtypes.name_of(items.dtype)
    if items.dtype.kind not in "biufc" and name != "bfloat16":
        raise TypeError(f"{placement} cannot hold items of dtype {items.dtype}")
    if name in ("float64", "int64") and not dtypes.has(placement, name):
        narrow = items.astype(name.replace("64", "32"))
        if name == "int64" and (narrow != items).any():
            raise ValueError(f"{placement} has no int64, which these items need")
        items = narrow
    return placement.upload(items)


def _require_mutable(name: str, x: Array) -> None:
    library = Placement.of(x).library
    if library in ("jax", "dask"):
        raise TypeError(f"{name} is a {library} array, which is immutable. Use permutation()")
    if getattr(x, "requires_grad", False):
        raise ValueError(f"{name} requires grad, and writing to it would break its graph")
    if not compat.is_writeable_array(x):
        raise ValueError(f"{name} is read-only")


def _plainly_reordered(key: Key, x: Any) -> Array | None:
    """A NumPy array's slices along its first axis in a random order, if the shortcut serves."""
    if type(x) is np.ndarray and x.ndim and (order := draw_plainly(ORDER, key, len(x))) is not None:
        return x.take(order, 0)
    return None


def _reordered(call: Call, items: Array, axis: int) -> Array:
    axis = normalize_axis_index(axis, items.ndim)
    order = draw_indices(ORDER, call, (items.shape[axis],))
    with call.placement.selected():
        return call.placement.xp.take(items, order, axis=axis)


@public
def permutation(key: Key, x: Any, axis: int = 0, **options: Unpack[PlaceOptions]) -> Array:
    """A copy of ``x`` with its slices along ``axis`` in a random order.

    An integer ``x`` stands for ``arange(x)``.
    """
    if not options and axis == 0:
        if type(x) is int and (order := draw_plainly(ORDER, key, x)) is not None:
            return order
        if (reordered := _plainly_reordered(key, x)) is not None:
            return reordered
    if isinstance(x, int | np.integer):
        normalize_axis_index(axis, 1)
        return draw_indices(ORDER, call_on_items(key, options, {}), (max(operator.index(x), 0),))
    call = call_on_items(key, options, {"x": x})
    return _reordered(call, placed(as_items(x), call.placement), axis)


@public
def shuffle(key: Key, x: Any, axis: int = 0, **options: Unpack[PlaceOptions]) -> None:
    """Reorder the slices of an array along ``axis``, or the items of a list, in place.

    The order is the one that ``permutation`` gives. ``x`` stays where it is, on any generator.
    """
    if not options and axis == 0:
        if type(x) is list and (order := draw_plainly(ORDER, key, len(x))) is not None:
            x[:] = [x[i] for i in order.tolist()]
            return
        is_writeable = type(x) is np.ndarray and x.flags.writeable
        if is_writeable and (reordered := _plainly_reordered(key, x)) is not None:
            x[...] = reordered
            return
    if is_array(x):
        if x.ndim == 0:
            raise TypeError("x must have at least one axis, got a 0-d array")
        _require_mutable("x", x)
        here = Placement.of(x)
        call = call_on_items(key, {**options, "xp": here.xp, "device": here.device}, {"x": x})
        x[...] = _reordered(call, x, axis)
        return
    if not (hasattr(x, "__len__") and hasattr(x, "__setitem__")) or isinstance(x, Mapping):
        raise TypeError(f"x must be an array or a mutable sequence, got {type(x).__name__}")
    if axis != 0:
        raise NotImplementedError("only an array can be shuffled along an axis other than 0")
    call = call_on_items(key, {**options, "xp": np, "device": None}, {})
    items = list(x) if isinstance(x, MutableSequence) else [x[i] for i in range(len(x))]
    for i, j in enumerate(draw_indices(ORDER, call, (len(items),)).tolist()):
        x[i] = items[j]


@public
def permuted(
    key: Key, x: Any, *, axis: int | None = None, out: Array = None, **options: Unpack[PlaceOptions]
) -> Array:
    """``x`` with each of its lines along ``axis`` in a random order of its own.

    With ``axis=None`` all the elements are mixed. ``out`` may be ``x`` itself.
    """
    is_plain = not options and axis is out is None and type(x) is np.ndarray
    if is_plain and (reordered := _plainly_reordered(key, x.ravel())) is not None:
        return reordered.reshape(x.shape)
    call = call_on_items(key, options, {"x": x, "out": out})
    xp, items = call.placement.xp, placed(as_items(x), call.placement)
    shape = tuple(items.shape)
    if out is not None:
        _check_out(out, items)
    if axis is None:
        result = xp.reshape(_reordered(call, xp.reshape(items, (-1,)), 0), shape)
    else:
        axis = normalize_axis_index(axis, len(shape))
        order = draw_indices(ORDER, call, (*shape[:axis], *shape[axis + 1 :], shape[axis]))
        with call.placement.selected():
            result = xp.take_along_axis(items, xp.moveaxis(order, -1, axis), axis=axis)
    if out is None:
        return result
    out[...] = result
    return out


def _check_out(out: Array, items: Array) -> None:
    if not is_array(out):
        raise TypeError(f"out must be an array, got {type(out).__name__}")
    _require_mutable("out", out)
    if tuple(out.shape) != tuple(items.shape):
        raise ValueError(
            f"out must have the same shape as x, {tuple(items.shape)}, got {tuple(out.shape)}"
        )
    if not Placement.of(out).xp.can_cast(items.dtype, out.dtype):
        raise TypeError(f"out has dtype {out.dtype}, which cannot hold {items.dtype} safely")
