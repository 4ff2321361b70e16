"""Densities and logsumexp on Dask arrays."""

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import special
from support import libraries as cases

import aapi_random as ar

A = ar.normal(ar.key(7), 0, 30, size=(5, 6, 4))
B = ar.normal(ar.key(8), size=(6, 1))


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_close(lazy, expected, rtol=1e-13):
    assert (lazy.shape, lazy.dtype) == (np.shape(expected), expected.dtype)
    np.testing.assert_allclose(lazy.compute(), expected, rtol=rtol, strict=True)


@pytest.mark.parametrize("method", ["logpdf", "pdf"])
@pytest.mark.parametrize("name", cases.DENSITIES)
def test_densities(name, method):
    given = cases.DENSITIES[name]
    chunked = cases.converted(lambda x: da.from_array(x, 2), given.values())
    inputs = dict(zip(given, chunked, strict=True))
    value = cases.density(name, method, given)
    cotangent = np.linspace(1, 2, value.shape[-1])
    slopes = cases.density(name, f"{method}_vjp", given, cotangent)
    with ar.record_backends() as served:
        lazy_value = cases.density(name, method, inputs)
        lazy_slopes = cases.density(name, f"{method}_vjp", inputs, da.from_array(cotangent, 1))
        assert not served
        assert_close(lazy_value, value, rtol=0)
        assert lazy_slopes.keys() == slopes.keys()
        for label, slope in slopes.items():
            assert_close(lazy_slopes[label], slope, rtol=1e-12)
    cases.assert_ran_on(served, "cpu")


def test_numbers_as_parameters_and_a_bad_lazy_one():
    x = np.arange(5, dtype=np.float32)
    lazy = ar.stats.Normal(1.0, 2.0).logpdf_vjp(da.from_array(x, 2))
    for label, slope in ar.stats.Normal(1.0, 2.0).logpdf_vjp(x).items():
        assert_close(lazy[label], slope, rtol=1e-6)
    values = ar.stats.Normal(0.0, da.from_array(np.array([1.0, -1.0]), 1)).logpdf(0.0)
    assert np.isnan(values.compute()).tolist() == [False, True]


@pytest.mark.parametrize("chunks", [-1, (2, 4, 3)])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (1, False), ((0, -1), True)])
def test_logsumexp_against_scipy(axis, keepdims, chunks):
    a, b = da.from_array(A, chunks), da.from_array(B, 5)
    with ar.record_backends() as served:
        assert_close(
            ar.logsumexp(a, axis, keepdims=keepdims), special.logsumexp(A, axis, None, keepdims)
        )
        found = ar.logsumexp(a, axis, b, keepdims, return_sign=True)
        for lazy, expected in zip(
            found, special.logsumexp(A, axis, B, keepdims, True), strict=True
        ):
            assert_close(lazy, expected)
    cases.assert_ran_on(served, "cpu")


def test_logsumexp_gradient():
    lazy = ar.logsumexp_vjp(da.from_array(A, 3), 2.0, 1, da.from_array(B, 5))
    for label, slope in ar.logsumexp_vjp(A, 2.0, 1, B).items():
        assert_close(lazy[label], slope, rtol=1e-12)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([-np.inf, -np.inf], None),
        ([np.inf, np.inf], None),
        ([np.inf, -np.inf], None),
        ([-np.inf, 2.0], None),
        ([np.nan, 2.0], None),
        ([-50.0, 0.0, -51.0], None),
        ([-900.0, 5.0], [3.0, 0.0]),
        ([1.0, 1.0], [1.0, -1.0]),
        ([1.0, 2.0], [1.0, -1.0]),
        ([], None),
    ],
)
def test_logsumexp_edges_across_blocks(a, b):
    lazy = [None if x is None else da.from_array(np.array(x), 1) for x in (a, b)]
    assert_close(ar.logsumexp(lazy[0], b=lazy[1]), ar.logsumexp(a, b=b))


def test_logsumexp_of_many_half_precision_blocks():
    assert ar.logsumexp(da.zeros(70_000, dtype="float16", chunks=500)).compute() == 11.15625


def test_logsumexp_reads_each_block_once_and_lets_it_go():
    held = []

    class Watch(dask.callbacks.Callback):
        def _posttask(self, key, result, graph, state, worker):
            held.append(
                sum(
                    np.size(x) >= 1000 for x in state["cache"].values() if isinstance(x, np.ndarray)
                )
            )

    with Watch():
        ar.logsumexp(ar.normal(ar.key(7), size=50_000, xp=da, chunks=1000)).compute()
    assert held
    assert max(held) <= 2
