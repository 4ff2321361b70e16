"""``ar.special``, against SciPy on the edges of each domain and against mpmath inside."""

import inspect
import pickle

import array_api_strict
import mpmath as mp
import numpy as np
import pytest
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose

import aapi_random as ar
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.special._public import _FORMULAS

NAMES = [name for name in ar.special.__all__ if not name.startswith("logsumexp")]
EDGES = [-np.inf, -7.0, -2.75, -1.0, -0.3, -0.0, 0.0, 0.25, 1.0, 2.0, 3.5, 30.0, np.inf, np.nan]


def gamma_tail(a, x, upper=False):
    return mp.gammainc(a, *((x, mp.inf) if upper else (0, x)), regularized=True)


def beta_tail(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


# Each reference, with points at which it is compared.
EXACT = {
    "gammainc": (gamma_tail, [(0.01, 1e-200), (2.5, 1.0), (300.0, 280.0)]),
    "gammaincc": (lambda a, x: gamma_tail(a, x, True), [(1e-5, 0.5), (2.5, 600.0)]),
    "betainc": (beta_tail, [(0.3, 2.0, 0.9), (2.0, 3.0, 1e-100), (80.0, 50.0, 0.6)]),
    "betaincc": (lambda a, b, x: beta_tail(b, a, 1 - x), [(0.3, 2.0, 0.1), (2.0, 40.0, 0.99)]),
    "ndtr": (mp.ncdf, [(-30.0,), (0.0,), (2.0,)]),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)), [(-1e3,), (0.0,), (8.0,)]),
    "gammaln": (lambda x: mp.re(mp.loggamma(x)), [(-100.5,), (-1 + 1e-9,), (1 + 1e-9,), (1e9,)]),
    "digamma": (mp.digamma, [(-100.25,), (-1e-6,), (0.5,), (1e9,)]),
    "betaln": (
        lambda a, b: mp.log(abs(mp.beta(a, b))),
        [(0.5, 3.0), (2.5, 1e12), (1e6, 1e6), (-2.5, 1e3), (-0.5, -1.25)],
    ),
    "xlogy": (lambda x, y: x * mp.log(y), [(0.0, 2.0), (-3.0, 1e-9)]),
    "xlog1py": (lambda x, y: x * mp.log1p(y), [(0.0, 2.0), (3.0, 1e-20)]),
    "expit": (mp.sigmoid, [(-600.0,), (0.0,), (40.0,)]),
    "log_expit": (lambda x: -mp.log1p(mp.exp(-x)), [(-800.0,), (0.0,), (40.0,)]),
}
INVERSES = {
    "gammaincinv": ("gammainc", [(0.3, 1e-20), (40.0, 0.7)]),
    "gammainccinv": ("gammaincc", [(0.3, 1e-20), (40.0, 0.7)]),
    "betaincinv": ("betainc", [(0.5, 3.0, 1e-20), (20.0, 7.0, 0.8)]),
    "ndtri": ("ndtr", [(1e-100,), (0.7,)]),
}


def slope(name, point, *places):
    formula = _FORMULAS[name]
    for i in places:
        formula = formula.derivative(list(formula.operation.inputs)[i])
    with formulas_in(HOST):
        return formula(*map(np.asarray, point))


def exact_slope(name, point, *places):
    """By differences, with steps in proportion to the point."""
    units = [abs(x) or 1.0 for x in point]

    def moved(*steps):
        return EXACT[name][0](*(x + u * h for x, u, h in zip(point, units, steps, strict=True)))

    orders = [places.count(i) for i in range(len(point))]
    return float(mp.diff(moved, [0] * len(point), orders) / mp.fprod(units[i] for i in places))


@pytest.mark.parametrize("name", NAMES)
def test_the_whole_domain_is_scipys(name):
    function, reference = getattr(ar.special, name), getattr(scipy.special, name)
    assert len(inspect.signature(function).parameters) == reference.nin
    grid = np.meshgrid(*[EDGES] * reference.nin)
    expected = np.where(np.isnan(grid).any(axis=0), np.nan, reference(*grid))
    if name in INVERSES:
        # For a shape of -0.0, SciPy overlooks that y is no probability.
        expected[(grid[-1] < 0) | (grid[-1] > 1)] = np.nan
    if name == "betaln":
        expected[(grid[0] == np.inf) & (grid[1] == np.inf)] = -np.inf
    if name == "betaincinv":
        # Beside an infinite shape SciPy gives NaN, unless the other shape is 1.
        expected[(np.maximum(*grid[:2]) == np.inf) & (grid[2] == 0.25)] = np.nan
    assert_allclose(function(*grid), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("name", EXACT)
def test_values_and_derivatives(name):
    for point in EXACT[name][1]:
        with mp.workdps(40):
            assert_allclose(getattr(ar.special, name)(*point), exact_slope(name, point), 1e-12)
            for i in range(len(point)):
                assert_allclose(slope(name, point, i), exact_slope(name, point, i), 1e-11)
            if min(map(abs, point)) > 1e-10:
                expected = exact_slope(name, point, 0, len(point) - 1)
                assert_allclose(slope(name, point, 0, len(point) - 1), expected, 1e-9)


@pytest.mark.parametrize("name", INVERSES)
def test_inverses_and_their_derivatives(name):
    forward, points = INVERSES[name]
    for *shapes, y in points:
        at = (*shapes, float(getattr(ar.special, name)(*shapes, y)))
        with mp.workdps(40):
            assert_allclose(exact_slope(forward, at), y, 1e-12)
            *in_shapes, in_x = (exact_slope(forward, at, i) for i in range(len(at)))
        found = [slope(name, (*shapes, y), i) for i in range(len(at))]
        assert_allclose(found, [*(-own / in_x for own in in_shapes), 1 / in_x], 1e-11)


@pytest.mark.parametrize("name", NAMES)
def test_another_library_and_dtype(name):
    xp, function = array_api_strict, getattr(ar.special, name)
    reference = getattr(scipy.special, name)
    given = [*(2.5, 3.0)[: reference.nin - 1], np.array([0.125, 0.75])]
    with ar.use_backend("generic"):
        found = function(*given[:-1], xp.asarray(given[-1], dtype=xp.float32))
    assert found.dtype == xp.float32
    assert_allclose(np.from_dlpack(found), reference(*given), 2e-7)
    assert pickle.loads(pickle.dumps(function)) is function


def test_in_a_formula():
    class SkewNormal(ar.stats.Continuous):
        domains = {"a": ar.stats.Interval(-np.inf, np.inf)}  # noqa: RUF012

        @staticmethod
        def support_formula(xp, a):
            return -np.inf, np.inf

        @staticmethod
        def logpdf_formula(xp, x, a):
            constant = np.log(2) / 2 - ar.special.gammaln(0.5)
            return constant - x * x / 2 + ar.special.log_ndtr(a * x)

    x = np.array([-20.0, 0.5])
    assert_allclose(SkewNormal(3.0).logpdf(x), scipy.stats.skewnorm(3.0).logpdf(x), 1e-13)
