"""Builds Cubed's plan for a task that runs block by block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cubed
import numpy as np
from cubed.utils import get_item, normalize_chunks

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape
from .._engine.operation import Inputs, Task
from .._libraries import Placement
from .chunked import BlockOutput, BlockTask, Chunks, Graph, is_constant


class _CubedGraph(Graph):
    def normalized(self, chunks: Any, shape: Shape, dtype: Any) -> Any:
        return normalize_chunks(chunks, shape, dtype=dtype)

    def chunked(self, x: Array, chunks: Any = "auto") -> Array:
        if not isinstance(x, cubed.Array):
            return cubed.from_array(np.array(x), chunks, spec=self.placement.device)
        if chunks == "auto":
            return x
        if isinstance(chunks, dict):
            chunks = tuple(chunks.get(axis, sizes) for axis, sizes in enumerate(x.chunks))
        return x.rechunk(tuple(max(*own, 1) for own in self.normalized(chunks, x.shape, x.dtype)))

    def unified(self, arrays: Sequence[Array]) -> tuple[list[Array], Chunks]:
        """Along each axis, the smallest chunks of the arrays that are not broadcast along it."""
        along = (
            [own for own in axis if own != (1,)]
            for axis in zip(*(x.chunks for x in arrays), strict=True)
        )
        chunks = [max(listed, key=len, default=(1,)) for listed in along]
        cuts = (
            [own if n > 1 else -1 for n, own in zip(x.shape, chunks, strict=True)] for x in arrays
        )
        return [self.chunked(x, tuple(own)) for x, own in zip(arrays, cuts, strict=True)], chunks

    def fill(self, task: Task, inputs: Inputs, chunks: Chunks) -> Array:
        """Blocks are paired from the last axis, so each array gets a core axis of some length."""
        dtype, has_rows = dtypes.numpy_dtype(task.dtype), task.operation.whole_rows
        arrays = [
            x if task.has_core(name) else cubed.expand_dims(x, axis=-1)
            for name, x in inputs.items()
            if not is_constant(name, x)
        ]
        padded = tuple(chunks) if has_rows else (*chunks, (1,))
        shape, spec = tuple(map(sum, padded)), self.placement.device
        grid = cubed.empty(shape, dtype=dtype, chunks=padded, spec=spec)
        draw = _DrawnBlock(BlockTask(task, inputs, squeezed=(-1,)), chunks)
        drawn = cubed.map_blocks(draw.__call__, grid, *arrays, dtype=dtype, chunks=padded)
        return drawn if has_rows else cubed.squeeze(drawn, axis=-1)

    def outputs(
        self, block_task: BlockTask, arrays: Sequence[Array], wanted: Sequence[BlockOutput]
    ) -> list[Array]:
        """Cubed stores each array by itself, so each output has a pass of its own."""

        def each_block(number: int, output: BlockOutput) -> Array:
            def block(*blocks: Array) -> Array:
                return output.block(block_task(*blocks)[number])

            return cubed.map_blocks(block, *arrays, dtype=output.dtype, chunks=tuple(output.chunks))

        return [each_block(*numbered) for numbered in enumerate(wanted)]


@dataclass
class _DrawnBlock:
    block_task: BlockTask
    chunks: Chunks

    def __call__(self, grid: Array, *blocks: Array, block_id: Any = None) -> Array:
        region = get_item(self.chunks, block_id[: len(self.chunks)])
        return self.block_task(*blocks, region).reshape(grid.shape)


def run(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    return _CubedGraph(placement).run(task, inputs)
