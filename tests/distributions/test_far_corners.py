"""The continuous laws where a parameter, a point or their quotient is at an end of the floats."""

import math

import numpy as np
import pytest
from support.far_corners import BOUNDS, LAWS, TAILS, faults, is_tail_gradient, points

import aapi_random as ar
from aapi_random import stats

pytestmark = pytest.mark.usefixtures("preferred")

LEAST, MOST = 5e-324, np.finfo(float).max
# The references of these take many more steps.
COUNTS = {"TruncatedNormal": 12, "Wald": 20}


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("name", LAWS)
def test_seeded_corners_match_mpmath(name, dtype):
    count = COUNTS.get(name, 40) // (1 if dtype == "float64" else 3)
    for methods, of_levels in (("logpdf", *TAILS), False), (("ppf", "isf"), True):
        rows = points(name, dtype, count, of_levels)
        for method in methods:
            assert list(faults(name, method, dtype, rows)) == [], method


@pytest.mark.parametrize(
    ("name", "method", "row"),
    [
        ("Beta", "ppf", (1e-307, 20, 0.95)),
        ("Beta", "isf", (0.3, MOST, 1e-10)),
        ("Beta", "isf", (LEAST, 6e307, LEAST)),
        ("Beta", "logsf", (LEAST, 20, 1e-3)),
        ("Beta", "logcdf", (0.3, LEAST, 1e-3)),
        ("F", "ppf", (20, 1e-307, 0.4)),
        ("F", "logpdf", (3 * LEAST, LEAST, 1)),
        ("F", "logsf", (LEAST, 7, 2)),
        ("ChiSquare", "logpdf", (LEAST, 1)),
        ("ChiSquare", "logsf", (3 * LEAST, 1)),
        ("StudentT", "logsf", (1, 0, 1e-10, 1e300)),
        ("StudentT", "sf", (1e-3, 0, 0.3, MOST)),
        ("StudentT", "logcdf", (3, MOST, 1e308, -MOST)),
        ("StudentT", "logpdf", (LEAST, 0, 1, 0)),
        ("StudentT", "isf", (0.5, 0, 1e-300, 1e-200)),
        ("Cauchy", "ppf", (0, 1e-200, LEAST)),
        ("Gumbel", "ppf", (MOST, 6e307, 1e-10)),
        ("Gamma", "logsf", (1e308, 0.5, 1e308)),
        ("Gamma", "logpdf", (6e307, 0.3, 6e307 * 0.3)),
        ("Weibull", "logpdf", (MOST, 1, 20)),
        ("Weibull", "ppf", (1e-3, 1e-300, 0.95)),
        ("Pareto", "isf", (1e-3, 1e-300, 0.4)),
        ("Pareto", "ppf", (1e300, 1e300, 1e-100)),
        ("Power", "logsf", (LEAST, 0.9)),
        ("Wald", "logpdf", (1e-19, 1e-307, 1e308)),
        ("Wald", "logsf", (0.3, LEAST, 6e307)),
        ("Triangular", "logcdf", (0, 0, 1e300, 1e-100)),
        ("TruncatedNormal", "logpdf", (-1e300, 1e-10, 0, 1, 1e-300)),
        ("TruncatedNormal", "ppf", (0, 1, -1e200, 0, LEAST)),
    ],
)
def test_hard_corners_match_mpmath(name, method, row):
    assert list(faults(name, method, "float64", [tuple(map(float, row))])) == []


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: stats.Beta(1e-307, 20).ppf(0.95), 0),
        (lambda: stats.StudentT(1, 0, 1e-10).logsf(1e300), -714.9461087140036),
        (lambda: stats.StudentT(LEAST).logpdf(0), -538 * np.log(2)),
        (lambda: stats.F(6e307, 6e307).ppf(0.05), 1),
        (lambda: stats.F(6e307, 6e307).cdf(1), 0.5),
        (lambda: stats.TruncatedNormal(0, MOST, 0, np.inf).std(), MOST * np.sqrt(1 - 2 / np.pi)),
        (lambda: stats.StudentT(2, 0, 1e-10).logpdf_vjp(1e300)["x"], -3e-300),
        (lambda: stats.StudentT(2, 0, 1e-10).logsf_vjp(1e300)["x"], -2e-300),
        (lambda: stats.StudentT(2, 0, 1e-10).logsf_vjp(1e300)["scale"], 2e10),
        (lambda: stats.StudentT(LEAST).logpdf_vjp(0)["scale"], -1),
        (lambda: stats.Cauchy(0, 1e-10).logcdf_vjp(-1e300)["scale"], 1e10),
        (lambda: stats.Pareto(2, 1e-10).logsf_vjp(1e300)["scale"], 2e10),
        (lambda: stats.Pareto(20, 1e300).logcdf_vjp(1e-200)["x"], 1e200),
        (lambda: stats.Weibull(1e-10, 1e-10).logsf_vjp(1e300)["scale"], 10 ** (310 * 1e-10)),
        (lambda: stats.Weibull(1e20, 2).logpdf_vjp(2)["x"], -0.5),
        (
            lambda: stats.Exponential(rate=1e200).logcdf_vjp(3e-199)["rate"],
            3e-199 / math.expm1(30),
        ),
        (lambda: stats.Power(1e10).logcdf_vjp(1e-300)["a"], np.log(1e-300)),
        (lambda: stats.Laplace(0, 2).logpdf_vjp(LEAST)["x"], -0.5),
        (lambda: stats.F(1e-3, MOST).logpdf_vjp(1e20)["x"], -5e-4),
        (lambda: stats.Gamma(1e-100).logsf_vjp(MOST)["x"], -1),
        (lambda: stats.Gamma(1.5, LEAST).logpdf_vjp(0)["x"], np.inf),
        (lambda: stats.NoncentralChiSquare(1e-10, 0).logsf(1e305), -5e304),
        (lambda: stats.NoncentralChiSquare(2, MOST).cdf(MOST), 0.5),
        (
            lambda: stats.NoncentralChiSquare(200, 4).logcdf(LEAST),
            -107_500 * np.log(2) - math.lgamma(101) - 2,
        ),
        (lambda: stats.NoncentralChiSquare(200, 4).ilogcdf(-1e5), 0),
        (lambda: stats.NoncentralF(1e200, 1e200, 1).ppf(0.95), 1),
        (lambda: stats.Weibull(1e200).std(), 1e-200 * np.pi / np.sqrt(6)),
        (lambda: stats.Weibull(1 / 200, 1e-300).mean(), math.factorial(200) / 10**300),
        (lambda: stats.Weibull(LEAST).std(), np.inf),
        (lambda: stats.Beta(LEAST, LEAST).entropy(), -np.inf),
        (
            lambda: stats.Laplace(0, 1e-300).kl(stats.Laplace(1e20, 1e10)),
            1e10 + 310 * np.log(10) - 1,
        ),
        (
            lambda: stats.Gumbel(0, 1e-300).kl(stats.Gumbel(0, 1e100)),
            400 * np.log(10) - np.euler_gamma,
        ),
        (lambda: stats.Gamma(3 * LEAST).kl(stats.Gamma(LEAST)), np.log(3) - 2 / 3),
        (lambda: stats.Gamma(LEAST).logpdf_vjp(0)["shape"], -np.inf),
        (lambda: stats.Gamma(1e3, 0.3).logcdf_vjp(1e-310)["scale"], -1e3 / 0.3),
        (lambda: stats.Gamma(1e3, rate=4).logcdf_vjp(1e-310)["rate"], 250),
        (lambda: stats.Gamma(LEAST).logcdf_vjp(1)["shape"], -0.21938393439552029),
        (lambda: stats.F(1e-310, 1e-310).entropy(), 716.187673189274),
        (lambda: stats.Beta(LEAST, LEAST).kl(stats.Beta(LEAST, LEAST)), 0),
        (lambda: stats.Beta(2, LEAST).logpdf_vjp(1)["b"], -np.inf),
    ],
)
def test_closed_forms(call, expected):
    assert call() == pytest.approx(expected, rel=1e-12, abs=0)


