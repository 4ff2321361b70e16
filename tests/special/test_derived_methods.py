"""The methods that follow from a user's density alone, against closed forms in mpmath."""

from math import inf

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import aapi_random as ar
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.special import betaln, gammaln


def law_of(logpdf, support, base=ar.stats.Continuous):
    names = logpdf.__code__.co_varnames[2 : logpdf.__code__.co_argcount]
    fields = {
        "domains": dict.fromkeys(names, ar.stats.Interval(-inf, inf)),
        "logpdf_formula": staticmethod(logpdf),
        "support_formula": staticmethod(support if callable(support) else lambda *_: support),
    }
    return type("Law", (base,), fields)


def computed(formula, *inputs, names=()):
    for name in names:
        formula = formula.derivative(name)
    with formulas_in(HOST):
        return formula(*map(np.asarray, inputs))


Normal = law_of(
    lambda xp, x, m, s: -(((x - m) / s) ** 2) / 2 - xp.log(s * np.sqrt(2 * np.pi)), (-inf, inf)
)
Laplace = law_of(lambda xp, x, m, s: -abs(x - m) / s - xp.log(2 * s), (-inf, inf))
Cusp = law_of(lambda xp, x, m: -xp.sqrt(abs(x - m)) - np.log(4), (-inf, inf))
# Its formula overflows below -709.
Logistic = law_of(lambda xp, x, m: m - x - 2 * xp.log1p(xp.exp(m - x)), (-inf, inf))
Gamma = law_of(lambda xp, x, a: (a - 1) * xp.log(x) - x - gammaln(a), (0, inf))
Pareto = law_of(
    lambda xp, x, a, m: xp.log(a / m) - (a + 1) * xp.log(x / m), lambda xp, a, m: (m, inf)
)
Kumaraswamy = law_of(
    lambda xp, x, a, b: xp.log(a * b) + (a - 1) * xp.log(x) + (b - 1) * xp.log1p(-(x**a)), (0, 1)
)
Arcsine = law_of(
    lambda xp, x, a, b: -xp.log((x - a) * (b - x)) / 2 - np.log(np.pi), lambda xp, a, b: (a, b)
)
Semicircle = law_of(
    lambda xp, x, r: xp.log(2 / np.pi / r * xp.sqrt(1 - (x / r) ** 2)), lambda xp, r: (-r, r)
)
Student = law_of(
    lambda xp, x, n: -(n + 1) / 2 * xp.log1p(x * x / n) - betaln(n / 2, 0.5) - xp.log(n) / 2,
    (-inf, inf),
)
TwoPeaks = law_of(
    lambda xp, x, m, s: (
        xp.logaddexp(-x * x / 2, -(((x - m) / s) ** 2) / 2 - xp.log(s)) - np.log(8 * np.pi) / 2
    ),
    (-inf, inf),
)
Poisson = law_of(lambda xp, k, m: k * xp.log(m) - m - gammaln(k + 1), (0, inf), ar.stats.Discrete)
Yule = law_of(lambda xp, k, a: xp.log(a) + betaln(k, a + 1), (1, inf), ar.stats.Discrete)
Ramp = law_of(
    lambda xp, k, n: xp.log(2 * k / (n * (n + 1))), lambda xp, n: (1, n), ar.stats.Discrete
)


def student_sf(x, n):
    half = mp.betainc(n / 2, 0.5, 0, n / (n + x * x), regularized=True) / 2
    return half if x > 0 else 1 - half


