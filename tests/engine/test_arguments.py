"""Shapes, strides, dtypes, ``out`` and ``like``."""

import math
from fractions import Fraction

import array_api_strict as strict
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support.samplers import BRANCHES, FLOAT_BRANCHES, KEY, draw

import aapi_random as ar

INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@st.composite
def views_of(data, array):
    """The same values, with any order of axes, steps of either sign, and an odd address."""
    order = data(st.permutations(range(array.ndim)))
    steps = [data(st.sampled_from([1, 2, -1, -3])) for _ in order]
    shape = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = data(st.sampled_from([0, 1]))
    memory = np.zeros(math.prod(shape) * array.itemsize + offset, np.uint8)[offset:]
    stepped = memory.view(array.dtype).reshape(shape)[(*(slice(None, None, s) for s in steps), ...)]
    view = stepped.transpose(np.argsort(order))
    view[...] = array
    return view


@given(
    st.data(),
    st.sampled_from(["normal", "gamma", "beta", "negative_binomial", "binomial", "integers"]),
    hnp.mutually_broadcastable_shapes(num_shapes=3, max_dims=4, min_side=0, max_side=7),
    st.sampled_from(["uint8", "int32", "float16", "float32", ">f8", "float64"]),
)
def test_layout_never_changes_a_value(data, name, shapes, stored):
    rng = np.random.default_rng(0)
    first = np.asarray(rng.integers(1, 90, shapes.input_shapes[0]))
    second = np.asarray(rng.uniform(0.1, 0.9, shapes.input_shapes[1]))
    if name == "integers":
        second = np.asarray((second * 100 + 90).astype(int))
    size = shapes.result_shape
    clean = [np.broadcast_to(x, size).flatten() for x in (first, second)]
    expected = draw(name, clean, math.prod(size)).reshape(size)
    views = [data.draw(views_of(x)) for x in (first.astype(stored), second)]
    out = data.draw(views_of(np.zeros_like(expected)))
    assert draw(name, views, size, out=out) is out
    np.testing.assert_array_equal(out, expected)
    with ar.use_backend("generic"):
        np.testing.assert_allclose(draw(name, views, size), expected, rtol=1e-12, atol=1e-14)


@given(st.integers(0, 3000), st.integers(0, 40), st.sampled_from([1, -1]))
def test_out_may_overlap_a_parameter(length, shift, step):
    memory = np.linspace(0.5, 50, length + shift)
    shape, out = memory[:length], memory[shift:][::step]
    expected = ar.gamma(KEY, shape.copy())
    np.testing.assert_array_equal(ar.gamma(KEY, shape, out=out), expected)


@given(st.data(), hnp.array_shapes(min_dims=1, max_dims=4, max_side=9), st.booleans())
def test_any_region_is_a_slice_of_the_whole(data, size, is_generic):
    region = tuple(data.draw(st.slices(length)) for length in size)
    with ar.use_backend("generic" if is_generic else "cpu"):
        for dtype in ("float32", "float64"):
            whole = ar.normal(KEY, size=size, dtype=dtype)
            part = ar.normal(KEY, size=size, dtype=dtype, region=region)
            np.testing.assert_array_equal(part, whole[region], strict=True)


@given(st.data(), st.sampled_from([*INTEGER_DTYPES, "bool"]), st.booleans())
def test_integers_depend_on_their_bounds_alone(data, dtype, endpoint):
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ends = st.sampled_from([least, most]) | st.integers(least, most)
    low, last = sorted([data.draw(ends), data.draw(ends)])
    arguments = low, last + (not endpoint), 50, dtype, endpoint
    values = ar.integers(KEY, *arguments)
    offsets = ar.integers(KEY, 0, last - low, 50, "uint64", True)
    assert values.dtype == dtype
    assert values.tolist() == [low + offset for offset in offsets.tolist()]
    assert max(values.tolist()) <= last
    with ar.use_backend("generic"):
        np.testing.assert_array_equal(ar.integers(KEY, *arguments), values, strict=True)
    bounds = np.full(50, low, dtype), np.full(50, last, dtype)
    np.testing.assert_array_equal(ar.integers(KEY, *bounds, None, dtype, True), values)
    listed = [low] * 50, [arguments[1]] * 49 + [low + (not endpoint)]
    assert ar.integers(KEY, *listed, *arguments[2:]).tolist() == [*values[:49].tolist(), low]


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("name", FLOAT_BRANCHES)
def test_halves_are_float32_rounded_once(backend, name, half):
    parameters = BRANCHES[name][0]
    single = draw(name, parameters, 3000, dtype="float32")
    with np.errstate(over="ignore"):
        expected = single.astype(half)
        if name in ("random", "uniform"):
            lower = np.nextafter(expected, half(-np.inf))
            expected = np.where(expected.astype("float32") > single, lower, expected)
    np.testing.assert_array_equal(draw(name, parameters, 3000, dtype=half), expected, strict=True)


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_every_half_is_read_and_written_exactly(half):
    values = np.arange(2**16, dtype=np.uint16).view(half)
    with np.errstate(invalid="ignore"):
        values = values[~np.isnan(values)]
    np.testing.assert_array_equal(ar.normal(KEY, values, 0.0), values.astype(float))
    np.testing.assert_array_equal(ar.normal(KEY, values, 0.0, dtype=half), values)


