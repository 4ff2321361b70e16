"""The closed forms of modes, skewnesses and kurtoses, against raw moments in many digits."""

import math
from functools import cache
from itertools import product
from math import inf, nan

import mpmath
import numpy as np
import pytest
from mpmath import binomial, exp, ff, gamma, mpf, rf
from numpy.testing import assert_allclose, assert_array_equal

import aapi_random as ar
from aapi_random import stats

SIZES = [1e-8, 0.3, 1, 1.0000001, 2.5, 40, 1e6, 1e15]
FEW = [1e-8, 0.7, 30, 1e15]
CHANCES = [1e-200, 1e-8, 0.29, 0.31, 0.5, 0.5000001, 1 - 1e-12]
STIRLING = [[1], [1, 1], [1, 3, 1], [1, 7, 6, 1]]


@pytest.fixture(params=["cpu", "generic"], autouse=True)
def _backend(request):
    with ar.use_backend(request.param):
        yield


def by_factorial(moment):
    """Raw moments from those of the falling factorials."""
    return lambda r, *at: sum(s * moment(i, *at) for i, s in enumerate(STIRLING[r - 1], 1))


def noncentral(r, df, nonc):
    return sum(binomial(r, j) * (nonc / 2) ** j * rf(df / 2 + j, r - j) for j in range(r + 1))


def truncated(r, loc, scale, *bounds):
    a, b = ((x - loc) / scale for x in bounds)
    mass = mpmath.ncdf(-a) - mpmath.ncdf(-b) if a > 0 else mpmath.ncdf(b) - mpmath.ncdf(a)
    ends = [z ** (r - 1) * mpmath.npdf(z) if abs(z) < inf else 0 for z in (a, b)]
    before = 1 if r <= 2 else truncated(r - 2, loc, scale, *bounds)
    return (r - 1) * before + (ends[0] - ends[1]) / mass


def triangular(r, *corners):
    a, c, b = corners
    terms = (a**i * c**j * b ** (r - i - j) for i in range(r + 1) for j in range(r + 1 - i))
    return sum(terms) / binomial(r + 2, 2)


def logseries(r, p):
    return mpmath.factorial(r - 1) * (p / (1 - p)) ** r / -mpmath.log1p(-p)


