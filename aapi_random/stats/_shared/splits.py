"""Counts split among categories: halved again and again, with one draw for each split.

Without a kernel, a level of the tree is one element-wise call, so k categories take log2(k) calls.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._arrays import Array, dtypes
from ..._arrays.shapes import is_number
from ..._engine.operation import Draw, Inputs, Task
from ..._engine.regions import in_rows
from ..._engine.rules import FLOAT32_COUNT_LIMIT, Relation
from ..._engine.runner import run
from ..._libraries import Placement
from ..._random.counts import fit_message
from ..._random.philox import Purpose, derive


def pair_sums(placement: Placement, weights: Array) -> list[Array]:
    """The levels of a binary tree of sums along the last axis, from the leaves to the root.

    Each but the root is padded with 0 to an even length. The order of additions is fixed, so
    every library gets the same bits.
    """
    xp, levels = placement.xp, []
    while weights.shape[-1] > 1:
        if weights.shape[-1] % 2:
            weights = xp.concat([weights, xp.zeros_like(weights[..., :1])], axis=-1)
        levels.append(weights)
        weights = weights[..., 0::2] + weights[..., 1::2]
    return [*levels, weights]


def split_down(
    task: Task,
    placement: Placement,
    inputs: Inputs,
    total: Array,
    levels: list[Array],
    is_valid: Array,
    to_left: Callable[..., Array],
) -> list[Array]:
    """The counts at the leaves, from splitting the total down the tree of ``levels``.

    ``to_left(stage, counts, left_weights, right_weights)`` splits each node of a level, by drawing
    ``stage(sampler, *parameters)``.
    """
    xp, (*rows, length) = placement.xp, task.part.shape
    if 0 in task.part.shape:
        return [placement.convert(np.empty(task.part.shape), task.dtype)]
    counts = xp.broadcast_to(total, (*rows, 1))
    for depth, weights in enumerate(levels[-2::-1]):
        nodes = weights.shape[-1] // 2
        counts = counts[..., :nodes]
        # Node j of the whole draw's row i is at position i * nodes + j.
        level, stream = in_rows(task, inputs, 1, nodes)
        stream["key"] = derive(stream["key"], Purpose.STAGE, depth)
        left = to_left(
            partial(_stage, placement, level, stream),
            counts,
            weights[..., 0::2],
            weights[..., 1::2],
        )
        counts = xp.reshape(xp.stack([left, counts - left], axis=-1), (*rows, 2 * nodes))
    counts = counts[..., :length]
    reach = 2**63 - 1 if placement.has("float64") else FLOAT32_COUNT_LIMIT
    is_valid = is_valid & (total <= min(int(dtypes.limits(task.dtype)[1]), reach))
    marked = xp.where(xp.all(is_valid, axis=-1, keepdims=True), counts, xp.full_like(counts, -1))
    return [placement.convert(marked, task.dtype)]


def _stage(
    placement: Placement, level: Task, stream: Inputs, sampler: Draw, *values: Array
) -> Array:
    task = level._replace(operation=sampler, dtype=placement.widest()[1])
    return run(task, placement, {**stream, **dict(zip(sampler.inputs, values, strict=True))})[0]


def whole_totals(placement: Placement, total: Array) -> Array:
    """The totals as integers with a last axis of length 1, and -1 for one that is not whole."""
    real, integer = placement.widest()
    whole = placement.convert(total, integer)
    if not isinstance(total, int) and (is_number(total) or "float" in dtypes.name_of(total.dtype)):
        is_whole = placement.convert(whole, real) == placement.convert(total, real)
        whole = placement.xp.where(is_whole, whole, placement.xp.full_like(whole, -1))
    return whole[..., None]


def slabs(weights: Array) -> list[Any]:
    """Slices of the first axis of NumPy's weights, so that their rows' sums take little memory."""
    if not isinstance(weights, np.ndarray) or weights.ndim < 2:
        return [...]
    step = max(2**16 // max(math.prod(weights.shape[1:-1]), 1), 1)
    return [slice(start, start + step) for start in range(0, len(weights), step)]


def rows_of_counts(
    name: str, inputs: Any, generic: Any, total: str, check: Any, label: str = ""
) -> Draw:
    """A draw of rows of counts, from the input ``total`` and one with the categories' weights."""
    return Draw(
        name,
        inputs,
        np.errstate(all="ignore")(generic),
        kernel=f"arrangements/{label or name}",
        label=label,
        cores=[own for own in inputs if own != total],
        check_rows=check,
        shares="pvals" * ("pvals" in inputs),
        values="count",
        whole_rows=True,
        fits=lambda top: Relation(
            fit_message(top), {total: max}, lambda xp, n: n <= top, exact=True
        ),
        is_composed=True,
    )
