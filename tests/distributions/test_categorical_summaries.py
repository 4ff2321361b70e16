"""Categorical's summaries, log-quantiles and gradients of log-tails, which take its own route."""

from math import inf, nan

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import poisson, rv_discrete

import aapi_random as ar
from aapi_random.stats import Categorical

WEIGHTS = np.array([0, 2, 0, 3, 3, 0.0])
with np.errstate(divide="ignore"):
    FORMS = [Categorical(WEIGHTS), Categorical(logits=np.log(WEIGHTS))]
each_form = pytest.mark.parametrize("law", FORMS, ids=["p", "logits"])


@pytest.fixture(params=["cpu", "generic"], autouse=True)
def _backend(request):
    with ar.use_backend(request.param):
        yield


@each_form
def test_summaries(law):
    expected = rv_discrete(values=(range(6), WEIGHTS / 8)).stats(moments="sk")
    assert_allclose([law.skewness(), law.kurtosis()], expected, 1e-13)
    assert (law.mode(), law.median(), law.interval(0.9), law.interval(1)) == (3, 3, (1, 4), (1, 4))
    assert law.batch_shape == law.event_shape == ()


def test_the_shape_of_a_nearly_certain_category():
    law, limit = Categorical(logits=[-inf, -inf, 300, 0]), ar.stats.Bernoulli(logits=-300)
    assert_allclose([law.skewness(), law.kurtosis()], [limit.skewness(), limit.kurtosis()], 1e-13)


@each_form
def test_log_quantiles_are_the_quantiles(law):
    q = np.array([0, 0.1, 0.25, 0.3, 0.375, 0.625, 0.75, 0.9, 1, 1.5, nan])
    with np.errstate(divide="ignore"):
        logs = np.log(q)
    assert_array_equal(law.ilogcdf(logs), [1, 1, 1, 3, 3, 3, 4, 4, 4, nan, nan])
    assert_array_equal(law.ilogsf(logs), [4, 4, 4, 4, 3, 3, 1, 1, 1, nan, nan])


def test_log_quantiles_past_underflow():
    law = Categorical(logits=[-3000, -2000, 0, -1000, -5000])
    assert_array_equal(
        law.ilogcdf([-4000, -3000, -2999, -2000, -1999, -1e-300]), [0, 0, 1, 1, 2, 2]
    )
    assert_array_equal(law.ilogsf([-999, -1000, -1001, -5000, -5001]), [2, 2, 3, 3, 4])


@pytest.mark.parametrize("method", ["logcdf", "logsf"])
@pytest.mark.parametrize(
    ("form", "row"),
    [("p", [1e-200, 2, 0, 3, 1e-30]), ("logits", [-900, -899, 0, 1, -50, -2000, -2001])],
)
@mpmath.workdps(1000)
def test_gradients_of_log_tails(method, form, row):
    weights = np.array([mpmath.exp(x) if form == "logits" else mpmath.mpf(x) for x in row])
    x, expected = np.arange(len(row) - 1) + 0.5, []
    for point in x:
        is_in = (np.arange(len(row)) > point) == (method == "logsf")
        slope = is_in / sum(weights[is_in]) - 1 / sum(weights)
        expected.append(slope * weights if form == "logits" else slope)
    expected = np.array(expected, float)
    vjp = getattr(Categorical(**{form: np.tile(row, (len(x), 1))}), f"{method}_vjp")
    assert_allclose(vjp(x)[form], expected, 1e-13)
    assert_array_equal(vjp(x)["x"], 0)
    shared = getattr(Categorical(**{form: row}), f"{method}_vjp")(x, 2.0, wrt=form)
    assert_allclose(shared[form], 2 * expected.sum(axis=0), 1e-13)


@each_form
@pytest.mark.parametrize("method", ["logcdf_vjp", "logsf_vjp"])
def test_points_beyond_the_row_or_masked_add_nothing(law, method):
    for found in getattr(law, method)([-inf, -1, 5, inf, nan], [1, 1, 1, 1, 0]).values():
        assert_array_equal(found, 0)
    assert all(np.isnan(found).all() for found in getattr(law, method)(nan).values())


@each_form
def test_kl_with_other_classes(law):
    p, k = np.array([2, 3, 3]) / 8, np.array([1, 3, 4])
    others = ar.stats.Poisson([[1.5], [900]])
    expected = (np.log(p) - poisson.logpmf(k, [[[1.5]], [[900]]])) @ p
    assert_allclose(law.kl(others), expected, 1e-13, strict=True)
    assert_allclose(ar.stats.DiscreteUniform(3, [5, 6, 9]).kl(law), [np.log(4 / 3), inf, inf])
    assert law.kl(ar.stats.Normal()) == ar.stats.Normal().kl(law) == others.kl(law)[0, 0] == inf
