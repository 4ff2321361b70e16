"""The Zipf and logarithmic series classes against mpmath, up to the ends of their ranges."""

from functools import cache

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aapi_random as ar
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.stats import LogSeries, Zipf

EXPONENTS = [1 + 2**-52, 1 + 1e-8, 1.01, 1.5, 2.0, 3.001, 6.0, 20.5, 300.7]
PROBABILITIES = [1e-300, 1e-8, 0.15, 0.29, 0.31, 0.83, 0.85, 0.999, 1 - 1e-12, 1 - 2**-53]
POINTS = [1.0, 2.0, 7.0, 150.0, 5000.0, 1e9, 1e15]
LAWS = [(Zipf, a) for a in EXPONENTS] + [(LogSeries, p) for p in PROBABILITIES]


def log_normaliser(kind, t):
    return mp.log(mp.zeta(t)) if kind is Zipf else mp.log(-mp.log1p(-t) / t)


def log_mass(kind, t, k):
    weight = -t * mp.log(k) if kind is Zipf else (k - 1) * mp.log(t) - mp.log(k)
    return weight - log_normaliser(kind, t)


def log_sf(kind, t, k):
    """mpmath's Hurwitz zeta has an absolute error, so steep tails are summed."""
    q = mp.mpf(k) + 1
    if kind is LogSeries:
        # Lerch's transcendent as a Laplace transform (DLMF 25.14.5), by trapezoids in log u.
        rest = 1 - t
        with mp.workdps(25):
            nodes = (mp.exp(mp.mpf(i) / 5) for i in range(-400, 22))
            total = mp.fsum(u * mp.exp(-u) / (rest - t * mp.expm1(-u / q)) for u in nodes) / (5 * q)
        return k * mp.log(t) + mp.log(total) - log_normaliser(kind, t)
    with mp.extradps(int(t * mp.log10(q)) if t < 25 else 0):
        if t < 25:
            return mp.log(mp.zeta(t, q) / mp.zeta(t))
    head = mp.fsum((1 + j / q) ** -t for j in range(200))
    end = q + 200
    terms = (
        mp.bernoulli(n) / mp.factorial(n) * mp.rf(t, n - 1) / end ** (n - 1)
        for n in range(2, 60, 2)
    )
    rest = (q / end) ** t * (end / (t - 1) + 0.5 + mp.fsum(terms))
    return mp.log(head + rest) - t * mp.log(q) - log_normaliser(kind, t)


def digits(kind, t):
    """Enough for the distance from 1 of the first count's probability."""
    return 50 + int(t / 3 if kind is Zipf else -mp.log10(t))


