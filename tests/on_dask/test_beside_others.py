"""Dask's arrays inside xarray's, beside NumPy's, and as the items or the weights of a choice."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import aapi_random as ar

KEY, S = ar.key(7), ar.stats
VALUES = np.arange(1.0, 13.0).reshape(4, 3) / 4
CALLS = {
    "parameter": lambda x: ar.gamma(KEY, x),
    "whole parameter": lambda x: ar.integers(KEY, (x * 4).astype(int)),
    "like": lambda x: ar.normal(KEY, like=x),
    "like of a choice": lambda x: ar.choice(KEY, 5, like=x),
    "items": lambda x: ar.choice(KEY, x, 7),
    "point": lambda x: S.Gamma(2.0).logsf(x),
    "law": lambda x: S.Gamma(x).sample(KEY),
    "rows": lambda x: S.Dirichlet(x).mean(),
    "categories": lambda x: S.Categorical(x).logpmf(1),
    "vectors": lambda x: ar.multivariate_normal(KEY, x, np.eye(3)),
    "logsumexp": lambda x: ar.logsumexp(x, axis=1),
    "beside NumPy": lambda x: S.Normal(VALUES, VALUES[0]).logpdf(x),
    "a draw beside NumPy": lambda x: ar.normal(KEY, VALUES, x),
}


def refuse_to_compute(*_, **__):
    raise AssertionError("a lazy array was computed")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("wrap", [lambda x: x, xr.DataArray], ids=["bare", "in xarray"])
def test_a_lazy_array_stays_lazy(call, wrap):
    with dask.config.set(scheduler=refuse_to_compute):
        found = call(wrap(da.from_array(VALUES, chunks=2)))
    assert isinstance(found, da.Array)
    np.testing.assert_allclose(found.compute(), call(VALUES), rtol=1e-14, strict=True)


def test_a_numpy_array_counts_for_the_dtype_as_it_does_in_numpy():
    x = VALUES.astype("float32")
    found = S.Normal(VALUES / 3).logpdf(da.from_array(x)).compute()
    np.testing.assert_array_equal(found, S.Normal(VALUES / 3).logpdf(x), strict=True)


@pytest.mark.parametrize(
    "items", [4, VALUES, np.array(list("abcd"))], ids=["range", "rows", "text"]
)
@pytest.mark.parametrize("p", [None, [0.1, 0.2, 0.3, 0.4], da.arange(1, 5, chunks=3) / 10])
@pytest.mark.parametrize("size", [None, 50, (5, 10)])
def test_a_choice_with_replacement_is_numpy_s(items, p, size):
    if isinstance(p, da.Array) and getattr(items, "dtype", None) == "U1":
        with pytest.raises(ValueError, match="have no NaN"):
            ar.choice(KEY, items, size, p=p, xp=da)
        return
    with dask.config.set({"array.chunk-size": "64B", "scheduler": refuse_to_compute}):
        found = ar.choice(KEY, items, size, p=p, xp=da)
    expected = ar.choice(KEY, items, size, p=None if p is None else np.asarray(p))
    np.testing.assert_array_equal(found.compute(), expected)
    assert size is None or found.npartitions > 1


@pytest.mark.parametrize(
    "call",
    [
        lambda x: S.Dirichlet(x).mean(),
        lambda x: S.Dirichlet(x).kl(S.Dirichlet([1, 1, 1])),
        lambda x: S.Categorical(x).entropy(),
        lambda x: S.Multinomial(3, logits=x).var(),
        lambda x: S.MultivariateNormal(x, np.eye(3)).logpdf([0, 0, 0]),
        lambda x: S.Gamma(2, rate=x).sample(KEY),
    ],
)
def test_masked_blocks_are_refused(call):
    with pytest.raises(TypeError, match="masked elements"):
        call(da.ma.masked_greater(da.from_array(VALUES, chunks=2), 2.5)).compute()