SURVIVAL = {
    Normal: lambda x, m, s: mp.ncdf((m - x) / s),
    Laplace: lambda x, m, s: mp.exp((m - x) / s) / 2 if x > m else 1 - mp.exp((x - m) / s) / 2,
    Gamma: lambda x, a: mp.gammainc(a, x, mp.inf, regularized=True),
    Pareto: lambda x, a, m: (m / x) ** a,
    Kumaraswamy: lambda x, a, b: (1 - x**a) ** b,
    Arcsine: lambda x, a, b: 2 / mp.pi * mp.asin(mp.sqrt((b - x) / (b - a))),
    Student: student_sf,
    TwoPeaks: lambda x, m, s: (mp.ncdf(-x) + mp.ncdf((m - x) / s)) / 2,
    Poisson: lambda k, m: mp.gammainc(k + 1, 0, m, regularized=True),
    Yule: lambda k, a: k * mp.beta(k, a + 1),
    Ramp: lambda k, n: 1 - k * (k + 1) / (n * (n + 1)),
}
TAILS = [
    (Normal, (0.5, 2.0), [-30.0, 0.5, 1.0, 25.0]),
    (Normal, (1e6, 1e-3), [1e6 - 0.01, 1e6 + 0.002]),
    (Normal, (0.0, 1e-40), [-3e-40, 1e-41]),
    (Normal, (-1e30, 1e29), [0.0, -1.2e30]),
    (Laplace, (0.3, 2.0), [-50.0, 0.2, 4.0]),
    (Gamma, (0.01,), [1e-300, 1e-9, 2.0, 100.0]),
    (Gamma, (500.0,), [300.0, 510.0]),
    (Pareto, (0.3, 2.0), [2 + 1e-9, 3.0, 1e100]),
    (Kumaraswamy, (2.0, 0.5), [1e-20, 0.5, 0.999, 1 - 1e-5]),
    (Arcsine, (-1.0, 3.0), [-1 + 1e-10, 0.0, 2.9]),
    (Student, (0.7,), [-1e20, -1.0, 40.0]),
    (TwoPeaks, (9.0, 0.5), [-3.0, 5.0, 12.0]),
    (Poisson, (3.5,), [0, 3, 30]),
    (Poisson, (4000.0,), [3500, 4000, 4300]),
    (Yule, (0.8,), [1, 200, 1e9]),
    (Ramp, (1e6,), [1, 1000, 999_700, 999_999]),
]


@pytest.mark.parametrize(("kind", "parameters", "points"), TAILS)
def test_tails(kind, parameters, points):
    law = kind(*parameters)
    with mp.workdps(120):
        upper = [SURVIVAL[kind](*map(mp.mpf, (x, *parameters))) for x in points]
        assert_allclose(law.logsf(points), [float(mp.log(p)) for p in upper], 1e-10)
        assert_allclose(law.cdf(points), [float(1 - p) for p in upper], 1e-10)


def test_a_tail_far_beyond_the_floats():
    x = np.array([1e3, 1e9, 1e100])
    assert_allclose(
        Normal(0, 1).logsf(x), -x * x / 2 - np.log(np.sqrt(2 * np.pi) * (x + 1 / x)), 1e-12
    )
    assert_allclose(Normal(0, 1).logsf_vjp(x)["x"], -x - 1 / x, 1e-10)


@pytest.mark.parametrize(
    ("kind", "parameters", "x", "names"),
    [
        *((Normal, (0.5, 2.0), 9.0, names) for names in ("x", "m", "s", "ms", "xs", "sx")),
        *((Pareto, (1.5, 2.0), 2.5, names) for names in ("a", "m", "mm")),
        *((Arcsine, (-1.0, 3.0), 2.0, names) for names in ("a", "b", "bb")),
        *((Kumaraswamy, (2.0, 0.5), 0.9, names) for names in ("a", "b", "ab")),
        (Laplace, (0.3, 2.0), 1.0, "m"),
        (Poisson, (3.5,), 2.0, "m"),
        (Yule, (0.8,), 20.0, "a"),
    ],
)
def test_derivatives_of_tails(kind, parameters, x, names):
    orders = [names.count(name) for name in ("x", *kind.domains)]
    with mp.workdps(30):
        expected = mp.diff(lambda *at: mp.log(SURVIVAL[kind](*at)), (x, *parameters), orders)
    found = computed(kind._formula("logsf"), x, *parameters, names=names)
    assert_allclose(found, float(expected), 1e-9)


@pytest.mark.parametrize(("kind", "parameters"), [c[:2] for c in TAILS if not c[0]._is_discrete])
def test_quantiles(kind, parameters):
    law, q = kind(*parameters), np.array([1e-30, 1e-3, 0.3, 0.5, 0.9, 0.998])
    for level, x in zip(q, law.isf(q), strict=True):
        low, high = np.clip(x + 4 * np.spacing(abs(x)) * np.array([-1, 1]), *law.support())
        with mp.workdps(60):
            above, below = (SURVIVAL[kind](*map(mp.mpf, (v, *parameters))) for v in (low, high))
        assert below * (1 - 1e-10) <= level <= above * (1 + 1e-10)


def kumaraswamy_moment(n, a, b):
    return b * mp.beta(1 + n / a, b)


def gamma_entropy(a):
    return a + mp.loggamma(a) + (1 - a) * mp.digamma(a)