@cache
def reference(kind, t):
    with mp.workdps(digits(kind, t)):
        t = mp.mpf(t)
        tails = [log_sf(kind, t, k) for k in POINTS]
        masses = [log_mass(kind, t, k) for k in POINTS]
        return np.array([masses, [mp.log1p(-mp.exp(x)) for x in tails], tails], dtype=float)


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize(("kind", "t"), LAWS)
def test_masses_and_tails(kind, t, backend):
    law = kind(t)
    with ar.use_backend(backend):
        for method, expected in zip(("pmf", "cdf", "sf"), reference(kind, t), strict=True):
            assert_allclose(getattr(law, f"log{method}")(POINTS), expected, rtol=1e-12, atol=1e-320)
            assert_allclose(getattr(law, method)(POINTS), np.exp(expected), rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize(("kind", "t"), LAWS)
def test_quantiles_are_the_least_counts_that_are_enough(kind, t):
    law, q = kind(t), np.array([1e-300, 1e-20, 1e-3, 0.3, 0.9, 1 - 1e-13])
    for quantile, is_enough in (
        (law.ppf, lambda k: law.cdf(k) >= q),
        (law.isf, lambda k: law.sf(k) <= q),
    ):
        k = quantile(q)
        assert is_enough(k).all()
        assert not is_enough(np.minimum(k - 1, np.nextafter(k, 0))).any()


def slope(function, t, order=1):
    return mp.diff(function, t, order, h=min(t, abs(1 - t)) * mp.mpf(10) ** -12)


@pytest.mark.parametrize(("kind", "t"), LAWS)
def test_scores_and_curvatures(kind, t):
    name, k = next(iter(kind(t).parameters)), np.array([1.0, 7.0])
    formula = kind._formula("logpdf")
    for order in (1, 2) if t > 1e-100 else (1,):
        formula = formula.derivative(name)
        with formulas_in(HOST), mp.workdps(digits(kind, t) + 30):
            expected = [slope(lambda s, x=x: log_mass(kind, s, x), mp.mpf(t), order) for x in k]
            assert_allclose(formula(k, t), np.array(expected, dtype=float), rtol=1e-12)


@pytest.mark.parametrize(("kind", "t"), [law for law in LAWS if 1e-100 < law[1] < 100][::2])
def test_slopes_of_the_tails(kind, t):
    name, k = next(iter(kind(t).parameters)), 7.0
    with mp.workdps(digits(kind, t) + 30):
        t_, log_upper = mp.mpf(t), log_sf(kind, mp.mpf(t), k)
        # The lower tail is a finite sum, with digits to spare for an upper one near 0.
        with mp.extradps(int(-log_upper / 2)):
            lower = slope(lambda s: mp.fsum(mp.exp(log_mass(kind, s, j)) for j in range(1, 8)), t_)
        upper = mp.exp(log_upper)
        expected = {"cdf": lower, "logcdf": lower / (1 - upper), "logsf": -lower / upper}
    for method, value in expected.items():
        with formulas_in(HOST):
            found = kind._formula(method).derivative(name)(k, t)
        assert_allclose(found, float(value), rtol=1e-12, err_msg=method)


@pytest.mark.parametrize(("kind", "t"), LAWS)
def test_divergences_do_not_cancel(kind, t):
    shifts = np.array([1e-9, -1e-3, 0.3, -0.49, 0.51, 0.99, 1.01, 30])
    if kind is Zipf:
        others = t + shifts * min(t - 1, 1)
    else:
        others = t * np.exp(-shifts * min(-np.log(t), 1))
        others = others[(others < 1) & (others > 1e-305)]
    with mp.workdps(digits(kind, t) + 40):
        own = mp.mpf(t)
        tangent = (
            slope(lambda s: log_normaliser(kind, s), own)
            if kind is not Zipf
            else mp.zeta(own, 1, 1) / mp.zeta(own)
        )
        steps = [
            other - own if kind is Zipf else own * mp.log(other / own)
            for other in map(mp.mpf, others)
        ]
        expected = [
            log_normaliser(kind, mp.mpf(other)) - log_normaliser(kind, own) - step * tangent
            for other, step in zip(others, steps, strict=True)
        ]
    assert_allclose(kind(t).kl(kind(others)), np.array(expected, float), rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize("a", [*EXPONENTS, 1500.0])
def test_zipf_moments_and_entropy(a):
    with mp.workdps(digits(Zipf, a)):
        t = mp.mpf(a)
        first, second = (mp.zeta(t - i) / mp.zeta(t) if a > i + 1 else mp.inf for i in (1, 2))
        variance = second - first**2 if a > 3 else mp.inf
        entropy = mp.log(mp.zeta(t)) - t * mp.zeta(t, 1, 1) / mp.zeta(t) if a < 400 else 0
        expected = np.array([first, variance, mp.sqrt(variance), entropy], float)
    law = Zipf(a)
    assert_allclose([law.mean(), law.var(), law.std(), law.entropy()], expected, rtol=1e-12)


@pytest.mark.parametrize("p", PROBABILITIES)
def test_logseries_moments(p):
    with mp.workdps(digits(LogSeries, p)):
        mean = -p / ((1 - mp.mpf(p)) * mp.log1p(-p))
        expected = np.array([mean, mean / (1 - mp.mpf(p)) - mean**2], float)
    assert_allclose([LogSeries(p).mean(), LogSeries(p).var()], expected, rtol=1e-12)


def test_laws_that_are_nearly_or_wholly_on_one_point():
    law = LogSeries(0)
    assert_array_equal([law.mean(), law.cdf(1), law.ppf(1), law.isf(1e-9), law.pmf(1)], 1)
    assert_array_equal([law.var(), law.kl(law), law.pmf(2), law.sf(1)], 0)
    assert_array_equal([LogSeries(0.5).kl(law), law.logpdf_vjp(1)["p"]], [np.inf, -0.5])
    for a in (1e15, 1e300):
        assert_allclose(Zipf(a).logsf([1, 9]), -a * np.log([2, 10]), rtol=1e-15)
        assert_array_equal([Zipf(a).mean(), Zipf(a).isf(1e-300), Zipf(a).pmf(1)], 1)


def test_hard_case():
    assert_allclose(Zipf(6).sf(5000), 6.287751771287704e-20, rtol=1e-12)
