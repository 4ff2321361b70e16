"""Lists, tables, Decimals and NumPy's odd arrays, as parameters and as items."""

import array
import collections
import ctypes
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray
from support import forms

import aapi_random as ar

KEY = ar.key(1)
BIG = 2**60 + 1

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")


def objects(kind):
    return lambda x: np.frompyfunc(kind, 1, 1)(x.astype(object))


def table(x):
    if x.ndim == 1:
        return pd.Series(x, index=np.arange(len(x))[::-1])
    return pd.DataFrame(x) if x.ndim == 2 else x


FORMS = forms.LAYOUTS | {
    "list": np.ndarray.tolist,
    "tuple of arrays": tuple,
    "objects": lambda x: x.astype(object),
    "Decimals": lambda x: objects(Decimal)(x).tolist(),
    "Fractions": objects(Fraction),
    "long double": lambda x: x.astype(np.longdouble),
    "buffer": memoryview,
    "matrix": lambda x: np.matrix(x) if x.ndim == 2 else x,
    "pandas": table,
    "nullable pandas": lambda x: table(x).convert_dtypes() if x.ndim == 1 else x,
    "xarray": xarray.DataArray,
}


@pytest.mark.parametrize("name", forms.CALLS)
def test_any_form_gives_the_result_of_the_clean_array(name, backend):
    forms.assert_forms_agree(name, FORMS, rounds=1 if backend == "generic" else 4)


@pytest.mark.parametrize("name", forms.CALLS)
@pytest.mark.parametrize(
    ("form", "message"),
    [
        (forms.one_masked, "has masked elements"),
        (lambda x: forms.one_masked(x.astype(object)), "has masked elements"),
        (lambda x: [forms.one_masked(x)], "has masked elements"),
        (lambda x: x.astype(complex), "must be real numbers"),
        (lambda x: x.astype(str).astype(object), "must be real numbers"),
    ],
)
def test_what_is_no_real_number_is_refused(name, form, message):
    forms.assert_form_is_refused(name, form, message)


@pytest.mark.parametrize(
    "big",
    [
        pd.Series([BIG], dtype=object),
        pd.Series([BIG], dtype="Int64"),
        pd.DataFrame({"signed": [BIG], "unsigned": np.uint64([BIG]), "float": [1.0]}),
        [BIG, 1.0],
        [np.uint64(BIG), np.int64(1)],
        [np.uint64([BIG]), np.int64([1])],
        np.array([BIG], ">u8"),
        Decimal(BIG),
        Fraction(BIG),
    ],
    ids=lambda big: type(big).__name__,
)
def test_integers_do_not_pass_through_floats(big):
    for drawn in (
        ar.integers(KEY, big, big, endpoint=True),
        ar.binomial(KEY, big, 1),
        ar.hypergeometric(KEY, big, 0, big),
        ar.multinomial(KEY, big, [1, 0])[..., 0],
        ar.multivariate_hypergeometric(KEY, [BIG, 0.0], big)[..., 0],
    ):
        assert {BIG} <= set(np.ravel(drawn).tolist()) <= {BIG, 1}


def test_an_excluded_end_may_need_a_65th_bit():
    assert ar.integers(KEY, [2**64 - 1, 0], [2**64, 1], dtype="uint64").tolist() == [2**64 - 1, 0]
    assert ar.integers(KEY, [2**63 - 1, -1], [2**63, 0]).tolist() == [2**63 - 1, -1]
    with pytest.raises(ValueError, match="low must fit 64 bits"):
        ar.integers(KEY, [-(2**63) - 1], 0)


def test_large_integers_of_different_dtypes_are_compared_exactly():
    with pytest.raises(ValueError, match="low must not be above high"):
        ar.integers(KEY, np.uint64([BIG, 0]), np.array([2.0**60, 5]), endpoint=True)
    with pytest.raises(ValueError, match="nsample must not be above"):
        ar.hypergeometric(KEY, np.uint64([BIG]), 0, np.int64([BIG + 1]))
    assert ar.integers(KEY, np.array([2.0**60, 9]), np.array([BIG, 10])).tolist() == [2**60, 9]


@pytest.mark.parametrize(
    "items",
    [
        xarray.DataArray(np.arange(8)),
        xarray.DataArray(np.arange(16).reshape(8, 2)),
        pd.Series(np.arange(8), index=np.arange(8)[::-1]),
        pd.Series([BIG + i for i in range(7)] + [None], dtype="Int64"),
        pd.Series(list("abcdefgh"), dtype="category"),
        pd.Series([[i, i] for i in range(8)]),
        np.arange(8).astype("i4,f8").view(np.recarray),
        array.array("d", [np.inf, *range(7)]),
        collections.deque([i] for i in range(8)),
        (ctypes.c_int * 8)(*range(1000, 1008)),
    ],
    ids=lambda items: type(items).__name__,
)
def test_a_container_is_shuffled_as_an_array_is(items):
    before = list(map(repr, items))
    ar.shuffle(KEY, items)
    assert list(map(repr, items)) == [before[i] for i in (1, 7, 5, 2, 4, 6, 3, 0)]


class Point(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int),)


@pytest.mark.parametrize(
    ("items", "contents"),
    [
        (pd.DataFrame(np.eye(3)), repr),
        (pd.Index([1, 2, 3]), repr),
        ((Point * 3)((1,), (2,), (3,)), bytes),
        (np.ma.masked_array([1, 2, 3], [1, 0, 0], hard_mask=True), repr),
    ],
)
def test_a_refused_shuffle_changes_nothing(items, contents):
    rng, before = ar.Generator(1), contents(items)
    with pytest.raises((TypeError, ValueError), match=r"may be views|mutable|hard mask"):
        rng.shuffle(items)
    assert (contents(items), rng.state["calls"]) == (before, 0)


@pytest.mark.parametrize("form", [np.matrix, xarray.DataArray, pd.DataFrame, np.ndarray.tolist])
def test_items_are_picked_as_from_an_array(form):
    items = np.arange(12).reshape(4, 3)
    for call in (
        lambda x: ar.choice(KEY, x, (2, 2)),
        lambda x: ar.choice(KEY, x),
        lambda x: ar.permutation(KEY, x, 1),
        lambda x: ar.permuted(KEY, x),
        lambda x: ar.permuted(KEY, x, axis=0),
    ):
        np.testing.assert_array_equal(call(form(items)), call(items), strict=True)


def test_a_matrix_is_mixed_in_place():
    matrix = np.matrix(np.arange(12).reshape(4, 3))
    ar.shuffle(KEY, ar.permuted(KEY, matrix, out=matrix))
    assert np.array_equal(matrix, ar.permutation(KEY, ar.permutation(KEY, 12).reshape(4, 3)))
