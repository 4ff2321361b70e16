"""What a compiler that traces Python must be told: which functions and objects are ours.

A library's file in _transforms observes these lists. Marking a function costs its calls nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from weakref import ref

Function = TypeVar("Function", bound=Callable[..., Any])

# Each marked function, with the way that it is compiled.
MARKED: dict[Any, str | None] = {}
# Each is called with every function that is marked from then on, and with its way.
MARKERS: list[Callable[[Any, str | None], None]] = []
# The keys are ids, since a user's subclass may not be hashable.
_announced: dict[int, Callable[[], Any]] = {}
# Each is called with every object that is announced from then on.
OBSERVERS: list[Callable[[Any], None]] = []


def announce(held: object) -> None:
    """Note an object that a compiled function may be given, and must take as an input."""
    _announced[id(held)] = ref(held, partial(_announced.pop, id(held)))
    for observer in OBSERVERS:
        observer(held)


def announced() -> list[Any]:
    """The announced objects that are still alive."""
    return [held for link in list(_announced.values()) if (held := link()) is not None]


def compiled_as(way: str | None) -> Callable[[Function], Function]:
    """Have a compiler trace its stand-in named ``way`` in place of the decorated function."""

    def mark(function: Function) -> Function:
        MARKED[function] = way
        for marker in MARKERS:
            marker(function, way)
        return function

    return mark


def stop_tracing_at(*functions: Callable[..., Any]) -> None:
    """Mark the first functions that the engine calls, so that no compiler traces the engine."""
    for function in functions:
        compiled_as(None)(function)
