"""The types that a type checker shows for results, samplers and their options.

A type checker names a class by the module that defines it, so these are defined in a public one.
"""

# mypy: disable-error-code="assignment,misc,override"

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, Self, TypedDict, overload

__all__ = ["GeneratorLike", "KeyArray", "Options", "Result", "SamplerFunction"]

if TYPE_CHECKING:

    class Result(int, float, Any):
        """An array or a number, whose library and shape are known only when the call runs.

        It passes for any type, and unlike Any it may be returned as one under ``mypy --strict``.
        As a subclass of the numbers, it also decides the type of ``2 * result``.
        """

        shape: tuple[int, ...]
        ndim: int

        def _operator(self, other: Any, /) -> "Result": ...
        def __neg__(self) -> "Result": ...
        def __abs__(self) -> "Result": ...
        def __getattr__(self, name: str) -> "Result": ...

        __call__: Callable[..., "Result"]
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _operator
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _operator
        __matmul__ = __rmatmul__ = __and__ = __or__ = __getitem__ = _operator
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _operator

else:
    Result = Any


class KeyArray(Protocol):
    """A key, which is an array of any library."""

    @property
    def shape(self) -> Any: ...


class GeneratorLike(Protocol):
    """This package's ``Generator``, which a sampler takes in place of a key."""

    @property
    def state(self) -> dict[str, Any]: ...
    def to(self) -> Self: ...


Rest = ParamSpec("Rest")


class SamplerFunction(Protocol[Rest]):
    """A sampler such as ``normal``: a function of a key, and a method of ``Generator``."""

    def __call__(
        self, key: KeyArray | GeneratorLike | Sequence[int], *rest: Rest.args, **named: Rest.kwargs
    ) -> Result: ...
    @overload
    def __get__(self, generator: None, kind: type, /) -> Self: ...
    @overload
    def __get__(self, generator: GeneratorLike, kind: type, /) -> Callable[Rest, Result]: ...


class PlaceOptions(TypedDict, total=False):
    """Where a result goes, and whether its parameters are checked."""

    xp: Any
    device: Any
    like: Any
    validate: bool


class PartOptions(PlaceOptions, total=False):
    """The keywords of every sampler but ``dtype`` and ``out``, which some take by position."""

    region: Any
    chunks: Any


class OutOptions(PartOptions, total=False):
    """The keywords of a sampler that takes only ``dtype`` by position."""

    out: Any


class Options(OutOptions, total=False):
    """The keywords of every sampler, and of a distribution's ``sample``."""

    dtype: Any
