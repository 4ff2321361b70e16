"""Runs tasks block by block on Dask arrays, each block on NumPy and the CPU kernels."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.layers import ArraySliceDep

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape, is_number
from .._engine import dispatch
from .._engine.key_source import read_key
from .._engine.operation import Inputs, Task
from .._engine.runner import run_block, runner_for
from .._engine.threads import single_threaded
from .._libraries import Placement
from .._libraries.inputs import read

# How many partial results one task of a reduction joins.
_FAN_IN = 64


def run(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    operation = task.operation
    if operation.kind == "draw":
        return [_fill(task, inputs)]
    if operation.kind == "map":
        return _map(task, inputs)
    if operation.merge:
        return _reduce(task, placement, inputs)
    blocks = {
        name: placement.library.read_lazily(x, partial(read, name)) for name, x in inputs.items()
    }
    return runner_for(task, placement).compute(task, blocks)


def _is_constant(name: str, value: Array) -> bool:
    return is_number(value) or (name == "key" and not isinstance(value, da.Array))


class _BlockTask:
    """Keeps a task's numbers and key, and is called with a block of each other input.

    Those without core axes come with a length of 1 at ``squeezed``.
    """

    def __init__(self, task: Task, inputs: Inputs, squeezed: Shape = ()) -> None:
        self.task, self.backend, self.squeezed = task, dispatch.preferred(), squeezed
        self.constants = {name: x if _is_constant(name, x) else None for name, x in inputs.items()}

    def __call__(self, *blocks: Array) -> Any:
        rest, task = iter(blocks), self.task
        inputs = {
            name: self._block(name, next(rest)) if x is None else x
            for name, x in self.constants.items()
        }
        # A draw's last argument is its region.
        for region in rest:
            task = task._replace(part=task.part.cut(region))
        # Dask already runs a task on each core.
        with single_threaded():
            results = run_block(task, self.backend, inputs)
        return results[0] if task.operation.kind == "draw" else results

    def _block(self, name: str, block: Array) -> Array:
        if name == "key":
            return read_key(read(name, block))
        return (
            block if self.task.has_core(name) or not self.squeezed else block.squeeze(self.squeezed)
        )


def _choose_chunks(task: Task, inputs: Inputs) -> tuple[Shape, ...]:
    """The chunks that were asked for, or else those of the inputs, or else Dask's automatic ones.

    They are for the leading axes where there are rows, and a row is never cut.
    """
    (asked, whole_rows), shape, dtype = task.chunks, task.part.shape, dtypes.numpy_dtype(task.dtype)
    batch = len(shape) - whole_rows
    if asked is None:
        asked = ["auto"] * batch
        for name, x in inputs.items():
            leading = x.chunks[: x.ndim - task.has_core(name)] if isinstance(x, da.Array) else ()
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


def _fill(task: Task, inputs: Inputs) -> Array:
    """An input's core axis comes whole, and the axes before it broadcast to the result's."""
    chunks = _choose_chunks(task, inputs)
    index, batch = tuple(range(len(chunks))), len(chunks) - task.operation.whole_rows
    arguments, unused = [], count(len(index))
    for name, x in inputs.items():
        if _is_constant(name, x):
            continue
        own = int(task.has_core(name))
        axes = index[batch - (x.ndim - own) : batch]
        cuts = [-1 if x.shape[i] == 1 else chunks[axis] for i, axis in enumerate(axes)] + [-1] * own
        x = x.rechunk(tuple(cuts)) if isinstance(x, da.Array) else da.from_array(x, tuple(cuts))
        arguments += [x, (*axes, *islice(unused, own))]
    task = task._replace(chunks=(None, False))
    return da.blockwise(
        _BlockTask(task, inputs),
        index,
        *arguments,
        ArraySliceDep(chunks),
        index,
        adjust_chunks=dict(enumerate(chunks)),
        align_arrays=False,
        concatenate=True,
        name=f"{task.operation.name}-{tokenize(task, dict(inputs), chunks, dispatch.preferred())}",
        meta=np.empty((0,) * len(index), dtypes.numpy_dtype(task.dtype)),
    )


def _aligned(task: Task, inputs: Inputs, whole_axes: Shape = ()) -> tuple[list[Array], Any]:
    """The arrays among the inputs, with one rank and matching chunks, and the common chunks."""
    index, arrays = tuple(range(len(task.operation.shape(inputs)))), []
    for name, x in inputs.items():
        if not is_number(x):
            x = x if isinstance(x, da.Array) else da.from_array(x)
            x = x[..., None] if whole_axes and not task.has_core(name) else x
            x = x[(None,) * (len(index) - x.ndim)]
            arrays.append(x.rechunk(dict.fromkeys(whole_axes, -1)) if whole_axes else x)
    chunks, arrays = da.unify_chunks(*(item for x in arrays for item in (x, index)))
    return arrays, [chunks[axis] for axis in index]


def _each_block(
    function: Callable[..., Any], arrays: Sequence[Array], chunks: Any, dtype: Any, name: str
) -> Array:
    """One task for each block of the broadcast arrays. ``chunks`` are those of the result."""
    index = tuple(range(len(chunks)))
    return da.blockwise(
        function,
        index,
        *(item for x in arrays for item in (x, index)),
        adjust_chunks=dict(enumerate(chunks)),
        align_arrays=False,
        token=name,
        meta=np.empty((0,) * len(index), dtype),
    )


def _collapsed(chunks: Sequence[Shape], axes: Sequence[int]) -> list[Shape]:
    """The chunks once each block is reduced along these axes, which are kept."""
    return [(1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(chunks)]


def _pick(number: int, added: Shape, ndim: int, dtype: Any, results: Any) -> Array:
    return np.array(np.expand_dims(results[number], added), dtype, ndmin=ndim, copy=None)


def _map(task: Task, inputs: Inputs) -> list[Array]:
    """Core axes are not cut. A summed output is the sum of the blocks' own."""
    operation, dtype = task.operation, dtypes.numpy_dtype(task.dtype)
    core = operation.core_axes(task, operation.shape(inputs))
    arrays, chunks = _aligned(task, inputs, core)
    packed = _each_block(_BlockTask(task, inputs, core), arrays, chunks, object, operation.name)
    results = []
    for i, shape in enumerate(operation.result_shapes(task, inputs)):
        name, source = operation.outputs[task.outputs[i]]
        added = () if source in operation.cores else core
        padded = (1,) * (len(chunks) - len(shape) - len(added)) + shape + (1,) * len(added)
        short = tuple(axis for axis, length in enumerate(padded) if length == 1)
        is_summed = any(len(chunks[axis]) > 1 for axis in short)
        working = np.float64 if is_summed else dtype
        pick = partial(_pick, i, (-1,) * len(added), len(chunks), working)
        parts = _each_block(pick, [packed], _collapsed(chunks, short), working, name)
        total = parts.sum(short, keepdims=True).astype(dtype) if is_summed else parts
        results.append(total.squeeze(added)[(0,) * (len(chunks) - len(added) - len(shape))])
    return results


def _reduce(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    """In one pass over the inputs. The blocks' outputs are merged until one is left."""
    merge, working = task.operation.merge, dtypes.precision_of(task.dtype)
    every = tuple(range(len(task.operation.outputs)))
    step = task._replace(dtype=working, outputs=every, keepdims=True)
    while True:
        arrays, chunks = _aligned(step, inputs)
        reduced, name = _collapsed(chunks, task.axes), step.operation.name
        packed = _each_block(_BlockTask(step, inputs), arrays, reduced, object, name)
        outputs = [
            _each_block(
                partial(_pick, i, (), len(chunks), working), [packed], reduced, working, name
            )
            for i in every
        ]
        if not (cut := [axis for axis in task.axes if len(chunks[axis]) > 1]):
            break
        step = step._replace(operation=merge.operation())
        merged = (x.rechunk({cut[-1]: _FAN_IN}) for x in outputs)
        inputs = dict(zip(step.operation.inputs, merged, strict=True))
    outputs = [x if task.keepdims else x.squeeze(task.axes) for x in outputs]
    results = merge.finish(task, placement.xp, *outputs)
    return [x.astype(dtypes.numpy_dtype(task.dtype)) for x in results]
