"""The keywords that samplers share, and how a sampler shows them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypedDict, overload

from .._arrays import Array
from .._arrays.static_types import Returned, Shaped
from .compiling import compiled_as
from .docstrings import with_shared_arguments
from .key_source import KeySource

Rest = ParamSpec("Rest")


class Sampling(Protocol[Rest]):
    """A sampler's static type: a function of a key, or a method of what holds the keys."""

    def __call__(
        self, key: Shaped | KeySource | Sequence[int], *rest: Rest.args, **named: Rest.kwargs
    ) -> Returned: ...
    @overload
    def __get__(self, source: None, kind: type, /) -> Self: ...
    @overload
    def __get__(self, source: KeySource, kind: type, /) -> Callable[Rest, Returned]: ...


class PlaceOptions(TypedDict, total=False):
    """Where a result goes, and whether its parameters are checked."""

    xp: Any
    device: Any
    like: Array
    validate: bool


class PartOptions(PlaceOptions, total=False):
    """The keywords of every sampler but ``dtype`` and ``out``, which some take by position."""

    region: slice | tuple[slice, ...] | None
    chunks: Any


class OutOptions(PartOptions, total=False):
    """The keywords of a sampler that takes only ``dtype`` by position."""

    out: Array


class Options(OutOptions, total=False):
    """The keywords of every sampler."""

    dtype: Any


_OPTION_ORDER = ("dtype", "out", "like", "xp", "device", "validate", "region", "chunks")


def public(function: Callable[Concatenate[Any, Rest], Any]) -> Sampling[Rest]:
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
