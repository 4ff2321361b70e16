"""Draws for a batch of keys in one launch, as ``vmap`` does, but in any library.

Only torch and JAX reach the engine's batching through public calls. This is the one file of the
suite that imports the engine, so that every backend is sent such batches.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from aapi_random._engine import draw_plan
from aapi_random._engine.batching import run_batch
from aapi_random._engine.operation import Inputs, Task
from aapi_random._engine.runner import run
from aapi_random._libraries import Placement, is_array

Step = tuple[Task, Placement, Inputs]


def _steps(draw: Callable[..., Any], key: Any, *parameters: Any) -> list[Step]:
    """The tasks that one call gives to the engine."""
    steps = []

    def note(task: Task, placement: Placement, inputs: Inputs, out: Any) -> Any:
        steps.append((task, placement, inputs))
        return run(task, placement, inputs, out)

    # A key that is a list is left to the plan, which the native replay would go around.
    with mock.patch.object(draw_plan, "run", note):
        draw(key.tolist(), *parameters)
    return steps


def _as_batch(members: Sequence[Step], shape: tuple[int, ...]) -> Any:
    """The members' results from one task, which has a batch axis for each axis of ``shape``."""
    task, placement, inputs = members[0]
    xp, stacks = placement.xp, {}
    for name, first in inputs.items():
        column = [own[name] for _, _, own in members]
        if name == "key" and np.any(np.not_equal(column, first)):
            # NumPy keeps the negative strides.
            stacks[name] = placement.upload(np.flip(np.flip(column).copy()))
        elif name != "key" and is_array(first) and any(x is not first for x in column):
            stacks[name] = xp.stack([xp.asarray(x, device=placement.device) for x in column])
    results: list[Any] = []

    def add_axis(task: Task, inputs: Inputs, rank: int) -> Sequence[Any]:
        """As in nested calls of vmap, the last axis of the batch is added first."""
        if rank > len(shape):
            results.extend(run(task, placement, inputs))
        else:
            length, count = shape[-rank], math.prod(shape[-rank:])
            grown = {
                name: xp.reshape(x[:count, ...], (length, *inputs[name].shape))
                for name, x in stacks.items()
            }
            axes, rest = dict.fromkeys(grown, 0), partial(add_axis, rank=rank + 1)
            run_batch(rest, xp, task, {**inputs, **grown}, axes, length)
        # The caller knows only of the axes so far.
        return [results[0][(0,) * (len(shape) + 1 - rank) + (...,)]]

    add_axis(task, inputs, 1)
    return xp.reshape(results[0], (len(members), *task.part.shape))


def batched(
    draw: Callable[..., Any], members: Sequence[Sequence[Any]], shape: tuple[int, ...]
) -> list[tuple[Any, list[Any]]]:
    """For each task of ``draw(*member)``, the results of all members as one batch, and one by one.

    A member is a key and any parameters, and ``shape`` is the shape of the batch. What differs
    between the members gets the batch's axes.
    """
    calls = [_steps(draw, *member) for member in members]
    # A call may add tasks of its own at the end, to replace repeated picks.
    steps = zip(*calls, strict=False)
    return [(_as_batch(step, shape), [run(*own)[0] for own in step]) for step in steps]
