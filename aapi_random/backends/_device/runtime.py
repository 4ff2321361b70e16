"""What a device kernel's driver may ask of CUDA or SYCL: to launch, and to allocate."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ..._arrays.dtypes import name_of
from ...plugin import Operand
from .._layout import Steps, broadcast_strides
from . import source
from .source import Dialect, Variable

Argument: TypeAlias = "Operand | int | np.number[Any] | Steps"


# These fit, with a kernel's other arguments, in the 1 KiB that every SYCL device takes.
_MOST_INTEGERS = 80


def element_strides(operand: Operand, shape: Steps) -> Steps:
    """The strides, in elements, with which a number or an array is read as if it had ``shape``."""
    itemsize = getattr(operand.data, "itemsize", 1)
    return tuple([step // itemsize for step in broadcast_strides(operand.data, shape)])


class Runtime(ABC):
    """Builds kernels on first use, and runs them in order with the array library's own work."""

    dialect: ClassVar[Dialect]

    def __init__(self) -> None:
        self._kernels: dict[Hashable, Any] = {}
        self._building = threading.Lock()

    def launch(
        self, headers: tuple[str, ...], body: str, threads: int, arguments: Mapping[str, Argument]
    ) -> None:
        """Run C++ statements once for each ``thread`` from 0 to ``threads``, without waiting.

        Args:
            headers: Paths from the package's root, such as "kernels/special.h".
            body: Statements in the namespace ``ar``. They see ``i64 thread`` and the arguments.
            threads: How many to run. They have no barriers and no shared memory.
            arguments: By name. An array's Operand becomes a pointer to its first element, typed as
                in kernels/storage.h; an int an ``i64``; a NumPy scalar of 32 or 64 bits its own
                type; a tuple of ints a ``const i64*``. The first array says which device runs the
                kernel. A SYCL device need not take more than 1 KiB of arguments.

        A kernel is built for each set of headers, body, argument types and tuple lengths.
        """
        variables: list[tuple[Any, ...]] = []
        values: list[Any] = []
        arrays = []
        for name, value in arguments.items():
            if isinstance(value, Operand):
                variables.append((name, value.dtype, True))
                values += self._pointer(value.data)
                arrays.append(value.data)
            elif isinstance(value, tuple):
                variables.append((name, "int64", False, len(value)))
                values += [self._scalar(item, "int64") for item in value]
            else:
                dtype = "int64" if isinstance(value, int) else name_of(value.dtype)
                variables.append((name, dtype))
                values.append(self._scalar(value, dtype))
        key = self._context(arrays[0]), headers, body, tuple(variables)
        if key not in self._kernels:
            with self._building:
                if key not in self._kernels:
                    declared = [Variable(*variable) for variable in variables]
                    text = source.write(self.dialect, headers, body, declared)
                    self._kernels[key] = self._build(text, arrays[0])
        if threads > 0:
            self._submit(self._kernels[key], threads, values, arrays)

    def integers(self, beside: Operand, values: Steps) -> Argument:
        """A table of integers as an argument, by way of the device's memory if they are many."""
        if len(values) <= _MOST_INTEGERS:
            return values
        table = self.empty(beside, (len(values),), "int64")
        for first in range(0, len(values), _MOST_INTEGERS):
            some = values[first : first + _MOST_INTEGERS]
            padded = some + (0,) * (_MOST_INTEGERS - len(some))
            arguments: dict[str, Argument] = {"table": table, "first": first, "some": padded}
            self.launch((), "table[first + thread] = some[thread];", len(some), arguments)
        return table

    @abstractmethod
    def empty(self, beside: Operand, shape: Steps, dtype: str) -> Operand:
        """C-contiguous scratch on an array's device. It may be dropped once it is launched."""

    @abstractmethod
    def has_float64(self, beside: Operand) -> bool:
        """Whether an array's device has float64, which is also the value of AR_FLOAT64 there."""

    @abstractmethod
    def _context(self, array: Any) -> Hashable:
        """What a kernel that was built for this array is good for."""

    @abstractmethod
    def _build(self, text: str, array: Any) -> Any:
        """The kernel of a source, for an array's device."""

    @abstractmethod
    def _pointer(self, array: Any) -> tuple[Any, Any]:
        """The arguments for an address, and for the first element's offset from it."""

    @abstractmethod
    def _scalar(self, value: Any, dtype: str) -> Any:
        """The argument for a number."""

    @abstractmethod
    def _submit(self, kernel: Any, threads: int, values: list[Any], arrays: list[Any]) -> None:
        """Queue the kernel on the first array's device."""
