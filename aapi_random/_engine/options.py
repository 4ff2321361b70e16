"""How a sampler shows the keywords that all samplers share."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate

from .._arrays import Array
from ..typing import Options, OutOptions, PartOptions, PlaceOptions, Rest, SamplerFunction
from .compiling import compiled_as
from .docstrings import with_shared_arguments

__all__ = ["Options", "OutOptions", "PartOptions", "PlaceOptions", "public", "with_positional"]

_OPTION_ORDER = ("dtype", "out", "like", "xp", "device", "validate", "region", "chunks")


def public(function: Callable[Concatenate[Any, Rest], Any]) -> SamplerFunction[Rest]:
    """Show a sampler's ``**options`` one by one in ``help``, and let it be compiled."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    accepted = options.annotation.__args__[0].__annotations__
    spelled_out = [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=True if name == "validate" else None)
        for name in _OPTION_ORDER
        if name in accepted
    ]
    bare = [parameter.replace(annotation=parameter.empty) for parameter in named]
    function.__signature__ = inspect.Signature(bare + spelled_out)  # type: ignore[attr-defined]
    function.__doc__ = with_shared_arguments(function.__doc__, (x.name for x in bare + spelled_out))
    return compiled_as("call")(function)  # type: ignore[arg-type]


def with_positional(options: PartOptions, dtype: Any, out: Array = None) -> Options:
    """The options, with a ``dtype`` and an ``out`` that a sampler takes by position."""
    merged: Options = options  # type: ignore[assignment]
    if dtype is not None:
        merged["dtype"] = dtype
    if out is not None:
        merged["out"] = out
    return merged
