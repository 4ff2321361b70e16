"""Keys that are derived from lazy integers."""

import dask.array as da
import pytest
from support.long_ids import check_ids

import aapi_random as ar


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint64"])
def test_a_lazy_id_gives_the_eager_key(dtype):
    check_ids(lambda key, ids: da.stack([ar.fold_in(key, i) for i in da.from_array(ids)]), dtype)
