"""Densities and gradients against mpmath and closed forms."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import density_checks as checks
from support.density_checks import (  # noqa: F401
    test_edges_take_their_limits,
    test_hard_points_match_mpmath,
    test_outside_the_support_and_nan,
    test_unchecked_bad_parameters_give_nan_where_they_stand,
    test_values_and_gradients_match_mpmath,
)
from support.density_reference import FAMILIES, errors, exact

from aapi_random import stats


@checks.every_family
def test_pdf_and_its_gradients(target, name):
    for dtype in target.dtypes:
        checks.check_pdf(target, name, dtype)


@pytest.mark.parametrize("name", checks.RISES)
def test_a_density_that_vanishes_at_an_edge_has_its_slope_there(target, name):
    for dtype in target.dtypes:
        checks.check_rise(target, name, dtype)


def test_known_answers():
    near_poisson = stats.GeneralizedNegativeBinomial(8.0000000000000568, 2**-50)
    pairs = [
        (stats.Poisson(2e15).logpmf(2e15), -18.534900320939988),
        (stats.Poisson(2e15).logpdf_vjp(2e15)["lam"], 0),
        (stats.Gamma(1e14).logpdf(1e14), -17.037034184162993),
        (near_poisson.logpdf(6), -2.1026019619311005),
        (near_poisson.logpdf_vjp(6)["mu"], -0.25000000000000355),
        (near_poisson.logpdf_vjp(6)["alpha"], -0.99999999999989727),
        (stats.Normal(-1e308, 1e308).logpdf(1e308), -712.11514717537074),
        (stats.Gamma([0.5, 1, 3], 4.0).pdf(0.0), [np.inf, 0.25, 0]),
        (stats.Binomial(4, 0.5).pmf([0, 1, 2]), [1 / 16, 4 / 16, 6 / 16]),
    ]
    for found, expected in pairs:
        assert_allclose(found, expected, rtol=1e-13)


def test_a_point_of_weight_zero_adds_nothing_even_at_an_edge(target):
    x, weights = np.array([[0, 2], [0, 1]], target.dtypes[0])
    for method in ("logpdf_vjp", "pdf_vjp"):
        both = target.run("gamma", method, x, 0.5, 2.0, cotangent=weights)
        one = target.run("gamma", method, x[1:], 0.5, 2.0)
        assert both["x"][0] == 0
        assert (both["shape"], both["scale"]) == (one["shape"], one["scale"])


@pytest.mark.parametrize("name", ["normal", "exponential", "gamma", "gamma_by_rate", "beta"])
@pytest.mark.parametrize("backend", ["cpu", "generic"])
def test_float32_where_a_tall_density_passes_through_1(name, backend):
    """There, terms of 30 or more cancel."""
    parameters, x = {
        "normal": ((0, 1e-15), np.linspace(7.9e-15, 8.5e-15, 60)),
        "exponential": ((1e-15,), np.linspace(3.3e-14, 3.6e-14, 60)),
        "gamma": ((150, 1e-15), np.linspace(2.6e-13, 2.75e-13, 60)),
        "gamma_by_rate": ((150, 1e15), np.linspace(2.6e-13, 2.75e-13, 60)),
        "beta": ((150, 1e15), np.linspace(2.6e-13, 2.75e-13, 60)),
    }[name]
    x, parameters = x.astype(np.float32), [float(np.float32(value)) for value in parameters]
    value, size = np.transpose([exact(FAMILIES[name], v, *parameters)["value"] for v in x])
    assert value.min() < 0 < value.max()
    found = checks.Target(backend).run(name, "logpdf", x, *parameters)
    assert errors(found, value, size).max() <= 1e-5


@pytest.mark.parametrize("length", [1, 2, 32, 33, 700])
def test_dirichlet_rows_of_any_length(target, length):
    rng, dtype = np.random.default_rng(length), target.dtypes[0]
    alpha = rng.uniform(0.2, 9, length).astype(dtype)
    x = rng.dirichlet(alpha).astype(dtype)
    with mpmath.workdps(40):
        expected = float(
            FAMILIES["dirichlet"].formula(*map(mpmath.mpf, x.tolist() + alpha.tolist()))
        )
    assert_allclose(target.run("dirichlet", "logpdf", x, alpha), expected, *[target.bound] * 2)
