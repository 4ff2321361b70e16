"""A batch of calls as one task, for ``vmap``."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._arrays import Array, Namespace
from .._arrays.shapes import Part, moved_axis
from .._libraries import HOST, placement_of
from .operation import Inputs, Task


def run_batch(
    run: Callable[[Task, Inputs], Sequence[Array]],
    xp: Namespace,
    task: Task,
    inputs: Inputs,
    batch_axes: Mapping[str, int | None],
    size: int,
) -> list[Array]:
    """The outputs with the batch first, of inputs that have it at these axes or not at all."""
    operation = task.operation
    batched = {
        name: moved_axis(xp, inputs[name], axis, 0)
        for name, axis in batch_axes.items()
        if axis is not None
    }
    members: dict[str, Any] = {**inputs, **{name: _Member(x) for name, x in batched.items()}}
    shapes = operation.result_shapes(task, members)
    if operation.kind == "draw":
        shape, first, strides = task.part
        ranks = {name: len(shape) - operation.whole_rows + task.has_core(name) for name in inputs}
        part = Part((size, *shape), first, (0, *strides))
        whole = task._replace(part=part, batch_rank=task.batch_rank + 1)
    else:
        shape = operation.shape(members)
        rank = len(operation.value_shape(task, shape)) - operation.is_row_valued
        ranks = {name: len(shape) if task.has_core(name) else rank for name in inputs}
        whole = task._replace(axes=tuple(axis + 1 for axis in task.axes))
        # Each member has its own sums, and some input must give the batch its length.
        summed = [operation.outputs[number].summed_to for number in task.outputs]
        for name in filter(None, summed):
            if name not in batched:
                # A library's asarray may warn of an array that has a gradient.
                x = inputs[name]
                x = xp.asarray(x) if placement_of(x) is HOST else x
                batched[name] = xp.broadcast_to(x, (size, *x.shape))
    aligned = {
        name: xp.reshape(x, (size, *[1] * (ranks[name] + 1 - x.ndim), *x.shape[1:]))
        for name, x in batched.items()
    }
    results = run(whole, {**inputs, **aligned})
    return [xp.reshape(x, (size, *shape)) for x, shape in zip(results, shapes, strict=True)]


class _Member:
    """The shape of one member of a batch."""

    def __init__(self, batch: Array) -> None:
        self.shape = tuple(batch.shape[1:])
