"""What every device backend must show. A test class inherits ``SamplingChecks`` and gives ``on``.

Each dtype and layout is a kernel to build, so by default the samplers share the dtypes out among
them. AAPI_RANDOM_TEST_EVERY_DTYPE=1 gives each sampler all of them.
"""

import copy
import os
import pickle
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest
from array_api_compat import array_namespace

import aapi_random as ar

from .samplers import BRANCHES, COUNT_BRANCHES, KEY, mixed_parameters

ROWS = {"dirichlet": [([0.004, 0.004],), ([0.0, 0.3, 1.0, 2.5, 1e6],)]}
# These are not drawn element by element. Each takes a generator and a function that uploads.
COMPOSED = {
    "categorical": lambda rng, put: [rng.categorical(put(np.arange(9.0)), 30)],
    "choice": lambda rng, put: [
        rng.choice(50, 40),
        rng.choice(put(np.arange(9.0)), 30, p=put(np.arange(9.0) / 36)),
        rng.choice(50, 20, replace=False),
    ],
    "permutation": lambda rng, put: [
        rng.permutation(100),
        rng.permutation(put(np.arange(12).reshape(3, 4)), axis=1),
    ],
    "permuted": lambda rng, put: [rng.permuted(put(np.arange(60).reshape(3, 20)), axis=1)],
    "shuffle": lambda rng, put: [x for x in [put(np.arange(50))] if rng.shuffle(x) is None],
    "multinomial": lambda rng, put: [rng.multinomial(100, put(np.array([0.2, 0.5, 0.3])), 20)],
    "multivariate_hypergeometric": lambda rng, put: [
        rng.multivariate_hypergeometric(put(np.array([20, 30, 10])), 25, 20)
    ],
    "multivariate_normal": lambda rng, put: [
        rng.multivariate_normal(put(np.ones(2)), put(np.array([[2.0, 0.5], [0.5, 1.0]])), 20)
    ],
    "sobol": lambda rng, put: [rng.sobol(like=put(np.ones((30, 5))))],
}

# A sampler that is in none of the tables fails for want of parameters.
SAMPLERS = [
    name
    for name in ar.operations()
    if hasattr(ar.Generator, name) and name not in COMPOSED and name != "bytes"
]
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_FLOATS = ["float16", "bfloat16", "float32", "float64"]
EVERY_DTYPE = bool(os.environ.get("AAPI_RANDOM_TEST_EVERY_DTYPE"))


class Target(NamedTuple):
    """A device, by the name that it shares with its backend, and the ways to it and back."""

    name: str
    put: Callable
    get: Callable


def branches(name):
    return ROWS.get(name) or BRANCHES[name]


def wide_dtype(name):
    return "int64" if name in COUNT_BRANCHES else "float64"


def narrow_dtype(name):
    return "int64" if name in COUNT_BRANCHES else "float32"


def array_parameters(name, length):
    if name in ROWS:
        return [np.resize(ROWS[name][-1][0], (length, 7))]
    return mixed_parameters(name, length)[1]


def _other_dtypes():
    for name in SAMPLERS:
        if EVERY_DTYPE or name in ("integers", "geometric", "random", "exponential"):
            dtypes = _FLOATS
            if name in COUNT_BRANCHES:
                dtypes = _INTEGERS + (["bool"] if name == "integers" else _FLOATS)
            yield from ((name, dtype) for dtype in dtypes)
    if not EVERY_DTYPE:
        yield from [("poisson", "uint8"), ("dirichlet", "float16")]


def _views():
    views = [lambda x: x[::-1, 1::2], lambda x: x.T, lambda x: x[2:, :1], lambda x: x[3]]
    for turn, name in enumerate(["normal", "gamma", "negative_binomial"]):
        yield from ((name, view) for view in (views if EVERY_DTYPE or not turn else [views[turn]]))


@contextmanager
def served_by(backend):
    with ar.record_backends() as served:
        yield
    assert {call.backend for call in served} == {backend}


