"""Shuffles lists, and other containers that are not arrays, in place."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from .._engine.key_source import Key, reserved
from .._engine.plans import draw
from ._order import ORDER
from .indices import INDICES, PIECE, pieces
from .items import Given


def require_sequence(x: Any) -> None:
    """Raise unless items that are read from ``x`` can be written back elsewhere in it."""
    if not (hasattr(x, "__len__") and hasattr(x, "__setitem__")) or isinstance(x, Mapping):
        raise TypeError(f"x must be an array or a mutable sequence, got {type(x).__name__}")
    if not hasattr(x, "dtype") if hasattr(x, "__array__") else len(x) and _is_view(x[0], x[0]):
        raise TypeError(
            f"the items of a {type(x).__name__} may be views of it, so it cannot be shuffled "
            "in place. Index it by permutation(len(x))"
        )


def _is_view(item: Any, again: Any) -> bool:
    """Whether an item is made anew at each reading, and is not an immutable value."""
    try:
        return item is not again and not isinstance(item, Number) and hash(item) != hash(again)
    except (TypeError, ValueError):
        return True


def shuffle_sequence(key: Key, x: Any, given: Given) -> None:
    if type(x) is list and len(x) <= PIECE:
        x[:] = [x[i] for i in draw(ORDER, key, len(x), given).tolist()]
        return
    with reserved(key) as key:
        for piece in pieces(len(x)) if len(x) else [slice(0, 0)]:
            steps = np.arange(piece.start, piece.stop)
            partners = draw(INDICES, key, len(x), {**given, "region": piece}, 0, steps, 1)
            for i, j in enumerate(partners.tolist(), piece.start):
                x[i], x[j] = x[j], x[i]