TRUNCATIONS = [(-inf, inf), (0, inf), (-1, 2), (-7, 30), (5, 5.3), (40, inf), (-inf, -1e8)]
TRUNCATIONS += [(2, 2 + 1e-8), (-1e-8, 3e-8), (1e6, 1e6 + 3e-6), (1e15, 2e15), (-10.4, 0.01)]
URNS = [
    (1, 1, 1),
    (1, 2, 2),
    (2, 2, 2),
    (7, 30, 12),
    (1, 1e15, 3),
    (1e15, 3e15, 2e15),
    (9, 1e9, 1e9),
]
# Each class's raw moment of order r, up to a shift and a scale, and rows of its parameters.
MOMENTS = {
    "Gamma": (lambda r, a, _: rf(a, r), product(SIZES, [3])),
    "ChiSquare": (lambda r, df: rf(df / 2, r), zip(SIZES)),
    "NoncentralChiSquare": (noncentral, product(FEW, [0, *FEW])),
    "F": (lambda r, m, n: rf(m / 2, r) / ff(n / 2 - 1, r), product(FEW, [8.001, 30, 1e15])),
    "NoncentralF": (
        lambda r, m, n, nonc: noncentral(r, m, nonc) / ff(n / 2 - 1, r),
        product(FEW, [8.001, 30, 1e15], FEW),
    ),
    "Beta": (lambda r, a, b: rf(a, r) / rf(a + b, r), product(FEW, FEW)),
    "Power": (lambda r, a: a / (a + r), zip(SIZES)),
    "LogNormal": (lambda r, _, s: exp((r * s) ** 2 / 2), product([1], [1e-15, 1e-8, 0.01, 1, 12])),
    "Pareto": (lambda r, a, _: 1 / binomial(a - 1, r), product([4.0001, 9, 1e15], [3])),
    "Rayleigh": (lambda r, _: gamma(1 + mpf(r) / 2), [(3,)]),
    "Weibull": (lambda r, a, _: gamma(1 + r / a), product([0.005, 0.9, 3.6, *SIZES[1:]], [3])),
    "Wald": (
        lambda r, mean, scale: sum(
            ff(r - 1 + j, 2 * j) / gamma(j + 1) * (mean / scale / 2) ** j for j in range(r)
        ),
        product(FEW, FEW),
    ),
    "Triangular": (triangular, [(0, 0, 4), (-1, 2, 2), (0, 0.3, 1), (1e15, 1e15 + 1, 1e15 + 4)]),
    "TruncatedNormal": (truncated, [(0, 1, *ends) for ends in TRUNCATIONS] + [(3, 1e15, 0, 1)]),
    "Poisson": (by_factorial(lambda r, lam: lam**r), zip(SIZES)),
    "Bernoulli": (lambda r, p: p, zip(CHANCES)),
    "Binomial": (by_factorial(lambda r, n, p: ff(n, r) * p**r), product([7, 1e15], CHANCES)),
    "Geometric": (by_factorial(lambda r, p: gamma(r + 1) * (1 / p - 1) ** r), zip(CHANCES)),
    "NegativeBinomial": (
        by_factorial(lambda r, n, p: rf(n, r) * (1 / p - 1) ** r),
        product(FEW, CHANCES),
    ),
    "GeneralizedNegativeBinomial": (
        by_factorial(lambda r, mu, alpha: mu**r * math.prod(1 + i * alpha for i in range(r))),
        product(FEW, [0, *FEW]),
    ),
    "Hypergeometric": (
        by_factorial(lambda r, good, bad, n: ff(n, r) * ff(good, r) / (ff(good + bad, r) or 1)),
        URNS,
    ),
    "LogSeries": (by_factorial(logseries), zip(CHANCES)),
    "Zipf": (lambda r, a: mpmath.zeta(a - r) / mpmath.zeta(a), zip([5.0001, 6, 12, 40, 700])),
}
ROWS = {name: list(rows) for name, (_, rows) in MOMENTS.items()}


def shape_of(raw):
    first, second, third, fourth = raw
    variance = second - first**2
    fourth = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
    return (third - 3 * first * second + 2 * first**3) / variance**1.5, fourth / variance**2 - 3


@cache
@mpmath.workdps(320)
def exact(name, row):
    """The skewness and the kurtosis, each with its derivatives in the parameters."""

    def at(point):
        return np.array(shape_of([MOMENTS[name][0](r, *point) for r in range(1, 5)]))

    point, domains = list(map(mpf, row)), getattr(stats, name).domains.values()
    found = [at(point)]
    for i, (x, rule) in enumerate(zip(point, domains, strict=True)):
        step = (abs(x) or 1) * mpf(10) ** -60
        is_fixed = rule.whole or abs(x) == inf
        found.append(
            0 * found[0]
            if is_fixed
            else (at([*point[:i], x + step, *point[i + 1 :]]) - found[0]) / step
        )
    return np.array(found, float).T


@pytest.mark.parametrize("name", MOMENTS)
@np.errstate(over="ignore")
def test_skewness_and_kurtosis_with_their_gradients(name):
    kind, columns = getattr(stats, name), np.array(ROWS[name], float).T
    law, expected = kind(*columns), np.array([exact(name, row) for row in ROWS[name]])
    real = tuple(k for k, rule in enumerate(kind.domains.values()) if not rule.whole)
    for i, method in enumerate(("skewness", "kurtosis")):
        value, *slopes = expected[:, i].T
        assert_allclose(getattr(law, method)(), value, 1e-12, 1e-13, err_msg=method)
        found = law._evaluate(f"{method}_vjp", real, *columns, np.ones_like(value)) if real else []
        for k, slope in zip(real, found, strict=True):
            # A small gradient is measured against the value over the parameter.
            floor = np.maximum(np.abs(value), 1) / np.where(columns[k], np.abs(columns[k]), 1)
            assert np.isclose(slope, slopes[k], 1e-10, np.minimum(1e-10 * floor, 1e300)).all(), k


