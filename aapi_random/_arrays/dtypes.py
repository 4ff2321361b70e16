"""Dtypes by name, so that every library's are compared in one way."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..plugin import DTYPES

HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
INTEGERS = tuple(name for name in DTYPES if "int" in name)

EPSILON = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
LEAST_NORMAL = {
    "bfloat16": 2.0**-126,
    "float16": 2.0**-14,
    "float32": 2.0**-126,
    "float64": 2.0**-1022,
}
_LARGEST_HALF = {"float16": 65504.0, "bfloat16": 255 * 2.0**120}


def name_of(dtype: Any) -> str:
    """The name of a library's dtype, a NumPy dtype, a Python type or a dtype string."""
    try:
        return _known_name(dtype.__class__, dtype)
    except TypeError:  # It cannot be hashed, or is not understood.
        return _known_name.__wrapped__(type(dtype), dtype)


@lru_cache(maxsize=256)
def _known_name(kind: Any, dtype: Any) -> str:
    """Finding a name takes microseconds. ``kind`` keeps libraries' dtypes from being compared."""
    if not isinstance(dtype, type | np.dtype) and (name := str(dtype).rpartition(".")[2]) in DTYPES:
        return name
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        if str(dtype).startswith("key<"):
            return "PRNG key"
        if kind.__name__.lower() == "dtype":
            # A library's own, which the caller refuses under its argument's name.
            return str(dtype).rpartition(".")[2]
        listed = ", ".join(DTYPES)
        raise TypeError(f"dtype {dtype!r} is not understood: give one of {listed}") from None


def numpy_dtype(name: str) -> np.dtype[Any]:
    """NumPy's dtype of that name."""
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ModuleNotFoundError as error:
        raise TypeError("bfloat16 needs ml_dtypes here: install aapi-random[bfloat16]") from error
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def stored(name: str) -> str:
    """The dtype of a kernel's view of such elements."""
    return "uint16" if name == "bfloat16" else name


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
