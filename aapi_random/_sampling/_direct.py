"""Decides whether a call's key and options let it take a shortcut."""

from functools import partial
from sys import modules
from typing import Any

import numpy as np

from .. import _dispatch
from .._arrays import Array, dtypes, shapes
from .._arrays.placement import HOST
from .._key import halves_of
from .._stream import KeySource
from .._threads import get_num_threads
from ._call import refuse_frozen_draw
from ._sampler import Key, Options, Sampler
from ._shortcut import CODES, TakeKey, shortcuts

_DTYPE_FORMS = (str, type, np.dtype, type(None))


def _key_taker(key: Key) -> TakeKey | None:
    """For a NumPy key, or a generator that draws in NumPy."""
    if isinstance(key, KeySource):
        if key._take_on_host and "jax" in modules:
            refuse_frozen_draw(HOST)
        return key._take_on_host
    if type(key) is np.ndarray and key.dtype == np.uint32 and key.shape == (4,):
        return partial(halves_of, key.tolist())
    return None


def draw_directly(
    sampler: Sampler, key: Key, size: Any, options: Options, values: tuple[Any, ...]
) -> Array | None:
    """The result of a call with no option but ``dtype`` and ``out``, if a shortcut serves it."""
    if (take_key := _key_taker(key)) is None:
        return None
    dtype, out = options.get("dtype"), options.get("out")
    has_others = len(options) > (dtype is not None) + (out is not None)
    if has_others or not isinstance(dtype, _DTYPE_FORMS):
        return None
    if out is not None:
        if type(out) is not np.ndarray or out.dtype not in CODES:
            return None
        if not ((flags := out.flags).writeable and flags.forc):
            return None
        if dtype is not None and dtypes.name_of(dtype) != dtypes.name_of(out.dtype):
            return None
        dtype = out.dtype
    elif dtype is None and sampler.kind == "float" and isinstance(key, KeySource):
        dtype = key._settings.float_dtype
    shortcut = shortcuts[sampler, dtype]
    return shortcut and shortcut.draw(take_key, size, values, out)


def draw_plainly(sampler: Sampler, key: Key, size: Any, *values: Any) -> Array | None:
    """The same for a sampler of int64 values, with no options."""
    take_key, shortcut = _key_taker(key), shortcuts[sampler, None]
    return take_key and shortcut and shortcut.draw(take_key, size, values)


def draw_rows(
    stage: Sampler, kernel: str, key: Key, size: Any, total: int, row: Array
) -> Array | None:
    """Rows of counts from a kernel that is made of the sampler ``stage``, with no checks."""
    take_key, shortcut = _key_taker(key), shortcuts[stage, None]
    if not take_key or not shortcut or _dispatch.scope.get() is not None:
        return None
    try:
        out = np.empty(len(row) if size is None else (*shapes.as_shape(size), len(row)), np.int64)
    except (TypeError, ValueError, MemoryError):
        return None
    parameters = total, (row, CODES[row.dtype])
    run = shortcut.native.samplers[kernel, "float64"]
    return run(take_key(), out, CODES[out.dtype], parameters, True, None, get_num_threads)
