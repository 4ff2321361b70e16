"""``shuffled_index`` of lazy places."""

import dask.array as da

import aapi_random as ar

KEY = ar.key(7)


def test_only_the_chunks_that_are_asked_for_are_computed():
    n = 10**10
    order = ar.shuffled_index(KEY, da.arange(n + 2, chunks=10**6), n)
    assert order.chunksize == (10**6,)
    expected = ar.shuffled_index(KEY, range(n - 3, n), n)
    assert order[-5:].compute().tolist() == [*expected, -1, -1]