def test_logits_keep_the_digits_of_a_rare_outcome():
    logits = np.array([-700, -30, -1e-9, 0, 2, 40])
    with mpmath.workdps(400):
        chances = [1 / (1 + exp(-mpf(x))) for x in logits]
        for n in 1, 12:
            raw = [[MOMENTS["Binomial"][0](r, n, p) for r in range(1, 5)] for p in chances]
            expected = np.array(list(map(shape_of, raw)), float).T
            laws = [stats.Binomial(n, logits=logits)] + [stats.Bernoulli(logits=logits)] * (n == 1)
            for law in laws:
                assert_allclose([law.skewness(), law.kurtosis()], expected, 1e-13)


@pytest.mark.parametrize("kappa", [0, 0.7, 19, 30, 1e3, 1e15])
def test_the_von_mises_kurtosis(kappa):
    with mpmath.workdps(40):
        ends = np.linspace(0, min(math.pi, 14 / math.sqrt(kappa or 1)), 4)
        mass, second, fourth = (
            mpmath.quad(lambda t, r=r: (t / ends[-1]) ** r * exp(kappa * (mpmath.cos(t) - 1)), ends)
            for r in (0, 2, 4)
        )
        expected = float(fourth * mass / second**2 - 3)
    assert_allclose(stats.VonMises(1.0, kappa).kurtosis(), expected, 1e-12, 1e-13)


@pytest.mark.parametrize(
    ("law", "skewness", "kurtosis"),
    [
        (stats.StudentT([1, 2, 3, 4, 10]), [nan, nan, nan, 0, 0], [nan, nan, inf, inf, 1]),
        (stats.Pareto([2, 3, 4]), [nan, inf, 50**0.5], [nan, inf, inf]),
        (stats.F(3, [4, 6]), [nan, inf], [nan, inf]),
        (stats.NoncentralF(3, [4, 6], 2), [nan, inf], [nan, inf]),
        (stats.Zipf([3, 4, 2100, 1e15]), [nan, inf, inf, inf], [nan, inf, inf, inf]),
        (stats.Weibull([1e-8, 1e-320]), inf, inf),
        (stats.LogNormal(0, 1e15), inf, inf),
        (stats.Cauchy(), nan, nan),
        (stats.Poisson(0), nan, nan),
        (stats.Binomial([0, 3, 3], [0.5, 0, 1]), nan, nan),
        (stats.Binomial([0, 3], logits=[0.5, inf]), nan, nan),
        (stats.Geometric(1), nan, nan),
        (stats.NegativeBinomial(2, 1), nan, nan),
        (stats.GeneralizedNegativeBinomial(0, 2), nan, nan),
        (stats.Hypergeometric([0, 3, 3], 4, [2, 0, 7]), nan, nan),
        (stats.LogSeries(0), nan, nan),
        (stats.Categorical([0, 2, 0]), nan, nan),
        (stats.Gamma(-1, validate=False), nan, nan),
    ],
    ids=lambda x: type(x).__name__,
)
def test_moments_that_diverge_or_are_undefined(law, skewness, kurtosis):
    assert_allclose(law.skewness(), skewness)
    assert_allclose(law.kurtosis(), kurtosis)


