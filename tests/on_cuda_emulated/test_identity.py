"""Arrays of keys, ids and indices in the memory of the emulated GPU."""

import cupy
import numpy as np
from support.identity import KEY, REGIONS, IdentityChecks, assert_same

import aapi_random as ar


class TestCuda(IdentityChecks):
    array, to_numpy = staticmethod(cupy.asarray), staticmethod(cupy.asnumpy)
    draws, regions = ("normal", "categorical", "dirichlet", "multinomial"), REGIONS[2:3]


def test_an_unchecked_index_is_marked():
    got = ar.normal(KEY, size=5, region=cupy.asarray([4, 5]), validate=False)
    np.testing.assert_array_equal(cupy.asnumpy(got), [ar.normal(KEY, size=5)[4], np.nan])


def test_keys_and_indices_from_the_host_are_uploaded():
    keys = ar.split(KEY, 3)
    assert_same(cupy.asnumpy(ar.normal(keys, device="cuda")), ar.normal(keys))
    got = ar.normal(KEY, size=5, region=[4, 0], device="cuda")
    assert_same(cupy.asnumpy(got), ar.normal(KEY, size=5)[[4, 0]])
