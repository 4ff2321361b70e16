"""Cubed's arrays. _transforms/cubed.py runs operations on their blocks."""

from collections.abc import Callable, Hashable
from functools import partial
from types import ModuleType
from typing import Any

import cubed

from .._arrays import Array
from .library import Chunked


def _under_spec(create: Callable[..., Array], *given: Any, device: Any = None, **named: Any) -> Any:
    return create(*given, spec=device if isinstance(device, cubed.Spec) else None, **named)


def _taken(index: Array, items: Array, axis: int) -> Array:
    return items.take(index.ravel(), axis)


# Cubed's namespace, with functions that take a Spec as the device of a new array.
_namespace = ModuleType("cubed")
vars(_namespace).update(vars(cubed))
for _name in ("arange", "asarray", "empty", "eye", "full", "ones", "zeros"):
    setattr(_namespace, _name, partial(_under_spec, getattr(cubed, _name)))


class Cubed(Chunked):
    """Only arrays of one ``Spec`` can be computed together, so the Spec serves as their device."""

    def resolve(self, device: Any) -> Any:
        if isinstance(device, cubed.Spec):
            return device
        super().resolve(device)  # It refuses any device but the CPU.
        return None

    def device_of(self, array: Array) -> Any:
        return array.spec

    def form(self, array: Array) -> Hashable:
        return array.dtype, id(array.spec)

    def identify(self, device: Any) -> Hashable:
        return id(device)  # A plan keeps its Spec alive.

    def are_compatible(self, first: Any, second: Any) -> bool:
        return bool(first == second)

    def take(self, items: Array, index: Array, axis: int) -> Array:
        # Cubed's own computes the indices, which is needless if all items fit into one block.
        if not isinstance(index, cubed.Array) or 16 * items.nbytes > items.spec.allowed_mem:
            return super().take(items, index, axis)
        along = tuple(slice(None) if i == axis % items.ndim else None for i in range(items.ndim))
        chunks = [
            index.chunks[0] if own else (n,) for own, n in zip(along, items.shape, strict=True)
        ]
        blocks = index[along], items.rechunk(items.shape)
        return cubed.map_blocks(_taken, *blocks, dtype=items.dtype, chunks=tuple(chunks), axis=axis)

    def device_text(self, device: Any) -> str:
        return "cpu"

    def describe(self, device: Any) -> str:
        return self.name if device is None else str(device)


library = Cubed("cubed", _namespace, "cubed")
