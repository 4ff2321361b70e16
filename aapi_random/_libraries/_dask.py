"""Runs functions block by block on Dask arrays, each task on NumPy and the CPU kernels."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count, islice
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.layers import ArraySliceDep

from .. import _dispatch
from .._arrays import Array, dtypes
from .._arrays.inputs import as_input, is_number, shape_of
from .._arrays.shapes import Shape
from .._threads import single_threaded
from ._function import Function, Inputs
from ._task import Task

# How many partial results one task of a reduction joins.
_FAN_IN = 64


class _BlockTask(Task):
    """Dask already runs a task on each core."""

    def __call__(self, *blocks: Array) -> Any:
        with single_threaded():
            return super().__call__(*blocks)


def require_known_shapes(inputs: Inputs) -> None:
    """Raise for a Dask array whose shape depends on its values."""
    for name, value in inputs.items():
        if isinstance(value, da.Array) and any(map(math.isnan, value.shape)):
            raise ValueError(f"{name} has an unknown shape: call its compute_chunk_sizes() first")


def choose_chunks(
    asked: Any,
    shape: Shape,
    dtype: np.dtype[Any],
    whole_rows: bool,
    inputs: Inputs,
    own_axes: Mapping[str, int],
) -> tuple[Shape, ...]:
    """The chunks that were asked for, or else those of the inputs, or else Dask's automatic ones.

    They are for the leading axes where there are rows, and a row is never cut.
    """
    batch = len(shape) - whole_rows
    if asked is None:
        asked = ["auto"] * batch
        for name, x in inputs.items():
            leading = x.chunks[: x.ndim - own_axes[name]] if isinstance(x, da.Array) else ()
            for axis, sizes in enumerate(leading, batch - len(leading)):
                if sum(sizes) == shape[axis] and asked[axis] == "auto":
                    asked[axis] = sizes
    if whole_rows:
        if isinstance(asked, dict):
            asked = [asked.get(axis, -1) for axis in range(len(shape))]
        elif not isinstance(asked, tuple | list):
            asked = [asked] * batch
        asked = [*asked[:batch], -1] if len(asked) <= len(shape) else asked
    try:
        # Dask's automatic chunks divide by the lengths.
        chunks = da.core.normalize_chunks(-1 if 0 in shape else asked, shape, dtype=dtype)
    except ZeroDivisionError:
        chunks = ((),)
    if not all(sizes and all(0 <= size == int(size) for size in sizes) for sizes in chunks):
        raise ValueError(f"chunks must be positive whole numbers, got {asked!r}")
    return tuple(tuple(map(int, sizes)) for sizes in chunks)


def fill(
    function: Callable[[Inputs, tuple[slice, ...]], Array],
    inputs: Inputs,
    own_axes: Mapping[str, int],
    chunks: tuple[Shape, ...],
    whole_rows: bool,
    dtype: np.dtype[Any],
    name: str,
) -> Array:
    """The array whose block at each region is ``function(the inputs' blocks, region)``.

    An input's own axes come whole, and the axes before them broadcast to the result's leading ones.
    """
    index, batch = tuple(range(len(chunks))), len(chunks) - whole_rows
    arguments, unused = [], count(len(index))
    for label, x in inputs.items():
        if is_number(x):
            continue
        own = own_axes.get(label, 0)
        axes = index[batch - (x.ndim - own) : batch]
        cuts = [-1 if x.shape[i] == 1 else chunks[axis] for i, axis in enumerate(axes)] + [-1] * own
        x = x.rechunk(tuple(cuts)) if isinstance(x, da.Array) else da.from_array(x, tuple(cuts))
        arguments += [x, (*axes, *islice(unused, own))]
    return da.blockwise(
        _BlockTask(function, inputs),
        index,
        *arguments,
        ArraySliceDep(chunks),
        index,
        adjust_chunks=dict(enumerate(chunks)),
        align_arrays=False,
        concatenate=True,
        name=f"{name}-{tokenize(function, dict(inputs), chunks, _dispatch.preferred())}",
        meta=np.empty((0,) * len(index), dtype),
    )


def _aligned(inputs: Inputs, whole_axes: Sequence[int] = ()) -> tuple[list[Array], Any]:
    """The arrays among the inputs, with one rank and matching chunks, and the common chunks."""
    require_known_shapes(inputs)
    arrays = [da.asarray(x) for x in inputs.values() if not is_number(x)]
    index = tuple(range(max(x.ndim for x in arrays)))
    arrays = [x[(None,) * (len(index) - x.ndim)] for x in arrays]
    if whole_axes:
        arrays = [x.rechunk(dict.fromkeys(whole_axes, -1)) for x in arrays]
    chunks, arrays = da.unify_chunks(*(item for x in arrays for item in (x, index)))
    return arrays, [chunks[axis] for axis in index]


def _map(
    task: Callable[..., Any], arrays: Sequence[Array], chunks: Any, dtype: Any, name: str
) -> Array:
    """One task for each block of the broadcast arrays. ``chunks`` are those of the result."""
    index = tuple(range(len(chunks)))
    return da.blockwise(
        task,
        index,
        *(item for x in arrays for item in (x, index)),
        adjust_chunks=dict(enumerate(chunks)),
        align_arrays=False,
        token=name,
        meta=np.empty((0,) * len(index), dtype),
    )


def _collapsed(chunks: Sequence[Shape], axes: Sequence[int]) -> list[Shape]:
    """The chunks once each block is reduced along these axes, which are kept."""
    axes = [axis % len(chunks) for axis in axes]
    return [(1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(chunks)]


def _value_block(function: Function, inputs: Inputs) -> Array:
    return np.expand_dims(function.value(inputs), function.axes)


def evaluate(function: Function, inputs: Inputs) -> Array:
    """The function's value, lazily. The axes that it takes in are not cut."""
    arrays, chunks = _aligned(inputs, function.axes)
    task, dtype = (
        _BlockTask(partial(_value_block, function), inputs),
        dtypes.numpy_dtype(function.dtype),
    )
    kept = _map(task, arrays, _collapsed(chunks, function.axes), dtype, function.name)
    return kept.squeeze(function.axes)


def _gradient_block(function: Function, wrt: Sequence[str], inputs: Inputs) -> Inputs:
    *names, last = inputs
    cotangent = inputs[last] if is_number(inputs[last]) else inputs[last].squeeze(function.axes)
    own = {name: inputs[name] for name in names}
    return function.vjp(own, as_input("cotangent", cotangent), wrt)


def _pick(name: Any, ndim: int, dtype: Any, found: Any) -> Array:
    return np.array(found[name], dtype, ndmin=ndim, copy=None)


def gradients(function: Function, inputs: Inputs, cotangent: Array, wrt: Sequence[str]) -> Inputs:
    """The function's gradients, lazily: those of each block, summed where an input broadcasts."""
    if not is_number(cotangent) and function.axes:
        ndim = max(len(shape_of(x)) for x in inputs.values())
        cotangent = cotangent[(None,) * (ndim - len(function.axes) - cotangent.ndim)]
        cotangent = np.expand_dims(cotangent, function.axes)
    given = {**inputs, "cotangent": cotangent}
    arrays, chunks = _aligned(given, function.axes)
    task = _BlockTask(partial(_gradient_block, function, list(wrt)), given)
    packed = _map(task, arrays, chunks, object, f"{function.name}_vjp")
    found, dtype = {}, dtypes.numpy_dtype(function.dtype)
    for name in wrt:
        shape = shape_of(inputs[name])
        padded = (1,) * (len(chunks) - len(shape)) + shape
        summed = tuple(axis for axis, length in enumerate(padded) if length == 1)
        working = np.float64 if summed else dtype
        pick = partial(_pick, name, len(chunks), working)
        parts = _map(pick, [packed], _collapsed(chunks, summed), working, name)
        total = parts.sum(summed, keepdims=True).astype(dtype) if summed else parts
        found[name] = total[(0,) * (len(chunks) - len(shape))]
    return found


def _logsumexp_block(logsumexp: Callable[..., Any], axes: Shape, dtype: str, inputs: Inputs) -> Any:
    a = np.asarray(inputs["a"], dtype)
    b = np.asarray(inputs["b"], dtype) if "b" in inputs else None
    return logsumexp(a, axis=axes, b=b, keepdims=True, return_sign=True)


def logsumexp_by_blocks(
    logsumexp: Callable[..., Any], inputs: Inputs, axes: Shape, dtype: str
) -> tuple[Array, Array]:
    """log|sum| and the sign, with ``axes`` kept, in one pass over "a" and perhaps "b".

    The logsumexp of the blocks' results, weighted by their signs, is that of the whole.
    """
    working = dtypes.precision_of(dtype)
    while True:
        arrays, chunks = _aligned(inputs)
        task = _BlockTask(partial(_logsumexp_block, logsumexp, axes, working), inputs)
        reduced = _collapsed(chunks, axes)
        packed = _map(task, arrays, reduced, object, "logsumexp")
        value, sign = (
            _map(partial(_pick, i, len(chunks), working), [packed], reduced, working, label)
            for i, label in enumerate(["logsumexp-value", "logsumexp-sign"])
        )
        cut = [axis for axis in axes if len(chunks[axis]) > 1]
        if not cut:
            return value.astype(dtypes.numpy_dtype(dtype)), sign.astype(dtypes.numpy_dtype(dtype))
        inputs = {"a": value.rechunk({cut[-1]: _FAN_IN}), "b": sign.rechunk({cut[-1]: _FAN_IN})}
