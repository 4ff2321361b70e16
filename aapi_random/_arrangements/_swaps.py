"""Reorders items where they lie in host memory, by the swaps that make a random order."""

import math

import numpy as np

from .._arrays import Array
from .._engine import cache
from .._engine.dispatch import asked_backend
from .._engine.key_source import Key, is_one_known_key
from .._engine.operation import Draw, Task
from .._engine.plans import draw
from .._engine.runner import runner_for
from .._libraries import HOST, placement_of
from .._libraries.inputs import on_host

# Its output is also its input, so only a kernel can serve it.
_SWAPS = Draw(
    "shuffle", {"item_axes": None}, NotImplemented, kernel="arrangements/shuffle", values="count"
)
# The dtypes that a draw can write. Other items are moved as unsigned words.
_NUMBERS = frozenset(map(np.dtype, "bhilqBHILQefd"))


def _is_plain_bytes(dtype: np.dtype) -> bool:
    """Whether an item has no objects and no gaps. A gap may hold other fields, which must stay."""
    if dtype.names is None:
        return not dtype.hasobject and dtype.itemsize > 0
    fields = [dtype[name] for name in dtype.names]
    is_dense = sum(field.itemsize for field in fields) == dtype.itemsize > 0
    return is_dense and all(_is_plain_bytes(field.base) for field in fields)


def _has_kernel() -> bool:
    """The answer is kept with the plans, since a runner takes longer to find than a few swaps."""
    if (found := cache.entries.get(entry := (_SWAPS, asked_backend.get()))) is None:
        launch = runner_for(Task(_SWAPS, "uint8"), HOST).choice.launch
        found = cache.entries[entry] = launch is not None
    return bool(found)


def can_swap(key: Key, items: Array) -> bool:
    """Whether a kernel can move these items, and moving their bytes is all that it takes."""
    if type(items) is np.ndarray:
        is_plain = items.dtype in _NUMBERS or _is_plain_bytes(items.dtype)
    elif isinstance(items, np.ndarray):
        is_plain = type(items).__setitem__ is np.ndarray.__setitem__ and _is_plain_bytes(
            items.dtype
        )
    else:
        library = placement_of(items).library
        is_plain = library.is_mutable and not library.transforms([items])
        view = stored(items) if is_plain and library.is_plain(items) else None
        is_plain = view is not None and view.flags.writeable
    return is_plain and _has_kernel() and is_one_known_key(key)


def stored(items: Array) -> Array:
    """The items' memory as a NumPy array, or None."""
    return on_host(items, as_stored=True)


def swap(key: Key, items: Array, axis: int, is_each_line: bool = False) -> Array:
    """Reorder an array's slices along an axis, or each line along it."""
    lines = items
    if type(items) is not np.ndarray:
        lines = np.asarray(stored(items))
        placement_of(items).library.mark_written(items)
    front = lines.ndim - 1 if is_each_line else 0
    if axis != front:
        lines = np.moveaxis(lines, axis, front)
    if lines.dtype not in _NUMBERS:
        lines = lines[..., None].view(f"u{math.gcd(lines.itemsize, 8)}")
    draw(_SWAPS, key, None, {"out": lines, "xp": np}, lines.ndim - 1 - front)
    return items


def copy_of(items: Array) -> Array:
    """A copy in C order, or the array itself if it is immutable."""
    if isinstance(items, np.ndarray):
        return items.copy()
    if not placement_of(items).library.is_mutable:
        return items
    copy = placement_of(items).xp.empty(items.shape, dtype=items.dtype, device=items.device)
    copy[...] = items
    return copy
