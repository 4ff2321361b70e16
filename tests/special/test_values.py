"""Values and gradients on the CPU kernels and on the generic path."""

import array_api_strict as strict
import ml_dtypes
import mpmath
import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from support.logsumexp import (
    INF,
    TOLERANCE,
    Checks,
    Target,
    both_dtypes,
    check_against_scipy,
    exact,
    normal,
    positive,
)

import aapi_random as ar


@pytest.fixture(params=["cpu", "generic"], scope="module")
def on(request):
    return Target(request.param)


class TestNumPy(Checks):
    pass


@both_dtypes
@pytest.mark.parametrize("offset", [0, -0.7, 40, -1e4, 1e15])
@pytest.mark.parametrize("spread", [1e-6, 1, 300])
def test_accuracy(on, dtype, offset, spread):
    a = (offset + spread * normal((20, 37))).astype(dtype)
    with mpmath.workdps(40):
        expected = [float(exact(row)) for row in a.tolist()]
    assert_allclose(on.value(a, 1), expected, rtol=TOLERANCE[dtype] / 4)
    assert_allclose(on.value(a.T.copy(), 0), expected, rtol=TOLERANCE[dtype] / 4)


@st.composite
def layouts(draw):
    """Lengths on either side of batches and blocks, in any order and with any steps."""
    shape, room = [], 150_000
    for _ in range(draw(st.integers(1, 4))):
        lengths = [1, 2, 3, 7, 15, 16, 17, 31, 32, 33, 64, 100, 257, 513, 2049, 9000]
        shape.append(draw(st.sampled_from([n for n in lengths if n <= room])))
        room //= shape[-1]
    axes = range(len(shape))
    order = draw(st.permutations(axes))
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in axes]
    shape = [shape[axis] for axis in order]

    def view(x):
        return x.transpose(order)[tuple(slice(None, None, step) for step in steps)]

    def some_of(lengths):
        lengths = [draw(st.sampled_from([n, 1])) for n in lengths]
        return tuple(lengths[draw(st.integers(0, max(len(lengths) - 1, 0))) :])

    axis = tuple(draw(st.sets(st.sampled_from(axes))))
    dtype = draw(st.sampled_from(["float64", "float32", "float16"]))
    whole = view(np.empty(shape, bool)).shape
    weighted, keepdims = draw(st.booleans()), draw(st.booleans())
    if weighted and draw(st.booleans()):
        shape = [draw(st.sampled_from([n, 1])) for n in shape]
        b = positive(whole, dtype)
    else:
        b = positive(some_of(whole), dtype) if weighted else None
    result = np.empty(whole, bool).all(axis, keepdims=keepdims).shape
    cotangent = np.asarray(positive(some_of(result), dtype) / 16)
    return normal(shape, dtype), axis, b, cotangent, keepdims, view


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(layouts())
def test_any_layout(on, layout):
    check_against_scipy(on, *layout)


def test_slabs_cut_along_two_axes(on):
    a = normal((3, 2, 2**18 + 9), "float32")
    check_against_scipy(on, a, 1, positive((2, 1), "float32"), positive((3, 1), "float32"))


def test_many_axes(on):
    a = normal((2,) * 14)
    check_against_scipy(on, a, tuple(range(0, 14, 2)))


@pytest.mark.parametrize(
    ("shape", "axis", "expected"),
    [((3, 0), 1, (3,)), ((3, 0), 0, (0,)), ((0,), None, ()), ((2, 0, 4), (1, 2), (2,))],
)
def test_empty_axes(shape, axis, expected):
    a, b = np.zeros(shape, np.float32), np.ones((1,), np.float32)
    value, sign = ar.logsumexp(a, axis, b, return_sign=True)
    assert_array_equal(value, np.full(expected, -INF, np.float32), strict=True)
    assert_array_equal(sign, np.zeros(expected, np.float32), strict=True)
    gradients = ar.logsumexp_vjp(a, axis=axis, b=b)
    assert_array_equal(gradients["a"], a, strict=True)
    assert_array_equal(gradients["b"], 0 * b, strict=True)


def test_bfloat16_is_rounded_once(on):
    a = normal((40, 3000), ml_dtypes.bfloat16)
    wide = a.astype(np.float64)
    for found, expected in [
        (on.value(a, 1), scipy.special.logsumexp(wide, 1)),
        (on.vjp(a, axis=0)["a"], scipy.special.softmax(wide, 0)),
    ]:
        assert found.dtype == a.dtype
        half_a_step = 2 ** (np.floor(np.log2(expected)) - 8)
        allowed = half_a_step + TOLERANCE["float32"] * expected
        assert_array_less(abs(found.astype(np.float64) - expected), allowed)


@pytest.mark.parametrize("device", ["CPU_DEVICE", "device1", "no_float64", "no_x64"])
def test_array_api_strict(on, device):
    device = strict.Device(device)

    def get(x):
        assert x.device == device
        return np.from_dlpack(x.to_device(strict.Device("CPU_DEVICE")))

    there = Target(on.backend, lambda x: strict.asarray(x, device=device), get)
    a, b = normal((5, 301), "float32"), positive((5, 1), "float32")
    check_against_scipy(there, a, None)
    check_against_scipy(there, a, 0, b, positive(301, "float32"))
    default = strict.__array_namespace_info__().default_dtypes(device=device)["real floating"]
    counts = strict.asarray([1, 2], dtype=strict.int32, device=device)
    with ar.use_backend(on.backend):
        value = ar.logsumexp(counts, b=[1, -0.25])
    assert value.dtype == default
    assert_allclose(get(value), float(exact([1, 2], [1, -0.25])), atol=1e-6)
