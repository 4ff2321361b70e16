"""Tells torch.compile what to trace in place of a function, without importing torch.

Its bytecode tracer reads attributes that an ordinary call never looks at, so this costs eager calls
nothing. They load _transforms/torch_compile.py in time, even for a program's first call.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar
from weakref import ref

Function = TypeVar("Function", bound=Callable[..., Any])

# The functions that have a stand-in, by their qualified names.
FUNCTIONS: dict[str, Any] = {}
_TRACED = "aapi_random._transforms.torch_compile"

# By id, since a user's subclass may not be hashable.
_announced: dict[int, Callable[[], Any]] = {}
_observers: list[Callable[[Any], None]] = []


def announce(held: object) -> None:
    """Note an object that a compiled function may be given, and must take as an input."""
    _announced[id(held)] = ref(held, partial(_announced.pop, id(held)))
    for observer in _observers:
        observer(held)


def announced() -> list[Any]:
    """The announced objects that are still alive."""
    return [held for link in list(_announced.values()) if (held := link()) is not None]


def on_each_announced(function: Callable[[Any], None]) -> None:
    """Call a function with every announced object that is alive, and with every later one."""
    _observers.append(function)
    for held in announced():
        function(held)


class _Loader:
    """Says no when the tracer asks whether a function's result is constant, its first question."""

    def __bool__(self) -> bool:
        if _TRACED not in sys.modules:
            import_module(_TRACED).trace_again()
        return False


class _Stopper:
    """Keeps the tracer out of our own code, where it has begun below a frame that it skipped."""

    def __bool__(self) -> bool:
        import_module(_TRACED).skip_own_frame()
        return False


def stop_tracing_at(*functions: Callable[..., Any]) -> None:
    """For the first functions that the engine calls."""
    for function in functions:
        vars(function)["_dynamo_marked_constant"] = _Stopper()


def compiled_as(way: str) -> Callable[[Function], Function]:
    """Have a function traced as the one of that name in _transforms/torch_compile.py."""

    def mark(function: Function) -> Function:
        name = function.__qualname__

        def stand_in(*arguments: Any, **keywords: Any) -> Any:
            from aapi_random._transforms import torch_compile

            return getattr(torch_compile, way)(name, *arguments, **keywords)

        # What is compiled is kept with its code, and only so many times for one.
        stand_in.__code__ = stand_in.__code__.replace(co_name=function.__name__)
        FUNCTIONS[name] = function
        vars(function).update(
            _dynamo_marked_constant=_Loader(),
            # For the function itself as the argument of torch.compile.
            _torchdynamo_orig_callable=stand_in,
            _torchdynamo_wrapper_id=id(function),
        )
        return function

    return mark
