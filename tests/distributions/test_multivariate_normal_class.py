"""MultivariateNormal against mpmath, whatever the variables' units."""

import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import aapi_random as ar
from aapi_random.stats import MultivariateNormal

CORRELATIONS = np.array([[1, 0.9, -0.3], [0.9, 1, -0.5], [-0.3, -0.5, 1]])
POINTS = np.array([[0.3, -0.2, 1.0], [40.0, 1.0, -900.0]])

each_unit = pytest.mark.parametrize(
    "units", np.array([[1.0, 2.0, 0.5], [1e15, 1e-8, 1.0], [1e-100, 1e-100, 1e100]]), ids=str
)


def covariance(units):
    return CORRELATIONS * np.outer(units, units)


def precise(*arrays):
    return (mp.matrix(x.tolist()) for x in arrays)


@pytest.fixture(autouse=True)
def digits():
    """mpmath takes a pivot that is small beside the largest entry for 0."""
    with mp.workdps(500):
        yield


@each_unit
def test_the_density_and_its_gradients(units):
    law = MultivariateNormal(3 * units, covariance(units))
    for x in (3 + POINTS) * units:
        point, mean, cov = precise(x, *law.parameters.values())
        score = cov**-1 * (point - mean)
        expected = -((point - mean).T * score)[0] / 2 - mp.log(mp.det(2 * mp.pi * cov)) / 2
        assert_allclose([law.logpdf(x), law.logpdf([x])[0]], float(expected), 1e-13)
        exact = {"x": -score, "mean": score, "cov": (score * score.T - cov**-1) / 2}
        for name, found in law.logpdf_vjp(x).items():
            assert_allclose(found, np.array(exact[name].tolist(), float).squeeze(), 1e-12)
    assert_allclose(law.entropy(), float(mp.log(mp.det(2 * mp.pi * mp.e * cov)) / 2), 1e-13)
    assert_allclose(law.std(), units, 1e-15)


@each_unit
@pytest.mark.parametrize("change", [1e-9, 1e-3, 0.02, 5.0, 1e12])
def test_divergences_do_not_cancel(units, change):
    given = units, covariance(units), units * (1 + change), covariance(units)
    given[3][...] += change * np.diag(units**2)
    mean, cov, other_mean, other_cov = precise(*given)
    ratio, shift = other_cov**-1 * cov, mean - other_mean
    twice = sum(ratio[i, i] - 1 for i in range(3)) - mp.log(mp.det(cov) / mp.det(other_cov))
    expected = (twice + (shift.T * other_cov**-1 * shift)[0]) / 2
    found = MultivariateNormal(*given[:2]).kl(MultivariateNormal(*given[2:]))
    assert_allclose(found, float(expected), 1e-12)


def test_many_points_in_pieces_are_like_those_of_a_batch_of_laws():
    one, batch = (MultivariateNormal(POINTS[0], c) for c in (CORRELATIONS, CORRELATIONS[None]))
    x, weights = one.sample(ar.key(7), (2, 12_000)), ar.random(ar.key(8), 12_000)
    x[1, -1, 0] = np.inf
    assert_allclose(one.logpdf(x), batch.logpdf(x), 1e-13)
    expected = batch.logpdf_vjp(x, weights)
    for name, found in one.logpdf_vjp(x, weights).items():
        assert np.isfinite(found).all()
        assert_allclose(found, expected[name].reshape(found.shape), 1e-10, 1e-13)


@pytest.mark.parametrize("scale", [1e-20, 1.0])
def test_far_points_have_no_density(scale):
    law = MultivariateNormal(POINTS[0], scale * CORRELATIONS)
    x = np.array([[np.inf, np.inf, 0], [-np.inf, 0, 0], [1e308, 1e308, -1e308], [1e200, 0, 0]])
    assert_array_equal(law.logpdf(x), -np.inf)
    assert_array_equal([law.logpdf(row) for row in x], -np.inf)
    for gradient in law.pdf_vjp(x).values():
        assert_array_equal(gradient, 0)


@pytest.mark.parametrize("cov", [[[1, 1], [1, 1]], [[1, 3], [3, 1]], [[1, 0.5], [0.2, 1]]])
@pytest.mark.parametrize("scale", [1e-30, 1.0])
def test_a_matrix_without_a_density_is_refused(cov, scale):
    cov = scale * np.array(cov)
    with pytest.raises(ValueError, match="cov must be symmetric and positive definite"):
        MultivariateNormal([0, 0], cov)
    assert np.isnan(MultivariateNormal([0, 0], cov, validate=False).logpdf([[0, 0]])).all()


def every_method(law):
    other = MultivariateNormal([1.0, 0, 0], np.eye(3))
    values = law.logpdf(POINTS), law.entropy(), law.var(), law.kl(other), other.kl(law)
    return *values, law.sample(ar.key(1)), *law.logpdf_vjp(POINTS).values()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_parameters_that_change_in_place_are_seen(dtype, order):
    mean, cov = POINTS[0].astype(dtype), CORRELATIONS.astype(dtype, order=order)
    law = MultivariateNormal(mean, cov)
    every_method(law)
    mean[0], cov[2, 2] = 5, 3
    fresh = MultivariateNormal(mean.copy(), cov.copy())
    for found, expected in zip(every_method(law), every_method(fresh), strict=True):
        assert_array_equal(found, expected)
    cov[2, 2] = -1
    assert np.isnan(law.logpdf(POINTS)).all()


def test_the_factor_is_made_once_and_is_not_pickled(monkeypatch):
    law = MultivariateNormal(POINTS[0], CORRELATIONS)
    before, expected = pickle.dumps(law), law.logpdf(POINTS)
    for name in ("cholesky", "inv", "eigvalsh"):
        monkeypatch.delattr(np.linalg, name)
    law.entropy(), law.sample(ar.key(1)), law.logpdf_vjp(POINTS)
    assert_array_equal(law.logpdf(POINTS), expected)
    assert pickle.dumps(law) == before


@pytest.mark.parametrize("count", [3, 400])
def test_many_variables_with_a_tiny_determinant(count):
    """An autoregression, whose density is a product of conditional ones."""
    steps, x = np.arange(300), ar.normal(ar.key(3), size=(count, 300))
    law = MultivariateNormal(np.zeros(300), 0.8 ** np.abs(steps[:, None] - steps))
    expected = norm.logpdf(x[:, 0]) + norm.logpdf(x[:, 1:], 0.8 * x[:, :-1], 0.6).sum(-1)
    assert_allclose(law.logpdf(x), expected, 1e-13)
