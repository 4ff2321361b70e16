"""``to_scipy`` gives a variable that SciPy's transformations take."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats as scipy_stats
from support.own_laws import Kumaraswamy

from aapi_random import stats

MU, SIGMA = np.array([[0.5], [2.0]]), np.array([1.0, 2.0, 3.0])
PAIRS = {
    "one": (stats.Normal(0.5, 2), scipy_stats.Normal(mu=0.5, sigma=2)),
    "batch": (stats.Normal(MU, SIGMA), scipy_stats.Normal(mu=MU, sigma=SIGMA)),
    "moving ends": (stats.Uniform(-MU, SIGMA), scipy_stats.Uniform(a=-MU, b=SIGMA)),
    "count": (stats.Binomial(9, SIGMA / 3.9), scipy_stats.Binomial(n=9, p=SIGMA / 3.9)),
}
CHANGES = {
    "as it is": lambda x: x,
    "truncated": lambda x: scipy_stats.truncate(x, lb=np.reshape([-0.25, 0.25], (2, 1, 1)), ub=2.5),
    "scaled": lambda x: 3 - 2 * x,
    "exponential": scipy_stats.exp,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
@pytest.mark.parametrize(
    ("name", "change"), [(n, c) for n in PAIRS for c in CHANGES if n != "count" or c == "as it is"]
)
def test_it_agrees_with_scipys_own_variable(name, change):
    law, peer = PAIRS[name]
    own, peer = CHANGES[change](pickle.loads(pickle.dumps(law.to_scipy()))), CHANGES[change](peer)
    x = np.reshape([-1, 0, 1, 2, np.nan], (-1, 1, 1, 1))
    density = "pmf" if name == "count" else "pdf"
    for method in density, f"log{density}", "cdf", "ccdf", "logcdf", "logccdf":
        assert_allclose(getattr(own, method)(x), getattr(peer, method)(x), 1e-9, strict=True)
    for method, q in ("icdf", 0.3), ("iccdf", 0.3), ("ilogcdf", -2), ("ilogccdf", -2):
        assert_allclose(getattr(own, method)(q), getattr(peer, method)(q), 1e-9, strict=True)
    for method in "support", "median", "mean", "variance", "skewness", "kurtosis", "entropy":
        assert_allclose(getattr(own, method)(), getattr(peer, method)(), 1e-7, 1e-9)

    draws = own.sample(2000, rng=np.random.default_rng(1))
    assert draws.shape == peer.sample(2000).shape
    assert_array_equal(draws, own.sample(2000, rng=1))
    assert np.all(abs(np.mean(draws <= own.icdf(0.3), axis=0) - own.cdf(own.icdf(0.3))) < 0.05)


def test_a_truncation_keeps_the_accuracy_of_the_tails():
    beyond = scipy_stats.truncate(stats.Gamma(2.5).to_scipy(), lb=1000)
    expected = mpmath.log(mpmath.gammainc(2.5, 1003) / mpmath.gammainc(2.5, 1000))
    assert beyond.logccdf(1003) == pytest.approx(float(expected), rel=1e-12)


def test_a_batch_of_a_users_law_and_of_categories():
    own = Kumaraswamy([2.0, 1.0], 3.0).to_scipy()
    assert_allclose(own.moment(3), [3 * float(mpmath.beta(1 + 3 / a, 3)) for a in (2, 1)])
    assert_allclose(own.icdf(0.5), own.icdf(0.5, method="inversion"))
    assert_allclose(stats.Categorical([[1, 1, 2], [0, 0, 1]]).to_scipy().moment(2), [2.25, 4])
    assert repr(stats.Gamma(2.0).to_scipy()) == "Gamma(shape=2.0, scale=1.0).to_scipy()"


def test_a_mixture_is_taken_but_not_a_law_with_atoms():
    normals = [scipy_stats.Normal(mu=mu, sigma=1.0) for mu in (0.0, 3.0)]
    peer = scipy_stats.Mixture(normals, weights=[0.25, 0.75])
    own = stats.Mixture(stats.Normal([0.0, 3.0]), [0.25, 0.75]).to_scipy()
    assert_allclose(scipy_stats.truncate(own, lb=1).ccdf(2), peer.ccdf(2) / peer.ccdf(1))
    with pytest.raises(NotImplementedError, match="both a density and single points"):
        (2 * stats.Censored(stats.Normal(), low=0)).to_scipy()
