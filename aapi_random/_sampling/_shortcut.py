"""Calls with numbers and NumPy arrays, sent straight to the built-in CPU kernels.

The general way takes tens of microseconds, and NumPy about one. A shortcut serves only calls that
are plainly right, and returns None for the general way to serve or refuse the rest.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from .. import _dispatch, _rules
from .._arrays import Array, dtypes, shapes
from .._arrays.exchange import HOST_DEVICE
from .._rules import NUMBERS, Relation
from .._threads import get_num_threads
from ..plugin import DTYPES
from ._sampler import Sampler

# Takes a call's key, as Philox's key and the stream word.
TakeKey: TypeAlias = Callable[[], tuple[int, int]]
Range: TypeAlias = tuple[float, float]

_WHOLE = frozenset({int})
_REAL = frozenset({int, float, np.float64})
CODES = {np.dtype(name): DTYPES.index(name) for name in (*dtypes.INTEGERS, "float32", "float64")}
_NUMPY_SCALARS = frozenset(dtype.type for dtype in CODES)
_scope = _dispatch.scope.get


def _between(rule: _rules.Interval, least: float, most: float) -> Range:
    """The rule's range, with sizes up to ``most``, and from ``least`` on if it excludes 0."""
    low, high = rule.closed()
    return max(low, least if low > 0 else -most), min(high, most)


def _picker(places: Sequence[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))


