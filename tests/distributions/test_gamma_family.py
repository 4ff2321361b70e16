"""Gamma, ChiSquare, Poisson and NoncentralChiSquare where other libraries go wrong."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest
from mpmath import digamma, exp, log, loggamma, mpf
from numpy.testing import assert_allclose, assert_array_equal
from support import gamma_reference as reference

import aapi_random as ar
from aapi_random.stats import ChiSquare, Gamma, NoncentralChiSquare, Poisson


@pytest.fixture(params=["cpu", "generic"], autouse=True)
def _backend(request):
    with ar.use_backend(request.param):
        yield


def test_known_hard_values():
    rows = [
        (Poisson(2500).logcdf(12), -2426.093852745389),
        (Poisson(3).cdf(math.inf), 1.0),
        (Poisson(6).isf(1e-40), 62.0),
        (NoncentralChiSquare(9000, 400).logpdf(9400), -5.860599634234641),
        (Gamma(0.04, 1).ppf(1e-07), 5.798758340857627e-176),
        (Gamma(1e10, 1).kl(Gamma(10000001000, 1)), 4.9999998335833415e-05),
        (Gamma(45, 1).logsf_vjp(1200)["shape"], 3.295430855542047),
    ]
    assert_allclose(*zip(*rows, strict=True), 1e-13)


@pytest.mark.parametrize("lam", [1e-8, 0.3, 11.5, 2500.0, 1e15])
def test_poisson_tails(lam):
    near = np.floor(lam + math.sqrt(lam) * np.array([-30, -1, 0, 2, 30]))
    k = np.unique([0.0, 11, 400, math.floor(50 * lam), *near[near > 0]])
    gamma = [reference.values(own + 1, lam) for own in k]
    for method, other in ("cdf", "sf"), ("sf", "cdf"), ("logcdf", "logsf"), ("logsf", "logcdf"):
        expected = [own[other] for own in gamma]
        assert_allclose(getattr(Poisson(lam), method)(k), expected, 1e-12, 1e-307)


@pytest.mark.parametrize("df", [2e-8, 1.0, 24.0, 2e15])
def test_chi_square_is_a_gamma_law(df):
    law, x = ChiSquare(df), np.array([1e-200, 0.5 * df, df + math.sqrt(df), 3 * df + 3000])
    for method in "cdf", "sf", "logcdf", "logsf":
        expected = [reference.values(df / 2, own / 2)[method] for own in x]
        assert_allclose(getattr(law, method)(x), expected, 1e-12, 1e-307)
    with mpmath.workdps(50):
        a = mpf(df) / 2
        expected = [float(a * log(y) - y - loggamma(a) - log(2 * y)) for y in map(mpf, x / 2)]
    assert_allclose(law.logpdf(x), expected, 1e-12, 1e-14)  # One density is nearly 1.
    assert_allclose(law.isf(law.sf(x[2])), x[2], 1e-12)


def test_float32_tails_and_quantiles():
    shape = np.float32([1e-8, 1e-8, 0.3, 7, 7, 3e5, 3e5, 1e15])
    x = np.float32([1e-30, 9, 1e-30, 0.1, 500, 2.95e5, 3.05e5, 1.0000002e15])
    law, rows = Gamma(shape), [reference.values(*map(float, r)) for r in zip(shape, x, strict=True)]
    exact = {method: np.array([row[method] for row in rows]) for method in rows[0]}
    for method, expected in exact.items():
        assert_allclose(getattr(law, method)(x), np.float32(expected), 1e-6, strict=True)
    for inverse, q in (law.ppf, np.float32(exact["cdf"])), (law.isf, np.float32(exact["sf"])):
        is_usable = (q > 0) & (q < 0.5)
        assert_allclose(inverse(q)[is_usable], x[is_usable], 1e-5, strict=True)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("lam", [1e-8, 0.3, 6, 47.5, 2500, 1e6, 1e15])
def test_a_poisson_quantile_is_the_least_count_that_reaches_it(lam, dtype):
    # Beyond this, float32 does not hold every count.
    law = Poisson(np.asarray(min(lam, 1e7) if dtype == "float32" else lam, dtype))
    q = np.array([1e-300, 1e-44, 1e-30, 1e-9, 0.01, 0.5, 0.9, 1 - 1e-7, 1 - 2e-16], dtype)
    q = q[(q > 0) & (q < 1)]
    for inverse, tail, sign in (law.ppf, law.cdf, 1), (law.isf, law.sf, -1):
        k = inverse(q)
        assert np.all(sign * tail(k) >= sign * q)
        assert np.all(sign * tail(k - 1) < sign * q)
        is_inside = (tail(k) > 0) & (tail(k) < 1)
        assert_array_equal(inverse(tail(k))[is_inside], k[is_inside])


@pytest.mark.parametrize("unit", ["scale", "rate"])
@pytest.mark.parametrize("other_unit", ["scale", "rate"])
def test_the_gamma_divergence_does_not_cancel(unit, other_unit):
    rows = [
        (a, scale, a * ratio, scale * change)
        for a in (1e-8, 0.6, 7.0, 1e15)
        for ratio in (1, 1 + 1e-9, 0.72, 1.31, 1e5)
        for scale, change in [(0.7, 1 + 1e-12), (3.0, 1 / ratio), (1e-200, 1e250), (1e290, 0.9)]
    ]
    a, scale, b, other_scale = np.transpose(rows)
    given = [x if u == "scale" else 1 / x for x, u in ((scale, unit), (other_scale, other_unit))]

    @mpmath.workdps(120)
    def exact(*row):
        a, s, b, t = map(mpf, row)
        ratio = (s if unit == "scale" else 1 / s) / (t if other_unit == "scale" else 1 / t)
        of_shapes = (a - b) * digamma(a) - loggamma(a) + loggamma(b)
        return float(of_shapes - b * log(ratio) + a * (ratio - 1))

    found = Gamma(a, **{unit: given[0]}).kl(Gamma(b, **{other_unit: given[1]}))
    assert_allclose(found, list(map(exact, a, given[0], b, given[1])), 1e-12, 1e-45)


@cache
@mpmath.workdps(60)
def mixture(df, nonc, x):
    """The log-density and both log tails, by the recurrences between the mixture's terms."""
    a, mu, y = mpf(df) / 2, mpf(nonc) / 2, mpf(x) / 2
    peak = max(mu, (mpmath.sqrt(a * a + 4 * mu * y) - a) / 2)
    count = int(peak + 14 * mpmath.sqrt(peak) + 40)
    weights, leading = [exp(-mu)], [exp(a * log(y) - y - loggamma(a + 1))]
    for j in range(1, count):
        weights.append(weights[-1] * mu / j)
        leading.append(leading[-1] * y / (a + j))
    upper = exp(reference.log_tails_near(a, y)(a, y)[1])
    lower = exp(reference.log_tails_near(a + count, y)(a + count, y)[0])
    density = sf = cdf = 0
    for j in range(count):
        density += weights[j] * leading[j] * (a + j) / y / 2
        sf, upper = sf + weights[j] * upper, upper + leading[j]
        lower += leading[-1 - j]
        cdf += weights[-1 - j] * lower
    tails = (log(cdf), mpmath.log1p(-cdf)) if cdf < sf else (mpmath.log1p(-sf), log(sf))
    return [float(value) for value in (log(density), *tails)]


