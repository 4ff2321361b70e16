"""Reads what users pass as numeric inputs. Arguments and the blocks of lazy ones come here."""

import numbers
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.shapes import is_symbolic
from ..plugin import DTYPES
from . import (
    HOST,
    HOST_DEVICE,
    Placement,
    Portable,
    is_array,
    is_upload,
    library_of,
    placement_of,
    stand_in_for,
)
from .library import Chunked
from .wrappers import require_bare_numbers, unwrapped

_SCALAR_TYPES = frozenset(np.dtype(code).type for code in "?bhilqBHILQefd")


def is_read(value: Any) -> bool:
    """Whether ``read`` gives a value back as it is, judged by its type and dtype alone."""
    kind = type(value)
    if kind in (int, float) or kind in _SCALAR_TYPES:
        return True
    if kind in (np.ndarray, Portable):
        return bool(value.dtype.isnative and dtypes.name_of(value.dtype) in DTYPES)
    return library_of(value) not in (None, HOST.library) and dtypes.name_of(value.dtype) in DTYPES


def read(name: str, value: Any, is_whole: bool = False) -> Array:
    """A Python number, a NumPy scalar, or an array of real numbers that kernels can take.

    Anything list-like becomes a Portable. For an input that ``is_whole``, no integer is rounded.
    """
    if is_read(value):
        return value
    if (symbol := first_symbol(value)) is not None:
        return stand_in_for(value, symbol)
    if _holds_foreign_array(value):
        return read(name, unwrapped(value), is_whole)
    if library_of(value) not in (None, HOST.library):
        raise TypeError(f"{name} must be real numbers, got {dtypes.name_of(value.dtype)} values")
    array = _in_numpy(name, value, is_whole)
    if array.dtype == object:
        array = _from_objects(name, array, is_whole)
    elif array.dtype.kind == "f" and array.dtype.itemsize > 8:
        array = array.astype(np.float64)
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype != object and (dtype := dtypes.name_of(array.dtype)) not in DTYPES:
        raise TypeError(f"{name} must be real numbers, got {dtype} values")
    if array.ndim == 0 and (array.dtype == object or not hasattr(value, "dtype")):
        return bare(array)
    return array if is_array(value) else array.view(Portable)


Chunked.read_block = staticmethod(partial(read, "an input"))


def read_like(like: Any) -> Array:
    """The array that ``like`` stands for. Only its place, shape and dtype are used."""
    if is_array(inner := unwrapped(like)):
        return inner
    array = np.asarray(like)
    if array.ndim == 0 and array.dtype.kind not in "biufc" and not isinstance(like, numbers.Number):
        raise TypeError(f"like must be an array, got {type(like).__name__}")
    return array


def _holds_foreign_array(value: Any) -> bool:
    """Whether a wrapper holds an array that NumPy would compute whole, or copy from its device."""
    return (inner := unwrapped(value)) is not value and placement_of(inner) is not HOST


def first_symbol(value: Any) -> Any:
    """A symbolic number, or the first one in a nested list, or else None."""
    if not isinstance(value, list | tuple):
        return value if is_symbolic(value) else None
    if {float, int}.issuperset(map(type, value)):
        return None
    return next((x for x in map(first_symbol, value) if x is not None), None)


def read_end(name: str, value: Any) -> tuple[Array, bool]:
    """The excluded end of ranges, made an included one if it may need a 65th bit, and whether."""
    is_foreign = placement_of(unwrapped(value)) is not HOST or first_symbol(value) is not None
    if is_read(value) or is_foreign:
        return value, False
    array = _in_numpy(name, value, is_whole=True)
    whole = array.dtype == object and array.ndim and _as_integers(array.reshape(-1).tolist())
    if not whole or max(whole) < 2**63:
        return value, False
    last = read(name, np.array(whole, object).reshape(array.shape) - 1, is_whole=True)
    return last if is_array(value) else last.view(Portable), True


