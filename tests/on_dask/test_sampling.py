"""Lazy draws that equal those in memory, however they are cut."""

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def computed(array):
    """The values, once each block is seen to have the shape and dtype that were promised."""
    assert isinstance(array, da.Array)
    blocks = array.to_delayed()
    for at, block in zip(np.ndindex(blocks.shape), dask.compute(*blocks.flat), strict=True):
        assert block.shape == tuple(sizes[i] for sizes, i in zip(array.chunks, at, strict=True))
        assert block.dtype == array.dtype
    return array.compute()


@pytest.mark.parametrize("chunks", [None, (4, 2), ((1, 0, 5), (3, 1, 1))])
@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_equals_numpy(name, chunks):
    rng = ar.Generator(7, xp=da)
    lazy = getattr(rng, name)(*cases.SAMPLERS[name], cases.SIZE, chunks=chunks)
    with ar.record_backends() as served:
        cases.assert_same(computed(lazy), cases.on_numpy(name))
    cases.assert_ran_on(served, "cpu")


@pytest.mark.parametrize("name", [name for name, case in cases.SAMPLERS.items() if case])
def test_parameters_may_be_dask_arrays(name):
    parameters = cases.converted(lambda x: da.from_array(x, 2), cases.SAMPLERS[name])
    dtype = cases.dtype_of(name, 32)
    lazy = getattr(ar, name)(KEY, *parameters, cases.SIZE, dtype=dtype, chunks=(4, 3))
    cases.assert_same(computed(lazy), cases.on_numpy(name, dtype=dtype))


@pytest.mark.parametrize("seed", range(20))
def test_any_chunking(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, 12, rng.integers(1, 4)).tolist())

    def cuts(shape):
        return tuple(
            tuple(np.diff([0, *np.unique(rng.integers(1, n + 1, 2)), n]).tolist())
            if n > 1
            else (1,)
            for n in shape
        )

    loc = rng.random([n if rng.random() < 0.5 else 1 for n in size])
    lazy_loc = da.from_array(loc, cuts(loc.shape))
    for chunks in (cuts(size), None):
        lazy = ar.normal(KEY, lazy_loc, size=size, dtype="float32", chunks=chunks)
        assert chunks in (None, lazy.chunks)
        cases.assert_same(computed(lazy), ar.normal(KEY, loc, size=size, dtype="float32"))


@pytest.mark.parametrize("size", [None, (), 0, (3, 0)])
def test_scalars_and_empty_arrays(size):
    cases.assert_same(computed(ar.random(KEY, size, xp=da)), np.asarray(ar.random(KEY, size)))


def test_nothing_is_computed_until_asked():
    started = []
    with Callback(start=started.append), ar.record_backends() as served:
        lazy = ar.Generator(7, xp=da).gamma(da.ones(10**6), size=(10**6, 10**6), chunks=10**5)
    assert not started
    assert not served
    assert lazy.numblocks == (10, 10)


def test_a_block_far_into_a_huge_array():
    size, corner = (10**7, 10**7), (slice(-3, None), slice(-5, None))
    lazy = ar.gamma(KEY, 2.0, size=size, xp=da, chunks=((10**7 - 3, 3), (10**7 - 5, 5)))
    cases.assert_same(lazy[corner].compute(), ar.gamma(KEY, 2.0, size=size, region=corner))


def test_a_region_is_chunked_too():
    region = (slice(None, None, -2), slice(1, 8, 3))
    lazy = ar.random(KEY, (9, 9), xp=da, region=region, chunks=2)
    cases.assert_same(computed(lazy), ar.random(KEY, (9, 9))[region])


def test_default_chunks_follow_like_or_the_parameters():
    like = da.ones((6, 4), chunks=(2, 3), dtype="float32")
    lazy = ar.random(KEY, like=like)
    assert (lazy.chunks, lazy.dtype) == (like.chunks, like.dtype)
    assert ar.normal(KEY, like[:, :1], da.ones(4, chunks=1)).chunks == ((2, 2, 2), (1, 1, 1, 1))
    assert max(ar.random(KEY, 10**10, xp=da).chunks[0]) * 8 <= 2**27


@pytest.mark.parametrize("chunks", [2, (2,), (2, 2), {0: 2}])
def test_rows_are_never_cut(chunks):
    lazy = ar.dirichlet(KEY, np.ones(5), 4, xp=da, chunks=chunks)
    assert lazy.chunks == ((2, 2), (5,))


