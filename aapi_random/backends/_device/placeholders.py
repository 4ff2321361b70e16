"""What stands for a call's operands while its program is recorded."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from ..._arrays.shapes import c_strides
from .._layout import Steps, collapse


class NumberPlaceholder(float):
    """NaN, since the number is not known. ``runtime.number`` passes it to a kernel."""

    operand: int

    def __new__(cls, operand: int) -> Self:
        self = super().__new__(cls, math.nan)
        self.operand = operand
        return self


@dataclass(eq=False)
class ScratchBlock:
    """The bytes of the scratch that are taken for as long as this lives."""

    start: int
    end: int


@dataclass(frozen=True)
class ArrayPlaceholder:
    """A view of the call's array ``operand``, with ``offset`` and ``strides`` in bytes."""

    operand: int
    shape: Steps
    strides: Steps
    itemsize: int
    offset: int = 0
    block: ScratchBlock | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Self:
        """NumPy's basic indexing."""
        items = list(index) if isinstance(index, tuple) else [index]
        rest = [slice(None)] * (self.ndim - sum(x not in (None, ...) for x in items))
        at = items.index(...) if ... in items else len(items)
        items[at : at + 1] = rest
        axes, offset = iter(zip(self.shape, self.strides, strict=True)), self.offset
        kept = []
        for item in items:
            length, stride = (1, 0) if item is None else next(axes)
            chosen = range(length)[slice(None) if item is None else item]
            if isinstance(chosen, range):
                kept.append((len(chosen), stride * chosen.step))
            offset += stride * (chosen.start if isinstance(chosen, range) else chosen)
        shape, strides = zip(*kept, strict=True) if kept else ((), ())
        return replace(self, shape=shape, strides=strides, offset=offset)

    def reshape(self, shape: Steps) -> Self:
        """For an array whose elements lie at even steps in C order."""
        (size, *others), [(step, *_)] = collapse(self.shape, [self.strides])
        if others or size != math.prod(shape):
            raise ValueError(f"{self} has no view of shape {shape}")
        return replace(self, shape=shape, strides=tuple([step * n for n in c_strides(shape)]))