class Shortcut:
    """The kernel of one sampler and dtype, with its rules in a form that is quick to check."""

    def __init__(self, sampler: Sampler, dtype: str, native: ModuleType) -> None:
        precision = "float32" if dtype == "float32" else "float64"
        self._kernel = native.samplers[sampler.name, precision]
        self.native = native
        self._dtype, self._code = np.dtype(dtype), DTYPES.index(dtype)
        self._whole_rows, self._gives_numpy_scalar = sampler.whole_rows, sampler.kind == "integer"
        self._rounds = precision == "float32"

        intervals, relations = sampler.plain_rules(dtype)
        self._places = {name: i for i, name in enumerate(intervals)}
        self._types = [_WHOLE if rule.whole else _REAL for rule in intervals.values()]
        # Within these sizes an int fits 64 bits, and float32 takes no number to 0 or infinity.
        self._ranges = [_between(rule, 1e-30, 2**63 - 1) for rule in intervals.values()]
        self._relations = relations
        # Most relations hold for all reals of modest size, and then need no check.
        modest = [
            ends if rule.whole else _between(rule, 1e-6, 2**31)
            for rule, ends in zip(intervals.values(), self._ranges, strict=True)
        ]
        self._open_relations = [
            (relation.holds, _picker([self._places[name] for name in relation.hardest]))
            for relation in relations
            if not self._holds(relation, modest)
        ]
        quick = modest if len(self._open_relations) < len(relations) else self._ranges
        self._quick_ranges = [(i, self._types[i], *ends) for i, ends in enumerate(quick)]
        self._takes_numbers = not (
            (self._rounds and self._open_relations) or (sampler.whole_rows and intervals)
        )
        # The numbers that a kernel takes beyond the sampler's own.
        sample = sampler.kernel_parameters(dict.fromkeys(intervals, 0), dtype)
        self._constants = tuple(sample.values())[len(intervals) :]
        self._gives_numbers = dtype in ("float64", "int64")

    def _holds(self, relation: Relation, ends: Sequence[Range]) -> bool:
        corner = [pick(ends[self._places[name]]) for name, pick in relation.hardest.items()]
        if self._rounds:
            corner = np.array(corner, np.float32).tolist()
        return bool(relation.holds(NUMBERS, *corner))

    def draw(
        self, take_key: TakeKey, size: Any, values: tuple[Any, ...], out: Array | None = None
    ) -> Array | None:
        """Quickest for Python numbers of modest size. ``out`` is contiguous and of this dtype."""
        if _scope() is not None:
            return None
        for i, types, low, high in self._quick_ranges:
            value = values[i]
            if type(value) not in types or not low <= value <= high:
                if type(value) in _NUMPY_SCALARS:
                    values = (*values[:i], value.item(), *values[i + 1 :])
                    return self.draw(take_key, size, values, out)
                return self._draw_any(take_key, size, values, out)
        if not self._takes_numbers:
            return self._draw_any(take_key, size, values, out)
        for holds, pick in self._open_relations:
            if not holds(NUMBERS, *pick(values)):
                return None
        if size is not None and out is None:
            try:
                out = np.empty(size, self._dtype)
            except (TypeError, ValueError, MemoryError):
                return None
        elif size is not None or (out is None and not self._gives_numbers):
            return self._draw_any(take_key, size, values, out)
        values += self._constants
        result = self._kernel(
            take_key(), out, self._code, values, self._whole_rows, None, get_num_threads
        )
        return np.int64(result) if out is None and self._gives_numpy_scalar else result

    def _draw_any(
        self, take_key: TakeKey, size: Any, values: Sequence[Any], out: Array | None
    ) -> Array | None:
        """Also for NumPy's scalars and arrays, and lists."""
        try:
            parameters = [
                np.asarray(x) if isinstance(x, list | tuple | np.generic) else x for x in values
            ]
            if not self._are_good(parameters):
                return None
            arrays = {str(i): x for i, x in enumerate(parameters) if type(x) is np.ndarray}
            result = self._output({i: x.shape for i, x in arrays.items()}, size, out)
        except (TypeError, ValueError, MemoryError):
            return None
        if out is not None and any(np.may_share_memory(out, x) for x in arrays.values()):
            return None
        self.fill(take_key(), result, parameters)
        if result.ndim or size is not None or out is not None:
            return result
        return result[()] if self._gives_numpy_scalar else result.item()

    def _are_good(self, parameters: Sequence[Any]) -> bool:
        ends = []
        for x, types, (low, high) in zip(parameters, self._types, self._ranges, strict=True):
            if type(x) in types:
                found: Range | None = x, x
            elif type(x) is not np.ndarray or (types is _WHOLE and x.dtype.kind == "f"):
                return False
            elif x.dtype in CODES:
                found = self.native.extremes(x, CODES[x.dtype], get_num_threads)
                found = found or _rules.extremes(x)
            else:
                return False
            if not (found and low <= found[0] and found[1] <= high):
                return False
            ends.append(found)
        return all(self._holds(relation, ends) for relation in self._relations)

    def _output(self, given: dict[str, shapes.Shape], size: Any, out: Array | None) -> Array:
        """Raises if the shapes do not agree."""
        shape = common = shapes.broadcast(given)
        row = common[-1:] if self._whole_rows else ()
        if self._whole_rows and not row:
            raise ValueError("a row is needed")
        if size is not None:
            shape = shapes.as_shape(size) + row
        elif out is not None and not row:
            shape = out.shape
        if common and shape != common:
            shapes.require_broadcast_to(given, shape, "size")
        if out is not None and out.shape != shape:
            raise ValueError("out has another shape")
        return np.empty(shape, self._dtype) if out is None else out

    def fill(self, key: tuple[int, int], out: Array, parameters: Sequence[Any]) -> Array:
        """Draw into ``out``, with no checks."""
        typed = [(x, CODES[x.dtype]) if type(x) is np.ndarray else x for x in parameters]
        operands = (*typed, *self._constants)
        return self._kernel(key, out, self._code, operands, self._whole_rows, None, get_num_threads)


class _Shortcuts(dict[tuple[Sampler, Any], Shortcut | None]):
    """By sampler and ``dtype`` argument."""

    def __missing__(self, asked: tuple[Sampler, Any]) -> Shortcut | None:
        if _scope() is not None:
            return None  # The backend that is chosen now may not be the usual one.
        sampler, given = asked
        allowed = ("float64", "float32") if sampler.kind == "float" else ("int64", *dtypes.INTEGERS)
        dtype, native = allowed[0] if given is None else dtypes.name_of(given), None
        if dtype in allowed:
            native = getattr(_dispatch.select(sampler.name, dtype, HOST_DEVICE)[1], "_native", None)
        self[asked] = native and Shortcut(sampler, dtype, native)
        return self[asked]


shortcuts = _Shortcuts()
