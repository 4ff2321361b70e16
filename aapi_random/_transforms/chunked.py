"""Runs tasks block by block on lazy, chunked arrays, each block on NumPy and the CPU kernels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import Shape, is_number
from .._engine import dispatch
from .._engine.key_source import read_key
from .._engine.operation import Inputs, Task
from .._engine.runner import run_block, runner_for
from .._engine.threads import single_threaded
from .._libraries import Placement, is_lazy
from .._libraries.inputs import read

# For each axis, the lengths of the blocks along it.
Chunks: TypeAlias = Sequence[Shape]

# How many partial results one task of a reduction joins.
_FAN_IN = 64


def is_constant(name: str, value: Array) -> bool:
    return is_number(value) or (name == "key" and value.ndim == 1 and not is_lazy(value))


class BlockTask:
    """Keeps a task's numbers and key, and is called with a block of each other input.

    Those without core axes come with a length of 1 at ``squeezed``.
    """

    def __init__(self, task: Task, inputs: Inputs, squeezed: Shape = ()) -> None:
        self.task, self.backend, self.squeezed = task, dispatch.preferred(), squeezed
        self.constants = {name: x if is_constant(name, x) else None for name, x in inputs.items()}

    def __call__(self, *blocks: Array) -> Any:
        rest, task = iter(blocks), self.task
        inputs = {
            name: self._block(name, next(rest)) if x is None else x
            for name, x in self.constants.items()
        }
        # A draw's last argument is its region.
        for region in rest:
            task = task._replace(part=task.part.cut(region))
        # The scheduler already runs a task on each core.
        with single_threaded():
            results = run_block(task, self.backend, inputs)
        return results[0] if task.operation.kind == "draw" else results

    def _block(self, name: str, block: Array) -> Array:
        if name == "key":
            return read_key(read(name, block))
        return (
            block if self.task.has_core(name) or not self.squeezed else block.squeeze(self.squeezed)
        )


class BlockOutput(NamedTuple):
    """One output of a BlockTask as an array, whose blocks get ``added`` last axes of length 1."""

    chunks: Chunks
    dtype: Any
    added: int = 0

    def block(self, result: Array) -> Array:
        padded = np.expand_dims(result, (-1,) * self.added)
        return np.array(padded, self.dtype, ndmin=len(self.chunks), copy=None)


def _collapsed(chunks: Chunks, axes: Sequence[int]) -> Chunks:
    """The chunks once each block is reduced along these axes, which are kept."""
    return [(1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(chunks)]


class Graph(ABC):
    """Cuts a task into blocks. A subclass adds them to its library's graph."""

    def __init__(self, placement: Placement) -> None:
        self.placement, self.xp = placement, placement.xp

    @abstractmethod
    def normalized(self, chunks: Any, shape: Shape, dtype: Any) -> Any:
        """The lengths of the blocks, from any of the library's ways to ask for them."""

    @abstractmethod
    def chunked(self, x: Array, chunks: Any = "auto") -> Array:
        """A NumPy array or one of the library's in these chunks. "auto" keeps any that it has."""

    @abstractmethod
    def unified(self, arrays: Sequence[Array]) -> tuple[list[Array], Chunks]:
        """Arrays of one rank with matching chunks, and the chunks of their broadcast."""

    @abstractmethod
    def fill(self, task: Task, inputs: Inputs, chunks: Chunks) -> Array:
        """A draw in these chunks. The inputs' chunks match them, and leave core axes whole."""

    @abstractmethod
    def outputs(
        self, block_task: BlockTask, arrays: Sequence[Array], wanted: Sequence[BlockOutput]
    ) -> list[Array]:
        """The outputs of a task that runs on each block of unified arrays."""

    def run(self, task: Task, inputs: Inputs) -> Sequence[Array]:
        operation, library = task.operation, self.placement.library
        if operation.kind == "draw":
            return [self._draw(task, inputs)]
        if operation.kind == "map":
            return self._map(task, inputs)
        if operation.merge:
            return self._reduce(task, inputs)
        blocks = {name: library.read_lazily(x, partial(read, name)) for name, x in inputs.items()}
        return runner_for(task, self.placement).compute(task, blocks)

    def _choose_chunks(self, task: Task, inputs: Inputs) -> Chunks:
        """The chunks that were asked for, or else those of the inputs, or else automatic ones.

        They are for the leading axes where there are rows, and a row is never cut.
        """
        (asked, whole_rows), shape = task.chunks, task.part.shape
        batch, dtype = len(shape) - whole_rows, dtypes.numpy_dtype(task.dtype)
        if asked is None:
            asked = ["auto"] * batch
            for name, x in inputs.items():
                leading = x.chunks[: x.ndim - task.has_core(name)] if is_lazy(x) else ()
                first = len(shape) - task.operation.whole_rows - len(leading)
                for axis, sizes in enumerate(leading[: batch - first], first):
                    if sum(sizes) == shape[axis] and asked[axis] == "auto":
                        asked[axis] = sizes
        if whole_rows:
            if isinstance(asked, dict):
                asked = [asked.get(axis, -1) for axis in range(len(shape))]
            elif not isinstance(asked, tuple | list):
                asked = [asked] * batch
            asked = [*asked[:batch], -1] if len(asked) <= len(shape) else asked
        try:
            # Automatic chunks divide by the lengths.
            chunks = self.normalized(-1 if 0 in shape else asked, shape, dtype)
        except ZeroDivisionError:
            chunks = ((),)
        if not all(sizes and all(0 <= size == int(size) for size in sizes) for sizes in chunks):
            raise ValueError(f"chunks must be positive whole numbers, got {asked!r}")
        return tuple(tuple(map(int, sizes)) for sizes in chunks)

    def _draw(self, task: Task, inputs: Inputs) -> Array:
        """An input's core axis comes whole, and the axes before it broadcast to the result's."""
        chunks = self._choose_chunks(task, inputs)
        batch = len(chunks) - task.operation.whole_rows

        def matched(name: str, x: Array) -> Array:
            own = int(task.has_core(name))
            along = zip(x.shape, chunks[batch - (x.ndim - own) : batch], strict=False)
            return self.chunked(x, (*(-1 if n == 1 else sizes for n, sizes in along), *[-1] * own))

        cut = {name: x if is_constant(name, x) else matched(name, x) for name, x in inputs.items()}
        return self.fill(task._replace(chunks=(None, False)), cut, chunks)

    def _aligned(self, task: Task, inputs: Inputs, whole_axes: Shape = ()) -> Any:
        """The arrays among the inputs, with one rank and matching chunks, and the common chunks."""
        rank, arrays = len(task.operation.shape(inputs)), []
        for name, x in inputs.items():
            if not is_number(x):
                x = self.chunked(x)
                x = x[..., None] if whole_axes and not task.has_core(name) else x
                x = x[(*[None] * (rank - x.ndim), ...)]
                arrays.append(self.chunked(x, dict.fromkeys(whole_axes, -1)) if whole_axes else x)
        return self.unified(arrays)

    def _map(self, task: Task, inputs: Inputs) -> list[Array]:
        """Core axes are not cut. A summed output is the sum of the blocks' own."""
        xp, operation, dtype = self.xp, task.operation, dtypes.numpy_dtype(task.dtype)
        core = (len(operation.shape(inputs)) - 1,) if operation.cores else ()
        arrays, chunks = self._aligned(task, inputs, core)
        shapes, wanted, sums = operation.result_shapes(task, inputs), [], []
        for number, shape in zip(task.outputs, shapes, strict=True):
            added = 0 if operation.has_core(number) else len(core)
            padded = (1,) * (len(chunks) - len(shape) - added) + shape + (1,) * added
            short = tuple(axis for axis, length in enumerate(padded) if length == 1)
            sums.append(tuple(axis for axis in short if len(chunks[axis]) > 1))
            working = np.dtype(np.float64) if sums[-1] else dtype
            wanted.append(BlockOutput(_collapsed(chunks, short), working, added))
        results, found = [], self.outputs(BlockTask(task, inputs, core), arrays, wanted)
        for parts, axes, shape, own in zip(found, sums, shapes, wanted, strict=True):
            total = xp.astype(xp.sum(parts, axis=axes, keepdims=True), dtype) if axes else parts
            leading = range(len(chunks) - own.added - len(shape))
            results.append(self._without(total, (*leading, *core[: own.added])))
        return results

    def _reduce(self, task: Task, inputs: Inputs) -> Sequence[Array]:
        """In one pass over the inputs. The blocks' outputs are merged until one is left."""
        merge, working = task.operation.merge, dtypes.precision_of(task.dtype)
        every = tuple(range(len(task.operation.outputs)))
        step = task._replace(dtype=working, outputs=every, keepdims=True)
        while True:
            arrays, chunks = self._aligned(step, inputs)
            wanted = [BlockOutput(_collapsed(chunks, task.axes), np.dtype(working))] * len(every)
            outputs = self.outputs(BlockTask(step, inputs), arrays, wanted)
            if not (cut := [axis for axis in task.axes if len(chunks[axis]) > 1]):
                break
            step = step._replace(operation=merge.operation())
            merged = (self.chunked(x, {cut[-1]: _FAN_IN}) for x in outputs)
            inputs = dict(zip(step.operation.inputs, merged, strict=True))
        outputs = [x if task.keepdims else self._without(x, task.axes) for x in outputs]
        results = merge.finish(task, self.xp, *outputs)
        return [self.xp.astype(x, dtypes.numpy_dtype(task.dtype), copy=False) for x in results]

    def _without(self, x: Array, axes: Shape) -> Array:
        return self.xp.squeeze(x, axis=axes) if axes else x
