"""The way from a checked call of ``choice`` to its indices, or to many narrow items."""

from collections.abc import Callable

import numpy as np

from .._arrays import Array
from .._engine.key_source import Key, reserved
from .._engine.plans import draw
from .._libraries import HOST
from ._distinct import DISTINCT, distinct, is_start_of_permutation
from ._permutation import reordered
from ._swaps import can_swap, copy_of
from ._weighted import WEIGHTED, WEIGHTED_DISTINCT
from .indices import INDICES, PIECE, destination, pieces
from .items import Given, placed


def draw_indices(
    key: Key, given: Given, population: int, span: slice, replace: bool, p: Array
) -> Array:
    """The picks at these positions. Without replacement, they start at 0."""
    if span.start:
        given = {**given, "region": slice(span.start, None)}
    population = max(population, 1)
    if p is None and replace:
        return draw(INDICES, key, span.stop, given, 0, population, 0)
    # The plan of a composed draw takes several times as long as a few picks do in NumPy.
    if p is None and destination(key, given) is HOST:
        with reserved(key) as key:
            return distinct(HOST, key, span, population)
    if p is None:
        return draw(DISTINCT, key, span.stop, given, population)
    return draw(WEIGHTED if replace else WEIGHTED_DISTINCT, key, span.stop, given, p)


def in_pieces(
    key: Key,
    given: Given,
    items: Array,
    axis: int,
    picks: int,
    p: Array,
    take: Callable[..., Array],
) -> Array:
    """Picks with replacement, with a bounded number of indices at a time."""
    placement, population = destination(key, given, p=p), items.shape[axis]
    # Each piece sums the weights anew.
    step = picks if placement.library.has_static_shapes else 4 * PIECE
    items, step = placed(items, placement), max(step, 0 if p is None else population)
    join = np.ma.concatenate if hasattr(items, "mask") else placement.xp.concat
    with reserved(key) as key:
        drawn = (draw_indices(key, given, population, s, True, p) for s in pieces(picks, step))
        return join([take(items, index, axis) for index in drawn], axis=axis)


def by_swaps(key: Key, given: Given, items: Array, axis: int, picks: int) -> Array | None:
    """Distinct picks without any indices, if they are the start of a permutation."""
    if not (is_start_of_permutation(picks, items.shape[axis]) and can_swap(key, items)):
        return None
    with reserved(key) as key:
        start = (*[slice(None)] * axis, slice(picks), ...)
        return copy_of(reordered(key, items, axis, given)[start])
