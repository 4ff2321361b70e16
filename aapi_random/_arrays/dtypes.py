"""Dtypes by name, so that every library's are compared in one way."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from ..plugin import DTYPES
from .placement import Placement

HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
INTEGERS = tuple(name for name in DTYPES if "int" in name)

_WITH_NUMPY_DTYPES = ("numpy", "cupy", "dask")
_LARGEST_HALF = {"float16": 65504.0, "bfloat16": 255 * 2.0**120}


def name_of(dtype: Any) -> str:
    """The name of a library's dtype, a NumPy dtype, a Python type or a dtype string."""
    if isinstance(dtype, np.dtype):
        return _numpy_name(dtype)
    if not isinstance(dtype, type) and (name := str(dtype).rpartition(".")[2]) in DTYPES:
        return name
    try:
        return _numpy_name(np.dtype(dtype))
    except TypeError:
        if "complex" in str(dtype):
            return str(dtype).rpartition(".")[2]
        raise TypeError(f"dtype {dtype!r} is not understood") from None


@cache
def _numpy_name(dtype: np.dtype[Any]) -> str:
    return dtype.name  # NumPy works this out anew each time, which takes microseconds.


def numpy_dtype(name: str) -> np.dtype[Any]:
    """NumPy's dtype of that name."""
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ModuleNotFoundError as error:
        raise TypeError(
            "bfloat16 under NumPy and CuPy needs ml_dtypes: install aapi-random[bfloat16]"
        ) from error
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def has(placement: Placement, name: str) -> bool:
    """Whether a device can hold arrays of a dtype."""
    xp = placement.xp
    if placement.library in _WITH_NUMPY_DTYPES:
        return True
    if placement.library == "dpnp":
        aspect = {"float16": "has_aspect_fp16", "float64": "has_aspect_fp64"}.get(name)
        return getattr(placement.device.sycl_device, aspect) if aspect else name != "bfloat16"
    if name in HALVES or (placement.library == "torch" and name.startswith("uint")):
        return hasattr(xp, name)  # The standard's inspection does not list these.
    return name in xp.__array_namespace_info__().dtypes(device=placement.device)


def in_namespace(placement: Placement, name: str) -> Any:
    """The library's own dtype of that name. It is an error if the device lacks it."""
    if placement.library in _WITH_NUMPY_DTYPES:
        return numpy_dtype(name)
    if not has(placement, name):
        raise TypeError(f"{placement} has no dtype {name}")
    return getattr(placement.xp, name)


def default(placement: Placement, kind: str) -> str:
    """The device's default dtype of the kind "real floating" or "integral"."""
    if placement.xp is np:
        return "int64" if kind == "integral" else "float64"
    info = placement.xp.__array_namespace_info__()
    return name_of(info.default_dtypes(device=placement.device)[kind])


def precision_of(name: str) -> str:
    """The dtype that a float result of this dtype is computed in."""
    return "float64" if name == "float64" else "float32"


def promote_floats(names: Iterable[str]) -> str | None:
    """The dtype that holds all the float dtypes among these, or None if there are none."""
    floats = set(names).intersection(FLOATS)
    if len(floats) <= 1:
        return floats.pop() if floats else None
    return "float64" if "float64" in floats else "float32"


@cache
def limits(name: str) -> tuple[Any, Any]:
    """The least and the largest finite value of a dtype, as Python numbers."""
    if name == "bool":
        return 0, 1
    if name in INTEGERS:
        return int(np.iinfo(name).min), int(np.iinfo(name).max)
    largest = _LARGEST_HALF.get(name) or float(np.finfo(name).max)
    return -largest, largest