def noncentral_rows():
    laws = [(1e-8, 1e-8), (1e-8, 3), (1, 0.01), (2, 38), (5, 42), (23, 118), (81, 1), (3, 900)]
    # Near nonc = 500 the tails' recurrence hands over to the strided sum.
    for df, nonc in [*laws, (3.3, 498), (1e15, 77.7)]:
        mean, spread = df + nonc, math.sqrt(2 * df + 4 * nonc)
        points = [mean + z * spread for z in (-9, -1, 0.1, 2, 30)] + [1e-30, 0.2 * mean, 2000.0]
        yield from ((df, nonc, x) for x in points if x > 0)


def test_the_noncentral_density_and_tails():
    df, nonc, x = np.transpose(list(noncentral_rows()))
    law, exact = NoncentralChiSquare(df, nonc), np.transpose(list(map(mixture, df, nonc, x)))
    for method, expected in zip(("logpdf", "logcdf", "logsf"), exact, strict=True):
        assert_allclose(getattr(law, method)(x), expected, 1e-12, 1e-307)
    for name, inverse, expected in zip(("cdf", "sf"), (law.ppf, law.isf), exact[1:], strict=True):
        q = np.exp(expected)
        assert_allclose(getattr(law, name)(x), q, 1e-12, 1e-307)
        is_usable = (q > 1e-300) & (q < 0.6)
        allowed = 1e-12 * x + 1e-14 * np.exp(expected - exact[0], where=is_usable, out=0 * x)
        assert np.all((np.abs(inverse(q) - x) <= allowed)[is_usable])


@pytest.mark.parametrize("nonc", [1e4, 1e9, 1e15, 1e22, 1e28])
def test_one_noncentral_degree_is_a_squared_normal(nonc):
    x = (math.sqrt(nonc) + np.array([-60, -30, -1, 0, 2, 30, 1e4])) ** 2
    law = NoncentralChiSquare(1, nonc)
    with mpmath.workdps(60):
        z = [mpmath.sqrt(own) - mpmath.sqrt(nonc) for own in x]
        assert_allclose(law.cdf(x), [float(mpmath.ncdf(own)) for own in z], 1e-12)
        assert_allclose(law.logsf(x[2:]), [float(log(mpmath.ncdf(-own))) for own in z[2:]], 1e-12)
        densities = [log(mpmath.npdf(a) / 2 / mpmath.sqrt(b)) for a, b in zip(z, x, strict=True)]
    assert_allclose(law.logpdf(x), list(map(float, densities)), 1e-13)
    assert_allclose(law.ppf(law.cdf(x[1:5])), x[1:5], 1e-13)


def test_no_noncentrality_is_the_central_law():
    df, x = np.array([[1e-8], [1], [30], [1e9]]), np.array([1e-200, 0.4, 31, 1e9, 1e20])
    for method in ("logpdf", "logcdf", "logsf"):
        found, expected = (
            getattr(d, method)(x) for d in (NoncentralChiSquare(df, 0), ChiSquare(df))
        )
        assert_allclose(found, expected, 1e-12, 1e-307)
