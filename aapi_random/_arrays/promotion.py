"""The float dtype of a function of several inputs, by SciPy's rules."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..plugin import DTYPES
from . import dtypes
from .placement import HOST, Placement, is_array

# Where an integer array widens a float one, as far as it takes to hold the integers.
_PROMOTING_AS_NUMPY = ("numpy", "cupy", "dask")


def float_result(placement: Placement, values: Iterable[Any]) -> str:
    """The dtype for these values. Python numbers have no say, nor has what is to be uploaded."""
    if placement != HOST:
        values = (x for x in values if is_array(x) and not isinstance(x, np.ndarray))
    names = {dtypes.name_of(x.dtype) for x in values if hasattr(x, "dtype")}
    floats = dtypes.promote_floats(names)
    if floats is None or not names.issubset(DTYPES):
        return dtypes.default(placement, "real floating")
    if names.issubset(dtypes.FLOATS) or placement.library not in _PROMOTING_AS_NUMPY:
        return floats
    # NumPy has no rules for bfloat16, which holds the integers that float16 does.
    promoted = np.result_type(*("float16" if name == "bfloat16" else name for name in names)).name
    return floats if promoted == "float16" else promoted
