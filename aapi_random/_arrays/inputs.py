"""Turns what users pass as numeric inputs into Python numbers and real arrays."""

import numbers
from typing import Any

import numpy as np

from ..plugin import DTYPES
from . import Array, dtypes
from .placement import Placement, is_array


def is_number(value: object) -> bool:
    """Whether a value from ``as_input`` is a Python number rather than an array."""
    return isinstance(value, int | float)


def shape_of(value: Array) -> tuple[int, ...]:
    """The shape of a value from ``as_input``."""
    return () if is_number(value) else tuple(value.shape)


def as_input(name: str, value: Any) -> Array:
    """A Python number, a NumPy array for anything list-like, or another library's own array."""
    if type(value) in (int, float):
        return value
    if is_array(value) and not isinstance(value, np.ndarray):
        return _require_real(name, value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None
    if array.dtype == object and all(isinstance(item, numbers.Real) for item in array.flat):
        if array.ndim == 0 and isinstance(array.item(), int):
            return int(array.item())
        array = array.astype(np.float64)
    elif array.dtype.kind == "f" and array.dtype.itemsize > 8:
        array = array.astype(np.float64)
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    _require_real(name, array)
    if array.ndim > 0:
        return array
    return int(array) if array.dtype.kind in "biu" else float(array)


def _require_real(name: str, array: Array) -> Array:
    dtype = dtypes.name_of(array.dtype)
    if dtype not in DTYPES:
        raise TypeError(f"{name} must be real numbers, got {dtype} values")
    return array


def to_namespace(value: Array, placement: Placement, dtype: str) -> Array:
    """A value from ``as_input`` as an array of one dtype on the device, for the generic path."""
    if is_number(value) or isinstance(value, np.ndarray):
        with np.errstate(all="ignore"):
            return placement.upload(np.asarray(value).astype(dtypes.numpy_dtype(dtype), copy=False))
    return placement.xp.astype(value, dtypes.in_namespace(placement, dtype), copy=False)
