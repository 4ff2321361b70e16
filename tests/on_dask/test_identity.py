"""Lazy keys, ids and indices give lazy draws."""

import dask.array as da
import numpy as np
from support.identity import KEY, IdentityChecks, assert_same

import aapi_random as ar


class TestChunked(IdentityChecks):
    @staticmethod
    def array(values):
        return da.from_array(values, 2)

    @staticmethod
    def to_numpy(result):
        return result.compute(scheduler="synchronous")


def test_keys_and_indices_in_numpy_are_cut_into_the_chunks():
    keys, index = ar.split(KEY, 6), np.array([8, 0, 3, 3, -1])
    options = {"size": (6, 9), "region": np.s_[:, index]}
    assert_same(ar.normal(keys, xp=da, chunks=2, **options).compute(), ar.normal(keys, **options))


def test_nothing_is_computed_until_it_is_asked_for():
    ids = da.arange(10**11, chunks=10**7)
    by_id = ar.normal(ar.fold_in(KEY, ids))
    by_index = ar.normal(KEY, size=10**12, region=ids * 7)
    assert by_id.chunks == by_index.chunks == ids.chunks
    small = da.arange(10, chunks=4)
    got = ar.normal(KEY, size=9, region=small).compute()
    assert_same(got[:9], ar.normal(KEY, size=9))
    assert np.isnan(got[9])
