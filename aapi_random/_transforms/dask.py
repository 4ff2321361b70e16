"""Builds Dask's graph for a task that runs block by block."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from typing import Any

import dask.array as da
import numpy as np
from dask.base import normalize_token, tokenize
from dask.layers import ArraySliceDep

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape
from .._engine import dispatch
from .._engine.operation import Inputs, Operation, Task
from .._libraries import Placement
from .chunked import BlockOutput, BlockTask, Chunks, Graph, is_constant

# A label names an operation in every process, whereas its fields hold closures and graphs.
normalize_token.register(Operation, repr)


class _DaskGraph(Graph):
    def normalized(self, chunks: Any, shape: Shape, dtype: Any) -> Any:
        return da.core.normalize_chunks(chunks, shape, dtype=dtype)

    def chunked(self, x: Array, chunks: Any = "auto") -> Array:
        if isinstance(x, da.Array):
            return x if chunks == "auto" else x.rechunk(chunks)
        return da.from_array(x, chunks)

    def unified(self, arrays: Sequence[Array]) -> tuple[list[Array], Chunks]:
        index = tuple(range(arrays[0].ndim))
        chunks, arrays = da.unify_chunks(*(item for x in arrays for item in (x, index)))
        return list(arrays), [chunks[axis] for axis in index]

    def fill(self, task: Task, inputs: Inputs, chunks: Chunks) -> Array:
        index, batch = tuple(range(len(chunks))), len(chunks) - task.operation.whole_rows
        arguments, unused = [], count(len(index))
        for name, x in inputs.items():
            if not is_constant(name, x):
                own = int(task.has_core(name))
                arguments += [x, (*index[batch - (x.ndim - own) : batch], *islice(unused, own))]
        token = tokenize(task, dict(inputs), chunks, dispatch.preferred())
        return da.blockwise(
            BlockTask(task, inputs),
            index,
            *arguments,
            ArraySliceDep(chunks),
            index,
            adjust_chunks=dict(enumerate(chunks)),
            align_arrays=False,
            concatenate=True,
            name=f"{task.operation.name}-{token}",
            meta=np.empty((0,) * len(index), dtypes.numpy_dtype(task.dtype)),
        )

    def outputs(
        self, block_task: BlockTask, arrays: Sequence[Array], wanted: Sequence[BlockOutput]
    ) -> list[Array]:
        """One task of the graph gives all the outputs of a block, so it is read only once."""
        name = block_task.task.operation.name
        packed = _each_block(block_task, arrays, wanted[0].chunks, object, name)
        return [
            _each_block(partial(_pick, i, own), [packed], own.chunks, own.dtype, name)
            for i, own in enumerate(wanted)
        ]


def _pick(number: int, output: BlockOutput, results: Any) -> Array:
    return output.block(results[number])


def _each_block(
    function: Callable[..., Any], arrays: Sequence[Array], chunks: Chunks, dtype: Any, name: str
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


def run(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    return _DaskGraph(placement).run(task, inputs)
