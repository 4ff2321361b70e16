"""Draws of indices, and how one is composed from other draws."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import Array
from .._engine.draw_plan import settle
from .._engine.key_source import Key, KeySource
from .._engine.operation import Draw
from .._engine.options import PlaceOptions
from .._engine.plans import draw
from .._libraries import HOST, Placement, Portable
from ..stats._laws.integers import INTEGERS
from .items import Given

# "the items" only say where the indices go.
_OPTIONS = frozenset({*PlaceOptions.__annotations__, "the items", "region"})
# Arguments that name no other place. Saying so takes a fraction of the time of settling it.
_NUMPY_TYPES = frozenset({np.ndarray, Portable, type(None)})
# Up to so many indices at once count as a bounded buffer.
PIECE = 2**16

INDICES = replace(INTEGERS, label="indices", values="index", options=_OPTIONS)


def composed(name: str, inputs: Any, recipe: Callable[..., Array], **fields: Any) -> Draw:
    """A draw of indices that ``recipe(task, placement, inputs)`` makes from other draws."""

    def generic(task: Any, placement: Placement, inputs: Any) -> list[Array]:
        index = recipe(task, placement, inputs)
        return [placement.xp.astype(index, placement.dtype(task.dtype), copy=False)]

    # Picks that depend on one another are drawn as a whole row.
    fields.setdefault("has_regions", not fields.get("whole_rows"))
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
    """Whether so many indices are more than a piece. A symbolic count must not be compared."""
    return type(count) is int and count > PIECE


def pieces(length: int, step: int = PIECE) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
