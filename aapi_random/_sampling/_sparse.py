"""Draws for the stored entries of a SciPy sparse array."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array, dtypes
from .._arrays.inputs import as_input, is_number
from .._arrays.placement import HOST, locate
from .._arrays.shapes import Size, as_shape, require_broadcast_to
from ._call import Call
from ._sampler import Key, Options, Sampler


def is_sparse(value: object) -> bool:
    """Whether a value is one of SciPy's sparse arrays or matrices."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def draw_entries(
    draw: Callable[..., Array],
    sampler: Sampler,
    key: Key,
    size: Size,
    options: Options,
    values: Sequence[Any],
) -> Any:
    """An array with the format and pattern of ``like``. Its entries are one flat draw."""
    from .._libraries._sparse import Pattern

    like = options["like"]
    if sampler.whole_rows:
        raise TypeError(f"{sampler.name} draws whole rows, so like cannot be sparse")
    for name in ("out", "region", "chunks"):
        if options.get(name) is not None:
            raise TypeError(f"{name} cannot be used when like is sparse")
    if size is not None and as_shape(size) != like.shape:
        raise ValueError(f"size {as_shape(size)} must be the shape of a sparse like, {like.shape}")
    pattern = Pattern(like)
    flat: Options = {**options, "like": np.broadcast_to(np.zeros((), like.dtype), (pattern.count,))}
    call = Call.of(key, flat, {}, Options.__annotations__)
    if (dtype := call.result_dtype(sampler.kind, flat, {})) in dtypes.HALVES:
        raise TypeError(f"scipy.sparse has no dtype {dtype}")
    parameters = []
    for name, value in zip(sampler.parameters, values, strict=True):
        if not is_sparse(value):
            value = as_input(name, value)
            locate(HOST, {name: value})
            require_broadcast_to({name: np.shape(value)}, like.shape, "the shape of like")
        parameters.append(value if is_number(value) else pattern.at_entries(name, value))
    return pattern.filled(draw(sampler, key, None, flat, *parameters))