def assert_same_bits(got, expected):
    """A GPU has a NaN of its own, so any NaN matches any other."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    is_nan = expected != expected
    np.testing.assert_array_equal(got != got, is_nan)
    bits = f"u{got.itemsize}"
    np.testing.assert_array_equal(got.view(bits)[~is_nan], expected.view(bits)[~is_nan])


def compare(on, name, parameters, view=lambda x: x, **options):
    """Draw on the CPU and on the device, from the same view of each array among the parameters."""

    def placed(put):
        return [view(put(x)) if isinstance(x, np.ndarray) else x for x in parameters]

    sampler = getattr(ar, name)
    with served_by("cpu"):
        expected = np.asarray(sampler(KEY, *placed(np.asarray), **options))
    with served_by(on.name):
        got = on.get(sampler(KEY, *placed(on.put), device=on.name, **options))
    assert_same_bits(got, expected)
    return got


class SamplingChecks:
    @pytest.mark.parametrize("name", SAMPLERS)
    def test_each_branch_has_the_bits_of_the_cpu(self, on, name):
        for parameters in branches(name):
            compare(on, name, parameters, size=3001, dtype=wide_dtype(name))
            compare(on, name, parameters, size=2**40, region=slice(2**39 + 3, 2**39 + 42))

    @pytest.mark.parametrize("name", SAMPLERS)
    def test_arrays_that_mix_the_branches_have_the_bits_of_the_cpu(self, on, name):
        parameters = array_parameters(name, 3001)
        compare(on, name, parameters, size=3001, dtype=narrow_dtype(name))
        if floats := [x for x in parameters if x.dtype.kind == "f"]:
            floats[0][::7] = np.nan
            got = compare(on, name, parameters, dtype=narrow_dtype(name), validate=False)
            assert np.all(got[::7] == -1 if name in COUNT_BRANCHES else np.isnan(got[::7]))

    @pytest.mark.parametrize(("name", "dtype"), list(_other_dtypes()))
    def test_dtypes(self, on, name, dtype):
        if dtype == "bfloat16" and on.name == "sycl":
            with pytest.raises(TypeError, match="has no dtype bfloat16"):
                getattr(ar, name)(KEY, *branches(name)[0], dtype=dtype, device=on.name)
            return
        parameters = (0, 2 if dtype == "bool" else 100) if name == "integers" else branches(name)[0]
        compare(on, name, parameters, size=1003, dtype=dtype, validate=False)

    @pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32"])
    def test_dtypes_of_parameters(self, on, dtype):
        compare(on, "exponential", [np.arange(99).astype(dtype)], dtype="float64")

    def test_whole_floats_as_counts(self, on):
        compare(on, "binomial", [100.0, 0.3], size=50)
        assert np.all(compare(on, "binomial", [2.5, 0.3], size=50, validate=False) == -1)

    def test_tiny_shapes_keep_their_subnormals(self, on):
        got = compare(on, "standard_gamma", [np.full(20000, 2.0**-7)], dtype="float32")
        assert np.any((got > 0) & (got < np.finfo(np.float32).tiny))
        compare(on, "beta", [0.002, 0.002], size=20000)
        compare(on, "uniform", [2.0**50, 2.0**50 + 1], size=1000)
        compare(on, "zipf", [5000.0], size=100)

    def test_draws_whose_parts_leave_the_range(self, on):
        compare(on, "standard_t", [0.02], size=5000, dtype="float32")
        compare(on, "gamma", [0.001, 1e300], size=5000)
        compare(on, "f", [0.002, 1e308], size=5000)

    @pytest.mark.parametrize("size", [(), 0, (3, 0), 1, 2, 5, 1023, 1025])
    def test_sizes_around_a_tile(self, on, size):
        compare(on, "normal", [1.0, 2.0], size=size)

    @pytest.mark.parametrize(("name", "view"), list(_views()))
    def test_views_and_broadcasts(self, on, name, view):
        first = np.linspace(0.1, 90, 6 * 11).reshape(6, 11)
        size = np.broadcast_shapes(view(first).shape, (3, 1) if view(first).ndim == 1 else ())
        compare(on, name, [first, 0.5], view, size=(*size[:-1], 9) if size[-1] == 1 else size)

    @pytest.mark.parametrize(
        ("name", "dtype"),
        [("normal", "float32"), ("normal", "float64"), ("gamma", "float64"), ("poisson", "int64")],
    )
    def test_regions(self, on, name, dtype):
        for region in np.s_[1:6:2, 3:30], np.s_[::-1, ::-3], np.s_[2:4, 5:7]:
            for parameters in branches(name):
                compare(on, name, parameters, size=(7, 33), region=region, dtype=dtype)

    def test_rows_of_any_length(self, on):
        for length in 1, 3, 4, 9, 700:
            compare(on, "dirichlet", [np.linspace(0, 2, length)], size=5)

    def test_more_axes_than_a_kernel_takes(self, on):
        shape = (2,) * 14
        loc = np.arange(128.0).reshape((2, 1) * 7)
        compare(on, "normal", [loc, 1.0], size=shape)

    @pytest.mark.parametrize(
        "view", [lambda x: x[0, 1:20], lambda x: x[0, 19:2:-2], lambda x: x[1:, 2:9].T]
    )
    def test_out_is_written_and_nothing_around_it(self, on, view):
        expected, whole = np.full((4, 24), 7, np.float32), on.put(np.full((4, 24), 7, np.float32))
        ar.random(KEY, out=view(expected))
        out = view(whole)
        with served_by(on.name):
            assert ar.random(KEY, out=out) is out
        assert_same_bits(on.get(whole), expected)

    def test_out_may_overlap_a_parameter(self, on):
        host = np.linspace(1, 2, 5000)
        both = on.put(host)
        ar.exponential(KEY, both[::-1], out=both)
        assert_same_bits(on.get(both), ar.exponential(KEY, host[::-1]))

    def test_a_broadcast_out_is_refused(self, on):
        xp = array_namespace(on.put(np.ones(1)))
        with pytest.raises(ValueError, match=r"broadcast view|read-only"):
            ar.random(KEY, out=xp.broadcast_to(on.put(np.ones(3)), (2, 3)))

    def test_host_parameters_are_uploaded(self, on):
        scale = np.broadcast_to(np.linspace(1, 2, 9)[::-1], (4, 9))
        for given in scale, scale.tolist(), scale.astype(">f8"):
            with served_by(on.name):
                got = ar.Generator(3, device=on.name).normal(given, 0.5)
            assert_same_bits(on.get(got), ar.Generator(3).normal(scale, 0.5))

    def test_the_result_follows_like_and_the_parameters(self, on):
        like = on.put(np.ones(6, np.float32))
        with served_by(on.name):
            results = ar.random(KEY, like=like), ar.exponential(KEY, like)
        for result in results:
            assert (type(result), result.device) == (type(like), like.device)
            assert (result.shape, result.dtype) == (like.shape, like.dtype)

    def test_host_and_device_arrays_do_not_mix(self, on):
        here = on.put(np.ones(3))
        with pytest.raises(TypeError, match=r"scale is in numpy, but loc is in \w+ on"):
            ar.normal(KEY, here, np.ones(3))
        with pytest.raises(TypeError, match="out is in numpy"):
            ar.random(KEY, out=np.ones(3), device=on.name)
        with pytest.raises(TypeError, match="asked for in numpy"):
            ar.normal(KEY, here, device="cpu")

    def test_a_bad_element_changes_neither_the_state_nor_out(self, on):
        rng, out = ar.Generator(1, device=on.name), on.put(np.zeros(3))
        before = rng.state
        with pytest.raises(ValueError, match=r"shape must be .*, got -2\.5"):
            rng.gamma(on.put(np.array([1.0, -2.5, 3.0])), out=out)
        with pytest.raises(ValueError, match=r"lam must be .*, got nan"):
            rng.poisson(on.put(np.array([2.0, np.nan])))
        with pytest.raises(ValueError, match=r"low=5\.0, high=4\.0"):
            rng.uniform(on.put(np.array([1.0, 5.0, 2.0])), [2.0, 4.0, 9.0], out=out)
        assert rng.state == before
        assert not on.get(out).any()

    def test_out_of_memory_leaves_the_generator_usable(self, on):
        rng = ar.Generator(1, device=on.name)
        with pytest.raises(Exception, match=r"(?i)memory|alloc"):
            rng.random(2**47)
        assert_same_bits(on.get(rng.random(5)), ar.Generator(1).random(5))

    def test_a_stream_continues_across_devices(self, on):
        reference, host = ar.Generator(5), ar.Generator(5)
        expected = [reference.random(9) for _ in range(4)]
        assert_same_bits(on.get(host.to(on.name).random(9)), expected[0])
        assert_same_bits(host.random(9), expected[1])
        rng = ar.Generator(device=on.name)
        rng.state = host.state
        for twin in pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng), rng:
            assert_same_bits(on.get(twin.random(9)), expected[2])
        assert_same_bits(rng.to("cpu").random(9), expected[3])

    def test_a_device_object_names_the_device(self, on):
        device = on.put(np.ones(1)).device
        assert ar.Generator(1, device=device).random(3).device == device

    def test_a_key_may_live_on_the_device(self, on):
        keys = ar.split(on.put(KEY), 2)
        assert_same_bits(on.get(ar.random(keys[1], 5)), ar.random(ar.split(KEY, 2)[1], 5))

    def test_keys_are_derived_on_the_device(self, on):
        key = on.put(KEY)
        assert_same_bits(on.get(ar.split(key, 300)), ar.split(KEY, 300))
        assert_same_bits(on.get(ar.fold_in(key, 2**60 + 5)), ar.fold_in(KEY, 2**60 + 5))

    @pytest.mark.parametrize(
        ("dtype", "bad", "shown"), [("float16", -2.5, "-2.5"), ("float64", np.nan, "nan")]
    )
    def test_a_check_finds_one_bad_element_anywhere(self, on, dtype, bad, shown):
        for at in (0, 0), (37, 4), (99, 98):
            scale = np.ones((100, 100), dtype)
            scale[:, 1::2] = -1
            on_view = on.put(scale)[::-1, ::2]
            assert on.get(ar.exponential(KEY, on_view, dtype="float64")).min() > 0
            scale[at] = bad
            with pytest.raises(ValueError, match=f"scale must be .*, got {shown}"):
                ar.exponential(KEY, on.put(scale)[::-1, ::2], dtype="float64")

    def test_a_layout_is_kept_but_no_address_and_no_number(self, on):
        whole = np.linspace(1, 2, 40)
        there = on.put(whole)
        for turn, scale in enumerate([2.0, 3, 2**63, 1e300, np.float32(0.1)] * 2):
            key, part = ar.key(turn), slice(turn, turn + 9)
            got = ar.normal(key, there[part], scale, validate=False)
            assert_same_bits(on.get(got), ar.normal(key, whole[part], scale))

    def test_the_generic_path_runs_on_the_device_too(self, on):
        with ar.use_backend("generic"), served_by("generic"):
            got = ar.random(KEY, 9, device=on.name)
        assert_same_bits(on.get(got), ar.random(KEY, 9))

    def test_the_last_of_sobol_s_points_and_dimensions(self, on):
        compare(on, "sobol", [(2**32, 21201)], region=np.s_[-40:, 21190:], dtype="float32")

    def test_backend_info(self, on):
        assert ar.backend_info(on.put(np.ones(1))).serving == (on.name, "generic")

    @pytest.mark.parametrize("name", [name for name in ar.operations() if name in COMPOSED])
    def test_composed_samplers(self, on, name):
        with served_by(on.name):
            results = COMPOSED[name](ar.Generator(8, device=on.name), on.put)
        for got, expected in zip(results, COMPOSED[name](ar.Generator(8), np.array), strict=True):
            if name == "multivariate_normal":
                np.testing.assert_allclose(on.get(got), expected, rtol=0, atol=1e-14)
            else:
                assert_same_bits(on.get(got), expected)
