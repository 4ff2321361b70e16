"""A generator's calls with plain numbers, sent straight to the built-in CPU kernels.

The general way takes tens of microseconds, and NumPy about one. A shortcut serves only calls that
are plainly right, and returns None for the general way to serve or refuse the rest.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from .. import _dispatch
from .._arrays import dtypes
from .._arrays.exchange import HOST_DEVICE
from .._rules import NUMBERS
from .._stream import Stream
from .._threads import get_num_threads
from ._sampler import Sampler

Shortcut: TypeAlias = Callable[[Stream, Any, tuple[Any, ...]], Any]

_WHOLE = frozenset({int})
_REAL = frozenset({int, float, np.float64})
# Between these, rounding to the working precision takes no number to 0 or to infinity.
_SAFE_SIZES = {"float32": (1e-30, 1e30), "float64": (5e-324, 1e300)}


def _decline(stream: Stream, size: Any, values: tuple[Any, ...]) -> None:
    return None


def _make(sampler: Sampler, asked: Any) -> Shortcut:
    dtype = default = "float64" if sampler.kind == "float" else "int64"
    if asked is not None:
        dtype = dtypes.name_of(asked)
    # Rounding could break a relation that the given numbers keep.
    if dtype != default and (dtype != "float32" or sampler.kind != "float" or sampler.relations):
        return _decline
    least, most = _SAFE_SIZES.get(dtype, _SAFE_SIZES["float64"])
    _, kernel = _dispatch.select(sampler.name, dtype, HOST_DEVICE)
    plain_entry = getattr(kernel, "_plain_entry", None)
    if plain_entry is None or sampler.whole_rows:
        return _decline
    native, code = plain_entry(sampler.name, dtype)

    ranges = [
        (i, _WHOLE if rule.whole else _REAL, max(low, least if low > 0 else -most), min(high, most))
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
    gives_numpy_scalar = sampler.kind == "integer"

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
            out = size is not None and empty(size, stored)
        except (TypeError, ValueError, MemoryError):
            return None
        philox_key, stream_word = stream.take_halves()
        threads = 1 if size is None else get_num_threads()
        result = native(philox_key, stream_word, out, code, values + constants, threads)
        return np.int64(result) if gives_numpy_scalar and size is None else result

    return shortcut


class _Shortcuts(dict[tuple[Sampler, Any], Shortcut]):
    """By sampler and ``dtype`` argument."""

    def __missing__(self, asked: tuple[Sampler, Any]) -> Shortcut:
        if _dispatch.scope.get() is not None:
            return _decline  # The backend that is chosen now may not be the usual one.
        self[asked] = _make(*asked)
        return self[asked]


shortcuts = _Shortcuts()
