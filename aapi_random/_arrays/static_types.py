"""The static types of keys and results."""

# mypy: disable-error-code="assignment,misc,override"

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:

    class Returned(int, float, Any):
        """A result, whose library and shape are known only when the call runs.

        It passes for any type, and unlike Any it may be returned as one under ``mypy --strict``.
        As a subclass of the numbers, it also decides the type of ``2 * result``.
        """

        shape: tuple[int, ...]
        ndim: int

        def _operator(self, other: Any, /) -> "Returned": ...
        def __neg__(self) -> "Returned": ...
        def __abs__(self) -> "Returned": ...
        def __getattr__(self, name: str) -> "Returned": ...

        __call__: Callable[..., "Returned"]
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _operator
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _operator
        __matmul__ = __rmatmul__ = __and__ = __or__ = __getitem__ = _operator
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _operator

else:
    Returned = Any


class Shaped(Protocol):
    """An array of any library."""

    @property
    def shape(self) -> Any: ...
