"""Leads torch.compile to torch_compile.py, without importing torch.

Its bytecode tracer reads attributes of a function that an ordinary call never looks at. Reading
them loads torch_compile.py in time, even when the compiled call is a program's first. The package
imports this file before it defines any function.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from .. import _loading
from .._engine.compiling import MARKERS


class _Loader:
    """Says no when the tracer asks whether a function's result is constant, its first question."""

    def __bool__(self) -> bool:
        if "aapi_random._transforms.torch_compile" not in sys.modules:
            import_module("aapi_random._transforms.torch_compile").trace_again()
        return False


class _Stopper:
    """Keeps the tracer out of our own code, where it has begun below a frame that it skipped."""

    def __bool__(self) -> bool:
        import_module("aapi_random._transforms.torch_compile").skip_own_frame()
        return False


def _mark(function: Any, way: str | None) -> None:
    function._dynamo_marked_constant = _Loader() if way else _Stopper()
    if way is None:
        return
    name = function.__qualname__

    def stand_in(*arguments: Any, **keywords: Any) -> Any:
        from aapi_random._transforms import torch_compile

        return getattr(torch_compile, way)(name, *arguments, **keywords)

    # torch keeps a limited number of compilations for each code object, so each gets its own.
    stand_in.__code__ = stand_in.__code__.replace(co_name=function.__name__)
    # torch.compile reads these two when it is given the function itself.
    function._torchdynamo_orig_callable = stand_in
    function._torchdynamo_wrapper_id = id(function)


def _import_untraced(module: str) -> ModuleType:
    """After a graph break, torch would compile the NumPy code that a module runs as it loads."""
    disable = getattr(sys.modules.get("torch._dynamo"), "disable", None)
    return (disable(import_module) if disable else import_module)(module)


MARKERS.append(_mark)
_loading.importer = _import_untraced
