"""Sobol's points in chunks."""

import pickle

import dask.array as da
import numpy as np
from support.samplers import KEY

import aapi_random as ar


def test_chunks_of_points_and_dimensions_make_the_whole():
    lazy = ar.sobol(KEY, (1000, 11), xp=da, chunks=(300, 4))
    assert lazy.numblocks == (4, 3)
    np.testing.assert_array_equal(lazy.compute(), ar.sobol(KEY, (1000, 11)))


def test_lazy_keys_and_numbers_of_points():
    keys, ids = ar.split(KEY, 3), np.array([7, 0, 49, 7, 20])
    region = slice(None), da.from_array(ids, 2)
    lazy = ar.sobol(da.from_array(keys, (2, 4)), (3, 50, 4), region=region)
    np.testing.assert_array_equal(lazy.compute(), ar.sobol(keys, (3, 50, 4))[:, ids])


def test_the_graph_holds_the_table_once():
    lazy = ar.sobol(KEY, (2**32, 21201), xp=da, chunks=(2**26, 3000))
    assert len(pickle.dumps(lazy)) < 1.1 * 32 * 4 * 21201
