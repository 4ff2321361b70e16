"""An index for each row of weights, by a walk down a tree of their sums.

It finds the same index as kernels/rows/categorical.h, up to rounding. Unlike a running sum, a tree
keeps the small weights of a long row on a device that has only float32.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._arrays import Array, Namespace
from .._engine.operation import Inputs, Task
from .._formulas.exact import product_less, two_sum
from .._libraries import Placement
from .draws import Draws
from .places import Places
from .words import shift_right


def _weights(xp: Namespace, name: str, rows: Array) -> Array:
    """Weights scaled so that the largest of each row is 1. A bad row gets a NaN."""
    peak = xp.max(rows, axis=-1, keepdims=True)
    if name == "logits":
        return xp.exp(rows - peak)
    # A compiler may multiply by 1 / peak, which must not be subnormal.
    unit = xp.where(peak > 1, 0.125, xp.ones_like(peak))
    return xp.where(rows >= 0, (rows * unit) / (peak * unit), math.nan)


def _tree(xp: Namespace, weights: Array) -> tuple[list[tuple[Array, Array]], Array]:
    """The left and the right children of each level's nodes from the root down, and the root."""
    levels = []
    while weights.shape[-1] > 1:
        if weights.shape[-1] % 2:
            weights = xp.concat([weights, xp.zeros_like(weights[..., :1])], axis=-1)
        levels.append((weights[..., 0::2], weights[..., 1::2]))
        weights = levels[-1][0] + levels[-1][1]
    return levels[::-1], weights


@np.errstate(all="ignore")
def pick_categories(task: Task, placement: Placement, inputs: Inputs) -> Sequence[Array]:
    xp, shape, (name,) = placement.xp, task.part.shape, task.operation.inputs
    if (size := math.prod(shape)) == 0:
        return [placement.convert(np.empty(shape), task.dtype)]
    real, integer = (getattr(xp, dtype) for dtype in placement.widest())
    rows = placement.convert(inputs[name], placement.widest()[0])
    levels, totals = _tree(xp, _weights(xp, name, rows))
    numbers = xp.arange(math.prod(rows.shape[:-1]), dtype=integer, device=placement.device)
    row = xp.reshape(xp.broadcast_to(xp.reshape(numbers, rows.shape[:-1]), shape), (-1,))

    def at(nodes: Array, index: Array) -> Array:
        return xp.take(xp.reshape(nodes, (-1,)), row * nodes.shape[-1] + index)

    places = Places(task, placement, inputs)
    draws = Draws(placement, places.keys(0, size), places.positions(0, size), real, integer)
    word, index = draws.words(0, wide=True), xp.zeros_like(row)
    total = at(totals, index)
    # The point is kept as a sum of two floats.
    leading = draws.half_open_unit(word[1:])
    trailing = draws.to_real((word[1] & 0xFF) << 21 | shift_right(word[0], 11)) * 2.0**-53
    point, rest = two_sum(leading * total, trailing * total)
    rest = rest + product_less(xp, leading, total, leading * total)
    for lefts, rights in levels:
        past, error = two_sum(point, -at(lefts, index))
        past, error = two_sum(past, error + rest)
        goes_right = (past >= 0) & (at(rights, index) > 0)
        point, rest = xp.where(goes_right, past, point), xp.where(goes_right, error, rest)
        index = 2 * index + draws.to_count(goes_right)
    marked = xp.where(total > 0, index, xp.full_like(index, -1))
    return [xp.reshape(xp.astype(marked, placement.dtype(task.dtype)), shape)]
