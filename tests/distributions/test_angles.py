"""The von Mises density is periodic. Its tails and quantiles are those of a draw in [-pi, pi]."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aapi_random as ar
from aapi_random.conformance._data.formulas import TEXTBOOK
from aapi_random.stats import VonMises

pytestmark = pytest.mark.usefixtures("preferred")

ANGLES = [4, -3.2, 2 * np.pi, 7.99, 8.01, -20, 3 + 200 * np.pi, 1e10, -1e30]
BOUNDS = {"float64": 1e-12, "float32": 1e-5}


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize(("mu", "kappa"), [(3, 2), (-20, 1e6), (1e10, 0.1)])
def test_the_density_and_its_gradients_take_any_angle(dtype, mu, kappa):
    x = np.array([*ANGLES, np.finfo(dtype).max], dtype)
    mu, kappa = (np.full_like(x, own) for own in (mu, kappa))
    with mp.workdps(340):
        m, k, angles = mp.mpf(float(mu[0])), mp.mpf(float(kappa[0])), x.tolist()
        logpdf = np.array([TEXTBOOK["VonMises"].log_density(m, k, t) for t in angles], float)
        in_mu = np.array([k * mp.sin(t - m) for t in angles], float)
        length = mp.besseli(1, k) / mp.besseli(0, k)
        in_kappa = np.array([mp.cos(t - m) - length for t in angles], float)
    law, bounds = VonMises(mu, kappa), {"rtol": BOUNDS[dtype], "atol": BOUNDS[dtype]}
    assert_allclose(law.logpdf(x), logpdf, **bounds)
    assert_allclose(law.pdf(x), np.exp(logpdf), **bounds)
    for name, score in {"x": -in_mu, "mu": in_mu, "kappa": in_kappa}.items():
        assert_allclose(law.logpdf_vjp(x)[name], score, **bounds)
        assert_allclose(law.pdf_vjp(x)[name], np.exp(logpdf) * score, **bounds)


@pytest.mark.parametrize("mu", [3.73, -6.9, 1e10])
def test_the_narrowest_law_peaks_at_its_mean(mu):
    assert_allclose(VonMises(mu, 1e300).logpdf(mu), np.log(1e300 / 2 / np.pi) / 2, rtol=1e-14)


def test_an_angle_must_be_finite():
    found = VonMises(3, 2).logpdf([4, np.inf, -np.inf, np.nan])
    assert_allclose(found, [-1.581265996156022, -np.inf, -np.inf, np.nan], rtol=1e-14)


def test_the_tails_are_level_beyond_the_support():
    law = VonMises(3, 2)
    assert law.support() == (-np.pi, np.pi)
    assert_array_equal(law.cdf([-4, 4]), [0, 1])
    assert_array_equal(law.logcdf_vjp([-4, 4], wrt="x")["x"], [0, 0])


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_a_law_scores_its_own_draws_and_mean(dtype):
    law = VonMises(np.array([np.pi, -np.pi, 4, -100], dtype), np.array(6e4, dtype))
    x = np.vstack([law.sample(ar.key(0), (2000, 4), dtype=dtype), law.mean()])
    assert np.all(np.isfinite(law.logpdf(x)))
    assert np.all(np.isfinite(law.logpdf_vjp(x)["x"]))
