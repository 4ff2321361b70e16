"""The launch that finds an array's least and largest element."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import c_launch
from support.map_checks import signature_of

from aapi_random.backends.cpu import backend

VIEWS = {
    "dense": lambda a: a,
    "transposed and reversed": lambda a: a.T[::-1],
    "long rows": lambda a: a[::2, 3:-2],
    "short rows": lambda a: a[:, 1:4],
    "gaps": lambda a: a[:, ::3],
    "repeated": lambda a: np.broadcast_to(a[:, None, :7], (len(a), 10**12, 7)),
    "one element": lambda a: a[2, 2, ...],
}


def _signature(dtype):
    return signature_of("special/extremes", dtype, [1], {0: False, 1: False}, "reduce")


def _extremes(array):
    ends = [np.zeros((), array.dtype) for _ in range(2)]
    status = c_launch.run(_signature(array.dtype.name), [array], ends, axes=range(array.ndim))
    assert status == c_launch.DONE
    return [end.item() for end in ends]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("offset", [0, 1])
def test_any_strides(view, dtype, offset):
    values = np.random.default_rng(0).integers(-(2**62), 2**62, (700, 900)).astype(dtype)
    values = np.frombuffer(bytes(offset) + values.tobytes(), dtype, offset=offset)
    array = VIEWS[view](values.reshape(700, 900))
    own = array[:, 0] if view == "repeated" else array
    assert _extremes(array) == [own.min().item(), own.max().item()]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("at", [0, 77, 2**17 + 5, -1])
def test_a_nan_anywhere_gives_nan(dtype, at):
    array = np.arange(300_001, dtype=dtype)
    array[at] = np.nan
    assert_array_equal(_extremes(array), [np.nan, np.nan])


@pytest.mark.parametrize("dtype", ["int32", "uint64", "float16"])
def test_other_dtypes_are_declined(dtype):
    assert backend.prepare(_signature(dtype)) is None
