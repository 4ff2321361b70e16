"""The laws in closed form, far out in their tails, where the textbook formulas fail in floats."""

import array_api_strict
import mpmath as mp
import numpy as np
import pytest

import aapi_random as ar

INF = np.inf
# The class, its parameters, its textbook cdf and points from one far tail to the other.
LAWS = [
    ("Cauchy", (1, 2), lambda x: 0.5 + mp.atan((x - 1) / 2) / mp.pi, [-1e300, -3, 1.5, 1e20]),
    ("Gumbel", (0, 1), lambda x: mp.exp(-mp.exp(-x)), [-40, -6, 0.5, 50, 800]),
    (
        "Laplace",
        (0, 1),
        lambda x: mp.exp(x) / 2 if x < 0 else 1 - mp.exp(-x) / 2,
        [-900, -1e-9, 3, 900],
    ),
    ("Logistic", (2, 0.5), lambda x: 1 / (1 + mp.exp(4 - 2 * x)), [-450, 1, 30, 450]),
    ("Weibull", (3, 2), lambda x: 1 - mp.exp(-((x / 2) ** 3)), [1e-120, 1e-5, 2.5, 20]),
    ("Weibull", (1e-8, 1), lambda x: 1 - mp.exp(-(x ** mp.mpf(1e-8))), [1e-300, 1e300]),
    ("Pareto", (2.5, 3), lambda x: 1 - (1 + x / 3) ** -2.5, [1e-300, 1e-9, 4, 1e150]),
    ("Pareto", (1e15, 1), lambda x: 1 - (1 + x) ** -(10**15), [1e-30, 1e-15, 8e-13]),
    ("Power", (4,), lambda x: x**4, [1e-200, 0.3, 1 - 2**-52]),
    ("Power", (1e-8,), lambda x: x ** mp.mpf(1e-8), [1e-300, 0.5, 1 - 2**-52]),
    ("Rayleigh", (2,), lambda x: 1 - mp.exp(-(x**2) / 8), [1e-200, 1e-5, 3, 85]),
    ("Exponential", (2,), lambda x: 1 - mp.exp(-x / 2), [1e-300, 1, 1800]),
    ("Uniform", (-1, 3), lambda x: (x + 1) / 4, [-1 + 2**-52, 0, 3 - 2**-51]),
    (
        "Triangular",
        (0, 1, 4),
        lambda x: x**2 / 4 if x < 1 else 1 - (4 - x) ** 2 / 12,
        [1e-200, 0.5, 2, 4 - 2**-50],
    ),
    ("Geometric", (1e-12,), lambda x: 1 - (1 - mp.mpf(1e-12)) ** x, [1, 1e6, 1e12, 9e14]),
]
each_law = pytest.mark.parametrize(
    ("name", "parameters", "cdf", "points"), LAWS, ids=[f"{law[0]}{law[1]}" for law in LAWS]
)


@pytest.fixture(autouse=True)
def digits_for_any_complement():
    with mp.workdps(480):
        yield


@each_law
def test_each_tail_and_its_logarithm(name, parameters, cdf, points):
    law, lower = getattr(ar.stats, name)(*parameters), [cdf(mp.mpf(x)) for x in points]
    for method, tails in (("cdf", lower), ("sf", [1 - p for p in lower])):
        plain, logarithms = (getattr(law, own)(points) for own in (method, f"log{method}"))
        np.testing.assert_allclose(plain, [float(p) for p in tails], rtol=1e-12, atol=1e-322)
        np.testing.assert_allclose(logarithms, [float(mp.log(p)) for p in tails], rtol=1e-12)


@each_law
def test_a_quantile_gives_back_the_point_of_the_smaller_tail(name, parameters, cdf, points):
    law = getattr(ar.stats, name)(*parameters)
    for x in points:
        lower = cdf(mp.mpf(x))
        inverse, level = (law.ppf, lower) if lower < 0.5 else (law.isf, 1 - lower)
        if level < 1e-300:
            continue
        # The level's rounding moves the point by this much, and a count by a whole step.
        slack = 1 if name == "Geometric" else float(level * 2**-50 / law.pdf(x).clip(1e-320))
        assert abs(inverse(float(level)) - x) <= 1e-12 * abs(x) + slack


@pytest.mark.parametrize("a", [0.05, 1.5, 1e3, 1e9, 1e15])
def test_a_weibull_variance_does_not_cancel(a):
    h = 1 / mp.mpf(a)
    expected = mp.gamma(1 + 2 * h) - mp.gamma(1 + h) ** 2
    assert ar.stats.Weibull(a).var() == pytest.approx(float(expected), rel=1e-12, abs=0)


@pytest.mark.parametrize(("a", "expected"), [(0.5, INF), (1, 0.0), (2, -INF)])
def test_the_log_density_at_zero(a, expected):
    assert ar.stats.Weibull(a).logpdf(0) == ar.stats.Power(a).logpdf(0) == expected


def test_a_narrow_rate_is_widened_before_its_reciprocal():
    expected = ar.exponential(ar.key(1), [1 / 3])
    for rate in (np.float16([3]), array_api_strict.asarray([3])):
        drawn = ar.stats.Exponential(rate=rate).sample(ar.key(1))
        assert np.from_dlpack(drawn) == expected


def test_a_rate_draws_as_its_reciprocal():
    key = ar.key(1)
    for rate in (4, [4, 8], np.array([4, 8], "int8"), np.float32([4, 8])):
        scale = 1 / (np.asarray(rate) if isinstance(rate, list) else rate)
        drawn = ar.stats.Exponential(rate=rate).sample(key, 2)
        np.testing.assert_array_equal(drawn, ar.exponential(key, scale, 2), strict=True)
        drawn = ar.stats.Gamma(3, rate=rate).sample(key, 2)
        np.testing.assert_array_equal(drawn, ar.gamma(key, 3, scale, 2), strict=True)


@pytest.mark.parametrize(("rate", "expected"), [(0, INF), ([0.0], INF), (-1.0, np.nan)])
def test_an_unchecked_bad_rate_draws_as_its_reciprocal(rate, expected):
    drawn = ar.stats.Exponential(rate=rate, validate=False).sample(ar.key(1))
    np.testing.assert_equal(drawn, expected)