@pytest.mark.parametrize(
    ("law", "mode"),
    [
        (stats.Gamma([0.5, 1, 1 + 2**-40], rate=4), [0, 0, 2**-42]),
        (
            stats.Beta([0.5, 0.5, 2, 1, 1, 1, 3, 1e15], [0.2, 2, 0.5, 1, 0.5, 2, 1, 1 + 2**-30]),
            [0, 0, 1, 0.5, 1, 0, 1, 1],
        ),
        (stats.Power([0.5, 1, 2]), [0, 0.5, 1]),
        (stats.F([1, 2, 4], 6), [0, 0, 0.375]),
        (stats.Weibull([0.5, 1, 2, 1e15], 3), [0, 0, 3 * 0.5**0.5, 3]),
        (stats.Wald([1e-8, 2, 1e200], [1e15, 4, 3]), [1e-8, 1, 1]),
        (stats.Uniform(-1, 4), 1.5),
        (stats.TruncatedNormal([-9, 1.5, 9], 2, 1, 2), [1, 1.5, 2]),
        (stats.VonMises([1, 4, 4], [2, 2, 0]), [1, 4 - 2 * math.pi, 0]),
        (
            stats.Dirichlet([[2, 3, 6], [1, 1, 1], [0.5, 2, 4], [1, 0.5, 1], [0.5, 0.7, 0.2]]),
            [[0.125, 0.25, 0.625], [1 / 3] * 3, [0, 0.25, 0.75], [0.5, 0, 0.5], [0, 0, 1]],
        ),
    ],
    ids=lambda x: type(x).__name__,
)
def test_modes_at_poles_and_of_flat_densities(law, mode):
    assert_allclose(law.mode(), mode, 1e-14)


EIGHTHS = np.arange(9) / 8
COUNTS = {
    "Poisson": zip(EIGHTHS * 4),
    "Bernoulli": zip(EIGHTHS),
    "Binomial": product(range(17), EIGHTHS),
    "NegativeBinomial": product([0.5, *range(1, 9)], EIGHTHS[1:]),
    "GeneralizedNegativeBinomial": product(range(9), EIGHTHS * 2),
    "Hypergeometric": (row for row in product(range(8), repeat=3) if row[2] <= row[0] + row[1]),
}
COUNTS = {name: np.array(list(rows)).T for name, rows in COUNTS.items()}


@pytest.mark.parametrize("name", COUNTS)
def test_the_mode_of_a_count_is_the_least_of_its_most_likely(name):
    law = getattr(stats, name)(*COUNTS[name])
    masses = law.pmf(np.arange(80)[:, None])
    assert_array_equal(law.mode(), np.argmax(masses > masses.max(axis=0) * (1 - 1e-12), axis=0))


def test_the_mode_of_a_huge_binomial_stays_in_its_support():
    assert_array_equal(stats.Binomial(2.0**53, [0, 0.5, 1]).mode(), [0, 2.0**52, 2.0**53])


@pytest.mark.parametrize("n", [0, 1, 2, 3, 7, 8])
def test_the_mode_of_a_row_of_counts_is_the_least_of_its_most_likely(n):
    rng = np.random.default_rng(n)
    points = np.array([k for k in product(range(n + 1), repeat=4) if sum(k) == n])
    # Eighths and small urns have many ties, and categories that cannot occur.
    eighths, urns = (rng.multinomial(m, [0.4, 0.3, 0.2, 0.1], 40) for m in (8, 10))
    pvals = np.vstack([eighths / 8, rng.dirichlet(np.ones(4), 40)])
    logits = np.vstack([rng.normal(size=(40, 4)), [0, 0, -inf, 0]])
    laws = stats.Multinomial(n, pvals), stats.Multinomial(n, logits=logits)
    for law in *laws, stats.MultivariateHypergeometric(urns, n):
        masses = law.pmf(points[:, None])
        best = np.argmax(masses > masses.max(axis=0) * (1 - 1e-12), axis=0)
        assert_array_equal(law.mode(), points[best])


@pytest.mark.parametrize("n", [3, 1e6, 1e15, 2.0**53 - 1])
def test_no_move_of_one_count_improves_a_long_mode(n):
    for p in np.random.default_rng(0).dirichlet(np.ones(1000)), np.full(1000, 1e-3):
        k = stats.Multinomial(n, p).mode()
        assert sum(map(int, k)) == n
        assert (p / (k + 1)).max() <= (p[k > 0] / k[k > 0]).min() * (1 + 1e-15)
