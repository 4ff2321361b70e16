"""``like=`` a SciPy sparse array."""

import tracemalloc

import array_api_strict
import numpy as np
import pytest
from scipy import sparse
from support import libraries as cases

import aapi_random as ar

FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]
KEY = ar.key(7)
BAND = np.triu(np.tril(np.ones((4, 6)), 2), -1)


@pytest.mark.parametrize("name", cases.ELEMENTWISE)
def test_full_pattern_equals_the_dense_draw(name):
    like = sparse.csc_array(np.ones(cases.SIZE, bool))
    result = getattr(ar, name)(KEY, *cases.ELEMENTWISE[name], like=like)
    cases.assert_same(result.toarray(), cases.on_numpy(name))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", FORMATS)
def test_format_and_pattern_are_kept_and_entries_come_in_row_major_order(layout, kind):
    options = {"blocksize": (1, 1)} if layout == "bsr" else {}
    like = getattr(sparse, f"{layout}_{kind}")(BAND.astype(np.float32), **options)
    result = ar.normal(KEY, like=like)
    assert type(result) is type(like)
    expected = np.zeros(BAND.shape, np.float32)
    expected[BAND != 0] = ar.normal(KEY, size=int(BAND.sum()), dtype="float32")
    cases.assert_same(result.toarray(), expected)
    np.testing.assert_array_equal(like.toarray(), BAND)


@pytest.mark.parametrize("layout", FORMATS)
def test_drawn_zeros_stay_stored(layout):
    like = sparse.csr_array(BAND).asformat(layout)
    result = ar.poisson(KEY, 0.0, like=like)
    assert (result.nnz, result.dtype, result.count_nonzero()) == (like.nnz, np.int64, 0)


@pytest.mark.parametrize("layout", FORMATS)
def test_no_entries(layout):
    result = ar.gamma(KEY, np.ones(4), like=sparse.csr_array((3, 4)).asformat(layout))
    assert (result.format, result.shape, result.nnz) == (layout, (3, 4), 0)


def test_every_element_of_a_stored_block_is_an_entry():
    like = sparse.bsr_array(np.tile([[1.0, 0.0], [0.0, 0.0]], (2, 3)), blocksize=(2, 2))
    result = ar.random(KEY, like=like)
    assert result.blocksize == (2, 2)
    cases.assert_same(result.toarray(), ar.random(KEY, (4, 6)))


def test_unsorted_indices_and_explicit_zeros_are_kept():
    like = sparse.csr_array(([0.0, 1.0, 1.0], [2, 0, 1], [0, 2, 3]), shape=(2, 3))
    result = ar.random(KEY, like=like)
    assert result.indices.tolist() == like.indices.tolist() == [2, 0, 1]
    assert not np.shares_memory(result.indices, like.indices)
    cases.assert_same(result.data, ar.random(KEY, 3)[[1, 0, 2]])


def test_duplicates_are_one_entry():
    like = sparse.coo_array(([1.0, 1.0, -1.0], ([1, 0, 1], [0, 1, 0])), shape=(2, 2))
    first, second = ar.random(KEY, 2)
    assert ar.random(KEY, like=like).toarray().tolist() == [[0, first], [second, 0]]
    assert like.nnz == 3


@pytest.mark.parametrize("shape", [(7,), (2, 3, 4)])
def test_other_ranks(shape):
    loc = np.arange(shape[-1])
    result = ar.normal(KEY, loc, like=sparse.coo_array(np.ones(shape)))
    cases.assert_same(result.toarray(), ar.normal(KEY, loc, size=shape))


@pytest.mark.parametrize("layout", FORMATS)
def test_parameters_are_read_at_the_entries_alone(layout):
    like = sparse.csr_array(BAND).tobsr((1, 1)).asformat(layout)
    values = np.arange(1.0, 25.0).reshape(BAND.shape)
    for loc in (np.where(BAND, values, np.nan), sparse.csc_array(values * BAND)):
        np.testing.assert_array_equal(ar.normal(KEY, loc, 0, like=like).toarray(), values * BAND)
    column = ar.normal(KEY, values[:, :1].tolist(), 0, like=like)
    np.testing.assert_array_equal(column.toarray(), values[:, :1] * BAND)


def test_memory_follows_the_entries():
    coords = np.random.default_rng(0).integers(10**12, size=(2, 1000))
    like = sparse.coo_array((np.ones(1000), tuple(coords)), shape=(10**12, 10**12))
    ar.gamma(KEY, [2.0], like=like)
    tracemalloc.start()
    result = ar.gamma(KEY, [2.0], like=like)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.nnz == 1000
    assert peak < 300 * result.nnz


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("normal", {"size": (4, 5)}, ValueError, "shape of a sparse like"),
        ("normal", {"out": np.empty((4, 6))}, TypeError, "out cannot be used"),
        ("normal", {"region": slice(2)}, TypeError, "region cannot be used"),
        ("normal", {"dtype": "float16"}, TypeError, "no dtype float16"),
        ("normal", {"xp": array_api_strict}, TypeError, "array_api_strict"),
        ("normal", {"loc": array_api_strict.ones(6)}, TypeError, "loc is in array_api_strict"),
        ("normal", {"loc": np.ones(4)}, ValueError, "loc of shape"),
        ("normal", {"scale": -BAND}, ValueError, "scale must be non-negative"),
        ("normal", {"loc": sparse.eye_array(4, 6)}, ValueError, "pattern of like"),
        ("dirichlet", {"alpha": np.ones(6)}, TypeError, "whole rows"),
    ],
)
def test_bad_calls_leave_the_state(name, arguments, error, message):
    rng = ar.Generator(7)
    before = rng.state
    with pytest.raises(error, match=message):
        getattr(rng, name)(like=sparse.csr_array(BAND), **arguments)
    assert rng.state == before
