"""``fit`` on chunked arrays."""

import dask
import dask.array as da
import numpy as np
import pytest
from support.fits import DATA, EXPECTED, fitted


def test_rows_are_fitted_in_blocks():
    found = fitted(da.from_array(DATA, chunks=(3, 25)))
    assert {x.chunks for x in found} == {((3, 1),)}
    np.testing.assert_allclose(dask.compute(*found), EXPECTED, rtol=1e-12)


def test_bad_data_raise_only_when_they_are_computed():
    found = fitted(da.from_array(-DATA))
    with pytest.raises(ValueError, match="outside the support"):
        found[0].compute()
