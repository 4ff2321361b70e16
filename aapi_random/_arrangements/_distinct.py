"""Different indices, each equally likely."""

import math

import numpy as np

from .._arrays import Array
from .._engine.draw_plan import guard
from .._engine.key_source import Key
from .._engine.operation import Inputs, Task
from .._libraries import HOST, Placement
from ..stats._laws.integers import INTEGERS
from ._order import ORDER
from ._swaps import can_swap, swap
from .indices import composed, is_many, pieces, stage


def is_start_of_permutation(picks: int, population: int) -> bool:
    return 4 * picks > population


def distinct(placement: Placement, key: Key, span: slice, population: int) -> Array:
    """The first different values in a run of draws, or the start of a permutation."""
    xp, picks = placement.xp, span.stop
    if is_start_of_permutation(picks, population):
        is_large = placement is HOST and is_many(population) and population < 2**31
        if is_large and can_swap(key, np.empty(0)):
            guard(key, HOST)
            return swap(key, np.arange(population, dtype=np.int32), 0)[:picks].astype(np.int64)
        return xp.asarray(stage(ORDER, key, population, placement)[:picks], copy=True)
    # A draw repeats an earlier one with a chance below picks / population. So many spare draws
    # fall short with a chance below 2**-64.
    repeats = picks * picks / (population - picks)
    count = picks + math.ceil(repeats + 12 * math.sqrt(repeats) + 48)
    if placement is not HOST:
        return stage(_REPEATS_LAST, key, count, placement, population)[:picks]
    values = stage(INTEGERS, key, count, HOST, 0, population - 1, 1, dtype="int64")
    return values[_is_first(values, population)][:picks]


def _repeats_last(task: Task, placement: Placement, inputs: Inputs) -> Array:
    """A run of draws, with those that repeat an earlier one moved to its end."""
    xp, (count,), last = placement.xp, task.part.shape, int(inputs["population"]) - 1
    values = stage(
        INTEGERS, inputs["key"], count, placement, 0, last, 1, dtype=placement.widest()[1]
    )
    order = xp.argsort(values, stable=True)
    ranked = xp.take(values, order)
    is_repeat = xp.concat([ranked[:1] < 0, ranked[1:] == ranked[:-1]])
    turns = xp.where(is_repeat, xp.full_like(order, count), order)
    return xp.take(ranked, xp.argsort(turns, stable=True))


_REPEATS_LAST = composed(
    "choice",
    {"population": None},
    _repeats_last,
    label="draws with repeats last",
    kernel="arrangements/repeats_last",
    whole_rows=True,
)


def _is_first(values: Array, population: int) -> Array:
    """In NumPy, which sorts values with their places in their low bits far faster than indices."""
    bits = len(values).bit_length()
    if is_packed := population << bits <= 2**63:
        order = values << bits
        for piece in pieces(len(values)):
            order[piece] |= np.arange(piece.start, piece.stop)
        order.sort()
    else:
        order = np.argsort(values, stable=True)
    is_first = np.ones(len(values), bool)
    for piece in pieces(len(values)):
        places = order[piece.start : piece.stop + 1]
        ranked = places >> bits if is_packed else values[places]
        is_first[places[1:][ranked[1:] == ranked[:-1]] & (1 << bits) - 1] = False
    return is_first


def _recipe(task: Task, placement: Placement, inputs: Inputs) -> Array:
    return distinct(placement, inputs["key"], slice(0, *task.part.shape), int(inputs["population"]))


DISTINCT = composed(
    "choice", {"population": None}, _recipe, label="distinct choice", has_regions=False
)
