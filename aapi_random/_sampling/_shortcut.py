"""A generator's calls with plain numbers, sent straight to the built-in CPU kernels.

The general way takes tens of microseconds, and NumPy about one. A shortcut serves only calls that
are plainly right, and returns None for the general way to serve or refuse the rest.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from .. import _dispatch
from .._arrays.exchange import HOST_DEVICE
from .._rules import NUMBERS
from .._stream import Stream
from .._threads import get_num_threads
from ._sampler import Sampler

Shortcut: TypeAlias = Callable[[Stream, Any, tuple[Any, ...]], Any]

_WHOLE = frozenset({int})
_REAL = frozenset({int, float, np.float64})
# A larger int may not convert to a float.
_LARGEST = 1e300


def _decline(stream: Stream, size: Any, values: tuple[Any, ...]) -> None:
    return None


def _make(sampler: Sampler) -> Shortcut:
    dtype = "float64" if sampler.kind == "float" else "int64"
    _, kernel = _dispatch.select(sampler.name, dtype, HOST_DEVICE)
    plain_entry = getattr(kernel, "_plain_entry", None)
    if plain_entry is None or sampler.whole_rows:
        return _decline
    native, code = plain_entry(sampler.name, dtype)
    get_num_threads()  # A bad setting must raise before a key is taken.
    ranges = [
        (i, _WHOLE if rule.whole else _REAL, max(low, -_LARGEST), min(high, _LARGEST))
        for i, rule in enumerate(sampler.parameters.values())
        for low, high in [rule.closed()]
    ]
    names = list(sampler.parameters)
    relations = [
        (
            relation.holds,
            None
            if list(relation.hardest) == names
            else itemgetter(*map(names.index, relation.hardest)),
        )
        for relation in sampler.relations_for(dtype, "float64")
    ]
    # The numbers that a kernel takes beyond the sampler's own.
    sample = sampler.kernel_parameters(dict.fromkeys(sampler.parameters, 0), dtype)
    constants = tuple(sample.values())[len(ranges) :]
    stored, empty, scope = np.dtype(dtype), np.empty, _dispatch.scope.get
    as_scalar: Any = np.ndarray.__getitem__ if sampler.kind == "integer" else np.ndarray.item

    def shortcut(stream: Stream, size: Any, values: tuple[Any, ...]) -> Any:
        for i, types, low, high in ranges:
            value = values[i]
            if type(value) not in types or not low <= value <= high:
                return None
        for holds, pick in relations:
            if not holds(NUMBERS, *(pick(values) if pick else values)):
                return None
        if scope() is not None:
            return None
        try:
            out = empty(1 if size is None else size, stored)
        except (TypeError, ValueError, MemoryError):
            return None
        philox_key, stream_word = stream.take_halves()
        native(philox_key, stream_word, out, code, values + constants, get_num_threads())
        return as_scalar(out, 0) if size is None else out

    return shortcut


class _Shortcuts(dict[Sampler, Shortcut]):
    def __missing__(self, sampler: Sampler) -> Shortcut:
        if _dispatch.scope.get() is not None:
            return _decline  # The backend that is chosen now may not be the usual one.
        self[sampler] = _make(sampler)
        return self[sampler]


shortcuts = _Shortcuts()
