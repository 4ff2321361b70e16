"""Uniformly random orders, by the inside-out shuffle of Fisher and Yates.

Step i draws a partner j from 0 to i, copies place j to place i, and writes i at place j. The CPU
takes the steps in turn, and a device traces each place back through them. Without a kernel the same
order comes from sorting the partners.
"""

import math

from .._arrays import Array, Namespace
from .._engine.operation import Inputs, Task
from .._libraries import Placement
from ..stats._laws.integers import INTEGERS
from .indices import composed, stage


def _order(task: Task, placement: Placement, inputs: Inputs) -> Array:
    """For each row along the last axis, its indices in a random order."""
    xp, shape, integer = placement.xp, task.part.shape, placement.widest()[1]
    steps = xp.arange(math.prod(shape), dtype=getattr(xp, integer), device=placement.device)
    if 0 in shape:
        return xp.reshape(steps, shape)
    within_row = steps % shape[-1]
    partners = stage(INTEGERS, inputs["key"], None, placement, 0, within_row, 1, dtype=integer)
    row_starts = steps - within_row
    return xp.reshape(_after_swaps(xp, steps, row_starts + partners, shape[-1]) - row_starts, shape)


ORDER = composed(
    "permutation", {}, _order, kernel="arrangements/permutation", whole_rows=True, has_request=True
)


def _after_swaps(xp: Namespace, steps: Array, partners: Array, length: int) -> Array:
    """What each place holds in the end: the last step that wrote there, or else what it copied."""
    by_partner = xp.argsort(partners, stable=True)
    places = xp.take(partners, by_partner)
    # A step copies what the step before it with the same partner wrote. The first such step copies
    # what its partner once copied, which is marked by a negative pointer to that partner.
    follows = xp.concat([places[:1] < 0, places[1:] == places[:-1]])
    copied = xp.take(xp.where(follows, xp.roll(by_partner, 1), ~places), xp.argsort(by_partner))
    # Each round doubles the pointers' reach. A chain is about log(length) long, and passes 256
    # with a chance far below 2**-64.
    for _ in range(min(length.bit_length(), 8)):
        copied = xp.where(copied < 0, xp.take(copied, xp.where(copied < 0, ~copied, steps)), copied)
    last = xp.searchsorted(places, steps, side="right") - 1
    return xp.where(xp.take(places, last) == steps, xp.take(by_partner, last), copied)