def _in_numpy(name: str, value: Any, is_whole: bool) -> Array:
    """As objects where NumPy may have taken integers to floats that cannot hold them."""
    if isinstance(value, range) and max(map(abs, (value.start, value.stop, value.step))) < 2**62:
        return value.start + value.step * np.arange(len(value))  # NumPy would visit each item.
    require_bare_numbers(name, unwrapped(value))
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None
    is_wide = is_whole and array.dtype.kind == "f" and array.dtype.itemsize >= 8
    if not (is_wide and (np.abs(array) >= 2.0**53).any()):
        return array
    # A table keeps each column's own values only if it converts itself.
    return np.asarray(value.astype(object) if hasattr(value, "astype") else value, object)


def _from_objects(name: str, array: Array, is_whole: bool) -> Array:
    """Numbers as float64, or as integers if they must be. One alone stays an object."""
    items = array.reshape(-1).tolist()
    # A Decimal is a Number that is not even Complex, and NumPy's durations pass for integers.
    for kind in set(map(type, items)):
        is_complex = issubclass(kind, numbers.Complex) and not issubclass(kind, numbers.Real)
        if is_complex or kind is np.timedelta64 or not issubclass(kind, numbers.Number | np.bool_):
            raise TypeError(f"{name} must be real numbers, got {kind.__name__} values")
    is_integer = array.ndim == 0 and isinstance(items[0], int)
    if (is_whole or is_integer) and (whole := _as_integers(items)) is not None:
        if array.ndim == 0:
            return np.array(whole[0], object)
        for dtype in (np.int64, np.uint64):
            if all(np.iinfo(dtype).min <= end <= np.iinfo(dtype).max for end in _ends(whole)):
                return np.array(whole, dtype).reshape(array.shape)
    try:
        floats = array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} must fit a float, but has a larger number") from None
    if is_whole and whole is not None and floats.reshape(-1).tolist() != whole:
        raise ValueError(f"{name} must fit 64 bits, got values from {min(whole)} to {max(whole)}")
    if is_whole and whole is None and _as_integers(floats.reshape(-1).tolist()) is not None:
        raise ValueError(f"{name} must be a whole number, but has a fraction")
    return floats if array.ndim else floats.astype(object)


def _ends(items: list[int]) -> tuple[int, ...]:
    return (min(items), max(items)) if items else ()


def _as_integers(items: list[Any]) -> list[int] | None:
    """The numbers as Python ints, if all of them are whole."""
    try:
        whole = list(map(int, items))
    except (TypeError, ValueError, OverflowError):
        return None
    return whole if whole == items else None


def bare(value: Array) -> Array:
    """A value from ``read`` as a Python number or an array, once its place and dtype are known."""
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim == 0:
            item = value.item()
            return item if isinstance(item, float) else int(item)
        return np.asarray(value)
    return value


def float_result(placement: Placement, values: Iterable[Array]) -> str:
    """The dtype of a float function of values from ``read``, by SciPy's rules.

    Python numbers do not count, nor does what is uploaded, unless the library takes it as its own.
    """
    if placement is not HOST:
        values = (x for x in values if not is_upload(x) or _is_adopted(placement, x))
    names = {dtypes.name_of(x.dtype) for x in values if hasattr(x, "dtype")}
    if (floats := dtypes.promote_floats(names)) is None:
        return placement.default_dtype("real floating")
    return placement.library.promote(floats, names)


def _is_adopted(placement: Placement, value: Array) -> bool:
    is_numpy_array = type(value) is np.ndarray and value.ndim > 0
    takes_numpy = is_numpy_array and placement.library.takes_numpy_arrays
    return takes_numpy and placement.has(dtypes.name_of(value.dtype))


def is_on_host(value: Array) -> bool:
    """Whether a value is a number, or an array whose elements lie in host memory now."""
    library, device = placement = placement_of(value)
    if placement is HOST:
        return True
    return not library.is_lazy(value) and library.dlpack_device(device) == HOST_DEVICE


def on_host(value: Array, as_stored: bool = False) -> Array | None:
    """A number or an array as NumPy sees it without a copy from a device, or else None.

    Another library's bfloat16 comes as a float32 copy, or ``as_stored`` as a view of integers.
    """
    placement = placement_of(value)
    if placement is HOST:
        return value
    view = placement.library.host_view(value) if is_on_host(value) else None
    if view is None or as_stored or dtypes.name_of(value.dtype) != "bfloat16":
        return view
    return (view.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
