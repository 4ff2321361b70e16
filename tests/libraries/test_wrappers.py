"""Units, masks and labels, which would change the meaning of an input's numbers."""

import pickle

import astropy.units as u
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from astropy.table import Column
from astropy.utils.masked import Masked

import aapi_random as ar

KEY, S, UNITS = ar.key(7), ar.stats, pint.UnitRegistry()
VALUES = np.array([0.25, 0.25, 0.5])
CALLS = {
    "draw": lambda x: ar.normal(KEY, x),
    "bound": lambda x: ar.uniform(KEY, 0, x),
    "weights": lambda x: ar.choice(KEY, 3, 5, p=x),
    "parameter": lambda x: S.Normal(x).mean(),
    "point": lambda x: S.Normal().cdf(x),
    "in a list": lambda x: S.Normal().cdf([x, x]),
    "rows": lambda x: S.Categorical(x).entropy(),
    "vectors": lambda x: ar.multivariate_normal(KEY, x, np.eye(3)),
    "logsumexp": ar.logsumexp,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
@pytest.mark.parametrize(
    ("wrapped", "cause"),
    [
        (VALUES * u.km, "unit km"),
        (VALUES * u.percent, "unit %"),
        (Column(VALUES, unit="m"), "unit m"),
        (VALUES * UNITS.km, "unit kilometer"),
        (xr.DataArray(VALUES * UNITS.km), "unit kilometer"),
        ([1 * u.km] * 3, "unit km"),
        (Masked(VALUES, [False, True, False]), "masked elements"),
        (np.ma.masked_equal(VALUES, 0.5), "masked"),
        ([0.5, np.ma.masked, 0.5], "masked elements"),
        (np.array([np.timedelta64(1, "s")] * 3, object), "timedelta64"),
        (pd.to_timedelta([1, 2, 3], "s"), "timedelta64"),
    ],
)
def test_units_and_masks_are_refused(call, wrapped, cause):
    with pytest.raises(TypeError, match=cause):
        call(wrapped)


@each_call
@pytest.mark.parametrize(
    "wrapped",
    [
        VALUES * u.dimensionless_unscaled,
        Column(VALUES),
        Masked(VALUES),
        xr.DataArray(VALUES, attrs={"units": "m"}),
        pd.Series(VALUES, index=["unit", "units", "mask"]),
    ],
)
def test_a_wrapper_that_changes_no_meaning_is_read(call, wrapped):
    np.testing.assert_array_equal(call(wrapped), call(VALUES), strict=True)


GRID = xr.DataArray(np.arange(1.0, 10).reshape(3, 3), {"i": [0, 1, 2], "j": [5, 6, 7]})
SERIES = pd.Series(VALUES, index=list("abc"))
PAIRS = {
    "point": lambda a, b: S.Normal(a).cdf(b),
    "pickled": lambda a, b: pickle.loads(pickle.dumps(S.Normal(a))).cdf(b),
    "gradient": lambda a, b: S.Normal(a).logpdf_vjp(b)["loc"],
    "parameters": lambda a, b: S.Normal(a, b).std(),
    "kl": lambda a, b: S.Normal(a).kl(S.Normal(b)),
    "draw": lambda a, b: ar.normal(KEY, a, b),
    "like": lambda a, b: ar.normal(KEY, b, like=a),
    "like of sample": lambda a, b: S.Normal(b).sample(KEY, like=a),
    "logsumexp": lambda a, b: ar.logsumexp(a, b=b),
}
each_pair = pytest.mark.parametrize("call", PAIRS.values(), ids=PAIRS)


@each_pair
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (GRID, GRID.T),
        (GRID, GRID[:, 0]),
        (GRID[0], GRID[:, 0]),
        (GRID, GRID[::-1]),
        (SERIES, SERIES[::-1]),
        (GRID.to_pandas(), GRID.to_pandas().T),
    ],
)
def test_labels_that_disagree_with_positions_are_refused(call, first, second):
    with pytest.raises(ValueError, match="paired by position"):
        call(first, second)


@each_pair
@pytest.mark.parametrize(
    ("first", "second"),
    [(GRID, GRID * 2), (GRID, GRID[0]), (GRID, GRID[0, 0]), (GRID.T, VALUES), (SERIES, SERIES + 1)],
)
def test_labels_that_agree_change_nothing(call, first, second):
    np.testing.assert_array_equal(call(first, second), call(np.asarray(first), np.asarray(second)))


def test_a_row_s_axis_is_no_batch_axis():
    counts = GRID[:, 0]
    expected = ar.multinomial(KEY, counts.values, GRID.values / 30)
    np.testing.assert_array_equal(ar.multinomial(KEY, counts, GRID / 30), expected)
    with pytest.raises(ValueError, match="paired by position"):
        ar.multinomial(KEY, GRID[0], GRID / 30)
    with pytest.raises(ValueError, match="paired by position"):
        ar.choice(KEY, SERIES, p=SERIES[::-1])


@pytest.mark.parametrize("like", [object(), "float32", {}, np.float32])
@pytest.mark.parametrize(
    "call",
    [
        lambda like: ar.normal(KEY, like=like),
        lambda like: ar.choice(KEY, 3, like=like),
        lambda like: ar.permutation(KEY, 3, like=like),
    ],
)
def test_like_must_be_an_array(call, like):
    with pytest.raises(TypeError, match="like must be an array"):
        call(like)


def test_items_keep_their_unit_or_are_refused():
    assert ar.permutation(KEY, VALUES * u.km).unit == u.km
    with pytest.raises(TypeError, match="unit kilometer"):
        ar.choice(KEY, VALUES * UNITS.km)


def test_the_labels_of_categories_and_of_vectors():
    cov = pd.DataFrame(np.diag(VALUES), SERIES.index, SERIES.index)
    expected = S.MultivariateNormal(VALUES, cov.values).logpdf(VALUES)
    assert S.MultivariateNormal(SERIES, cov).logpdf(SERIES) == expected
    named = xr.DataArray(VALUES, dims="i"), xr.DataArray(cov.values, dims=("i", "j"))
    assert S.MultivariateNormal(*named).logpdf(named[0]) == expected
    assert S.Categorical(GRID).logpmf(GRID[:, 0] * 0).shape == (3,)
    for call in (
        lambda: S.MultivariateNormal(SERIES, cov).logpdf(SERIES[::-1]),
        lambda: S.MultivariateNormal(SERIES[::-1], cov),
        lambda: ar.multivariate_normal(KEY, SERIES[::-1], cov),
        lambda: S.Categorical(GRID).logpmf(GRID[0] * 0),
    ):
        with pytest.raises(ValueError, match="paired by position"):
            call()
