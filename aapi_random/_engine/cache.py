"""The one bounded store of what has been planned."""

from collections.abc import Hashable
from typing import Any

_MOST_KEPT = 1024

entries: dict[Hashable, Any] = {}


def clear(store: dict[Any, Any] = entries) -> None:
    """The native entry holds some tables of plans itself, so those are emptied too."""
    for entry in list(store.values()):
        if isinstance(entry, tuple):
            entry[1].clear()
    store.clear()


def make_room(store: dict[Any, Any] = entries) -> None:
    """A program that needs more at once pays for planning them again."""
    if len(store) >= _MOST_KEPT:
        clear(store)