@pytest.mark.parametrize("dtype", [*INTEGER_DTYPES, "float16", "bfloat16", "float32", "float64"])
def test_counts_come_in_any_dtype(backend, dtype):
    values = ar.poisson(KEY, 35.0, 500, dtype=dtype)
    assert values.dtype.name == dtype
    np.testing.assert_array_equal(values.astype(int), ar.poisson(KEY, 35.0, 500))


@pytest.mark.parametrize(("dtype", "top"), [("int8", 127), ("uint16", 65535), ("float16", 65504)])
def test_long_tails_saturate(backend, dtype, top):
    wide = ar.zipf(KEY, 1.1, 2000)
    assert wide.max() > top
    expected = np.minimum(wide, top).astype(dtype)
    np.testing.assert_array_equal(ar.zipf(KEY, 1.1, 2000, dtype=dtype), expected)


@pytest.mark.parametrize(
    "shape",
    [
        2,
        True + 1,
        np.float16(2),
        np.uint8(2),
        np.array(2.0),
        Fraction(2),
        [2],
        (2.0,),
        np.longdouble(2),
    ],
)
@pytest.mark.parametrize("size", [3, np.int8(3), [3], (np.int64(3),), np.array([3]), np.array(3)])
def test_forms_of_numbers_and_sizes(shape, size):
    np.testing.assert_array_equal(ar.gamma(KEY, shape, size=size), ar.gamma(KEY, 2.0, size=3))


@pytest.mark.parametrize("dtype", ["float32", "f4", np.float32, np.dtype("<f4"), strict.float32])
def test_forms_of_dtypes(dtype):
    assert ar.random(KEY, 1, dtype).dtype == np.float32


def test_like_gives_shape_library_and_a_dtype_of_its_own_kind():
    device = strict.Device("device1")
    like = strict.zeros((2, 3), dtype=strict.float32, device=device)
    floats, counts = ar.normal(KEY, like=like), ar.poisson(KEY, [1, 2, 3, 4], 4, like=like)
    assert (floats.shape, floats.dtype, floats.device) == ((2, 3), strict.float32, device)
    assert (counts.shape, counts.dtype, counts.device) == ((4,), strict.int64, device)
    assert ar.poisson(KEY, like=np.zeros(2, "int16")).dtype == np.int16


def test_default_dtypes():
    single = np.ones(2, "float32")
    assert ar.normal(KEY, single).dtype == np.float64
    assert ar.normal(KEY, strict.asarray(single)).dtype == strict.float32
    rng = ar.Generator(0, float_dtype="float16")
    assert rng.normal(single).dtype == np.float16
    assert rng.normal(like=single).dtype == np.float32
    assert rng.poisson(single).dtype == np.int64


@pytest.mark.parametrize("device", ["CPU_DEVICE", "device1", "no_float64", "no_x64"])
def test_array_api_strict_devices(backend, device):
    device = strict.Device(device)
    rng, reference = ar.Generator(5, xp=strict, device=device), ar.Generator(5)
    for name, branches in BRANCHES.items():
        dtype = "float32" if name in FLOAT_BRANCHES else "int32"
        values = getattr(rng, name)(*branches[0], size=(2, 20), dtype=dtype)
        expected = getattr(reference, name)(*branches[0], size=(2, 20), dtype=dtype)
        assert values.device == device
        is_float32_count = backend == "generic" and "no_" in str(device) and name != "integers"
        if name in FLOAT_BRANCHES or not is_float32_count:
            np.testing.assert_array_equal(np.from_dlpack(values), expected, strict=True)


def test_shapes_and_layouts(backend):
    assert np.unique(ar.uniform(KEY, np.zeros((4, 1)), np.ones(3))).size == 12
    shape = np.arange(1.0, 7).reshape(2, 3)
    out = ar.standard_gamma(KEY, shape, out=np.empty((2, 3), order="F"))
    np.testing.assert_array_equal(out, ar.standard_gamma(KEY, shape))
    assert ar.normal(KEY, size=()).shape == ()
    assert ar.normal(KEY, size=(1,) * 64).ndim == 64
    assert ar.dirichlet(KEY, np.ones((5, 1, 3)), (5, 2)).shape == (5, 2, 3)
    assert ar.dirichlet(KEY, [], 2).shape == (2, 0)
    assert ar.poisson(KEY, np.ones((0, 3))).shape == (0, 3)
    assert ar.integers(KEY, 0, size=(2, 0)).shape == (2, 0)