@pytest.mark.parametrize(
    ("kind", "parameters", "method", "exact"),
    [
        (Normal, (1e6, 1e-3), "mean", lambda m, s: m),
        (Normal, (1e6, 1e-3), "var", lambda m, s: s * s),
        (Laplace, (0.3, 2.0), "entropy", lambda m, s: 1 + mp.log(2 * s)),
        (Gamma, (0.05,), "entropy", gamma_entropy),
        (Pareto, (1.2, 2.0), "mean", lambda a, m: a * m / (a - 1)),
        (Kumaraswamy, (2.0, 0.5), "mean", lambda a, b: kumaraswamy_moment(1, a, b)),
        (Arcsine, (-1.0, 3.0), "var", lambda a, b: (b - a) ** 2 / 8),
        (Arcsine, (-1.0, 3.0), "entropy", lambda a, b: mp.log(mp.pi / 4 * (b - a))),
        (Semicircle, (1.83,), "var", lambda r: r * r / 4),
        (Student, (2.5,), "var", lambda n: n / (n - 2)),
        (TwoPeaks, (9.0, 0.5), "var", lambda m, s: (1 + s * s) / 2 + m * m / 4),
        (Poisson, (4000.0,), "var", lambda m: m),
        (Yule, (1.5,), "mean", lambda a: a / (a - 1)),
    ],
)
def test_moments_and_their_gradients(kind, parameters, method, exact):
    assert_allclose(getattr(kind(*parameters), method)(), float(exact(*parameters)), 1e-10)
    for name, orders in zip(kind.domains, np.eye(len(parameters), dtype=int), strict=True):
        found = computed(kind._formula(method), *parameters, names=[name])
        assert_allclose(found, float(mp.diff(exact, parameters, orders.tolist())), 1e-9, 1e-12)


def test_the_generic_path():
    with ar.use_backend("generic"):
        assert_allclose(Gamma(1.0).logsf([0.5, 900]), [-0.5, -900], 1e-10)
        assert_allclose(Gamma(1.0).ppf(0.5), np.log(2), 1e-10)
        assert_allclose(Poisson(2.0).mean(), 2, 1e-10)


def test_a_cusp():
    assert_allclose(Cusp([0.0, 1.3]).var(), 120, 1e-10)


def test_kl():
    assert_allclose(Normal(1, 2).kl(Normal([-1, 1], [3, 2])), [np.log(1.5) - 1 / 18, 0], 1e-10)
    assert_allclose(Pareto(2, [2, 1]).kl(Pareto(2, [1, 2])), [2 * np.log(2), inf], 1e-10)
    assert_allclose(Poisson(3).kl(Poisson(5)), 3 * np.log(0.6) + 2, 1e-10)


@pytest.mark.parametrize(
    ("kind", "method", "inputs"),
    [
        (Student, "mean", (1.0,)),
        (Student, "var", (2.0,)),
        (Pareto, "var", (1.9, 1e-9)),
        (Yule, "mean", (1.0,)),
        (law_of(lambda xp, x, a: -a * x, (0, inf)), "cdf", (1.0, 1 + 1e-8)),
        (Logistic, "logcdf", (-695.0, 0.0)),
        (TwoPeaks, "mean", (40.0, 1e-9)),
    ],
)
def test_a_value_that_misses_the_bound_is_nan(kind, method, inputs):
    assert np.isnan(computed(kind._formula(method), *inputs))


def far_modes():
    """The places and widths of second modes, and each law's tail beyond 2."""
    m, s = np.random.default_rng(0).uniform([3, 0.001], [30, 0.2], (200, 2)).T
    return m, s, np.array([float(SURVIVAL[TwoPeaks](2, *own)) for own in zip(m, s, strict=True)])


def test_a_narrow_mode_at_a_parameter_is_found():
    m, s, expected = far_modes()
    assert_allclose(TwoPeaks(m, s).sf(2.0), expected, 1e-10)
    assert_allclose(TwoPeaks(-m, s).cdf(-2.0), expected, 1e-10)
    assert_allclose(TwoPeaks(m, s).mean(), m / 2, 1e-10)


def test_a_narrow_mode_elsewhere_is_found_or_gives_nan():
    m, s, expected = far_modes()
    law = law_of(lambda xp, x, m, s: TwoPeaks.logpdf_formula(xp, x, 1 / m, s), (-inf, inf))
    found = computed(law._formula("sf"), 2.0, 1 / m, s)
    # Whether a node meets a narrow mode is chance, but the nodes are closer than a wide one.
    is_found = ~np.isnan(found) | (s > m / 40)
    assert_allclose(found[is_found], expected[is_found], 1e-10)


def test_a_moving_jump_has_no_gradient():
    step = law_of(lambda xp, x, a: -xp.log(2 * xp.where(x < a, a, 1 - a)), (0, 1))
    assert_allclose(step(0.3).mean(), 0.4, 1e-10)
    assert np.isnan(computed(step._formula("mean"), 0.3, names="a"))