def test_a_noncentral_f_with_a_tiny_numerator_has_the_central_quantile():
    expected = stats.F(1e-200, 1e19).isf(1e-270)
    assert stats.NoncentralF(1e-200, 1e19, 0).isf(1e-270) == pytest.approx(expected, rel=1e-11)


def test_a_noncentral_f_with_a_huge_denominator_is_a_chi_square():
    dfnum, nonc, x = np.array([[0.02, 0.5, 3], [1, 0.2, 4000], [55, 2.8, 1e-3]])
    expected = stats.NoncentralChiSquare(dfnum, nonc).logpdf(dfnum * x) + np.log(dfnum)
    np.testing.assert_allclose(stats.NoncentralF(dfnum, MOST, nonc).logpdf(x), expected, rtol=1e-11)


@pytest.mark.parametrize("sampler", [ar.normal, ar.gumbel, ar.laplace, ar.logistic])
def test_a_location_makes_up_for_an_offset_that_overflows(sampler):
    with np.errstate(over="ignore"):
        expected = sampler(ar.key(0), -MOST / 1024, MOST / 1024, 200) * 1024
    np.testing.assert_array_equal(sampler(ar.key(0), -MOST, MOST, 200), expected)


@pytest.mark.parametrize(
    ("law", "x", "expected"),
    [
        (stats.Weibull(2, 2), 0, {"x": 0.5, "a": 0, "scale": 0}),
        (stats.Weibull(1.5, 2), 0, {"x": np.inf, "a": 0, "scale": 0}),
        (stats.Triangular(0, 1, 4), 0, {"x": 0.5, "left": -0.5, "mode": 0, "right": 0}),
        (stats.Triangular(0, 0, 4), 4, {"x": -0.125, "left": 0, "mode": 0, "right": 0.125}),
        (stats.Triangular(0, 1, 4), -1, {"x": 0, "left": 0, "mode": 0, "right": 0}),
    ],
)
def test_a_density_that_vanishes_at_an_end_has_its_slopes_from_inside(law, x, expected):
    assert law.pdf_vjp(x) == expected


@pytest.mark.parametrize("name", ["Gamma", "ChiSquare"])
def test_the_gradients_of_the_gamma_log_tails_match_mpmath(name):
    for *parameters, x in points(name, "float64", 16):
        law = getattr(stats, name)(*parameters)
        for upper, method in enumerate(("logcdf_vjp", "logsf_vjp")):
            for place, label in enumerate(law.parameters):
                found = getattr(law, method)(x)[label]
                assert is_tail_gradient(name, (*parameters, x), upper, place, found), (label, x)


@pytest.mark.parametrize("dtype", BOUNDS)
def test_a_mean_of_0_makes_0_certain_at_the_largest_dispersion(dtype):
    law = stats.GeneralizedNegativeBinomial(np.zeros(1, dtype), np.finfo(dtype).max)
    assert law.pmf([0, 1]).tolist() == [1, 0]
    gradients = law.logpdf_vjp(0)
    assert (gradients["mu"], gradients["alpha"]) == (-1, 0)