def test_calls_are_told_apart_and_computing_twice_repeats():
    rng, twin = ar.Generator(7, xp=da), ar.Generator(7)
    calls = [
        lambda rng: rng.normal(size=4),
        lambda rng: rng.normal(size=4),
        lambda rng: ar.normal(KEY, 1.0, size=4, like=rng.random(4)),
        lambda rng: ar.laplace(KEY, 1.0, size=4, like=rng.random(4)),
        lambda rng: ar.normal(KEY, 1.0, size=8, region=slice(4, 8), like=rng.random(4)),
    ]
    lazy, expected = da.stack([f(rng) for f in calls]), np.stack([f(twin) for f in calls])
    cases.assert_same(lazy.compute(), expected)
    cases.assert_same(lazy.compute(scheduler="threads"), expected)
    assert ar.random(KEY, 4, xp=da).name == ar.random(KEY, 4, xp=da).name


def test_later_changes_to_a_numpy_parameter_have_no_effect():
    loc = np.zeros(4)
    lazy = ar.normal(KEY, loc, xp=da, chunks=2)
    loc += 1
    cases.assert_same(lazy.compute(), ar.normal(KEY, size=4))


def test_a_key_may_be_a_dask_array():
    cases.assert_same(computed(ar.random(da.from_array(KEY), 5, chunks=2)), ar.random(KEY, 5))


def test_tasks_keep_the_backend_of_the_call():
    with ar.use_backend("generic"):
        lazy = ar.gamma(KEY, 2.0, size=10, xp=da, chunks=3)
    with ar.record_backends() as served:
        np.testing.assert_allclose(lazy.compute(), ar.gamma(KEY, 2.0, size=10, xp=np), rtol=1e-12)
    assert [call.backend for call in served] == ["generic"] * 4 + ["cpu"]


def test_each_task_uses_one_thread(monkeypatch):
    counts = []

    def counted():
        counts.append(ar.get_num_threads())
        return counts[-1]

    monkeypatch.setattr("aapi_random._engine.threads._count", 4)
    monkeypatch.setattr("aapi_random.backends._native_call.get_num_threads", counted)
    ar.random(KEY, 2**19, xp=da, chunks=2**18).compute()
    ar.random(KEY.tolist(), 2**18, xp=np)  # The native replay would not ask this function.
    assert counts == [1, 1, 4]


def test_a_bad_lazy_parameter_is_marked():
    bad = da.from_array(np.array([0.0, -1.0]), 1)
    np.testing.assert_array_equal(ar.gamma(KEY, bad).compute(), [0, np.nan])
    assert ar.poisson(KEY, bad).compute().tolist() == [0, -1]


@pytest.mark.parametrize("name", [x for x in cases.PICKS if x not in ("choice", "weighted")])
def test_what_cannot_be_drawn_by_region_says_so(name):
    with pytest.raises(TypeError, match="by region"):
        cases.PICKS[name](KEY, da.from_array(cases.ITEMS), None)


def test_known_parameters_of_rows_are_checked_at_the_call():
    with pytest.raises(ValueError, match="pvals"):
        ar.multinomial(KEY, 5, [0.9, 0.9, 0.1], 4, xp=da)


_UNKNOWN = da.ones(4)[da.ones(4) > 0]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"scale": -1.0}, ValueError, "scale must be non-negative"),
        ({"loc": da.ones(2), "scale": np.array([1, -1])}, ValueError, "scale must be non-negative"),
        ({"size": 4, "chunks": ((1, 1),)}, ValueError, "[Cc]hunks"),
        ({"size": 4, "chunks": (2, 2, 3)}, ValueError, "[Cc]hunks"),
        ({"size": 4, "chunks": ((5, -1),)}, ValueError, "chunks"),
        ({"size": 4, "chunks": 0}, ValueError, "chunks"),
        ({"loc": _UNKNOWN}, ValueError, "loc has an unknown shape"),
        ({"like": _UNKNOWN}, ValueError, "like has an unknown shape"),
        ({"out": da.ones(4)}, TypeError, "immutable"),
        ({"xp": np, "size": 4, "chunks": 2}, TypeError, "chunks is only for Dask"),
    ],
)
def test_bad_calls_leave_the_state(arguments, error, message):
    rng = ar.Generator(7, xp=da)
    with pytest.raises(error, match=message):
        rng.normal(**arguments)
    assert rng.state == ar.Generator(7).state
