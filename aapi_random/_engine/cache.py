"""The one bounded store of what has been planned."""

from collections.abc import Hashable
from typing import Any

_MOST_KEPT = 1024

entries: dict[Hashable, Any] = {}


def make_room(store: dict[Any, Any] = entries) -> None:
    """A program that needs more at once pays for planning them again."""
    if len(store) >= _MOST_KEPT:
        store.clear()
