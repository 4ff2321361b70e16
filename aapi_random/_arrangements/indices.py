"""Draws of indices and of random orders, and how one is composed from other draws."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import Array, Namespace
from .._engine.draw_plan import settle
from .._engine.key_source import Key, KeySource
from .._engine.operation import Draw, Inputs, Task
from .._engine.options import PlaceOptions
from .._engine.plans import draw
from .._libraries import HOST, Placement, Portable
from ..stats._laws.integers import INTEGERS
from .items import Given

# The option "the items" only says on which device the indices are wanted.
_OPTIONS = frozenset({*PlaceOptions.__annotations__, "the items", "region"})
# Arguments of these types leave a result in NumPy. Testing for them is much quicker than `settle`.
_NUMPY_TYPES = frozenset({np.ndarray, Portable, type(None)})
# The most indices that a call holds at once, where it must bound its memory.
PIECE = 2**16

INDICES = replace(INTEGERS, label="indices", values="index", options=_OPTIONS)


def composed(name: str, inputs: Any, recipe: Callable[..., Array], **fields: Any) -> Draw:
    """A draw of indices that ``recipe(task, placement, inputs)`` makes from other draws."""

    def generic(task: Any, placement: Placement, inputs: Any) -> list[Array]:
        index = recipe(task, placement, inputs)
        return [placement.xp.astype(index, placement.dtype(task.dtype), copy=False)]

    # Picks that depend on one another are drawn as a whole row.
    fields.setdefault("has_regions", not fields.get("whole_rows"))
    fields.setdefault("takes_key_batches", False)
    return Draw(name, inputs, generic, values="index", options=_OPTIONS, is_composed=True, **fields)


def stage(
    sampler: Draw, key: Key, size: Any, placement: Placement, *values: Any, **options: Any
) -> Array:
    """One of the draws of a recipe. Nothing is checked."""
    options["xp"], options["validate"] = placement.xp, False
    if placement is not HOST:
        options["device"] = placement.device
    return draw(sampler, key, size, options, *values)


def _is_all_numpy(key: Key, values: Iterable[Any]) -> bool:
    is_unplaced = isinstance(key, KeySource) and key._settings.placement in (None, HOST)
    is_unplaced = is_unplaced and key._origin is None and key._traced_key is None
    return (is_unplaced or type(key) is np.ndarray) and _NUMPY_TYPES.issuperset(map(type, values))


def destination(key: Key, given: Given, **arrays: Array) -> Placement:
    """Where a call's indices go."""
    if _is_all_numpy(key, (*given.values(), *arrays.values())):
        return HOST
    return settle(key, given, arrays, _OPTIONS).placement or HOST


def is_many(count: int) -> bool:
    """Whether ``count`` indices exceed one piece. A symbolic count must not be compared."""
    return type(count) is int and count > PIECE


def pieces(length: int, step: int = PIECE) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def _order(task: Task, placement: Placement, inputs: Inputs) -> Array:
    """For each row along the last axis, its indices in a random order.

    This is the inside-out shuffle of Fisher and Yates. Step i draws a partner j from 0 to i, copies
    place j to place i, and writes i at place j. The CPU takes the steps in turn, and a device
    traces each place back through them. Here the same order comes from sorting the partners.
    """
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
