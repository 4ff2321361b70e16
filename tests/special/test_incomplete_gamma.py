"""The incomplete gamma function, its inverse and its derivatives, and log-gamma's relatives."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import gamma_reference as reference

import aapi_random as ar
from aapi_random._formulas.control import formulas_in
from aapi_random._libraries import HOST
from aapi_random.special import _polygamma
from aapi_random.special._gamma import GAMMA_VELOCITY

SHAPES = (1e-8, 0.02, 0.499, 0.5, 1, 3, 7.7, 11.99, 12, 45, 2500.5, 1e8, 1e15)
PAIRS = [(shape, x) for shape in SHAPES for x in reference.points(shape)]
SOME_PAIRS = PAIRS[::3]
TAILS = ("cdf", "sf", "logcdf", "logsf")
SUBNORMAL = 1e-307


@pytest.fixture(params=["cpu", "generic"])
def backend(request):
    with ar.use_backend(request.param):
        yield


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("method", TAILS)
def test_tails(method):
    shape, x = np.transpose(PAIRS)
    expected = [reference.values(*pair)[method] for pair in PAIRS]
    assert_allclose(getattr(ar.stats.Gamma(shape), method)(x), expected, 1e-12, SUBNORMAL)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("unit", ["scale", "rate"])
def test_the_point_is_neither_rounded_nor_lost_to_underflow(unit):
    rows = [(1e15, 1e15 + 3e8, 0.7), (3e9, 3e9 - 1e6, 1e-30), (1e-3, "1e-500", 1e250)]
    for shape, y, scale in [*rows, (40, "1e-400", 1e100)]:
        x, given = float(mpmath.mpf(y) * scale), {unit: scale if unit == "scale" else 1 / scale}
        law, expected = ar.stats.Gamma(shape, **given), reference.values(shape, x, **given)
        for method in TAILS:
            assert_allclose(getattr(law, method)(x), expected[method], 1e-12)
        if 0 < expected["cdf"] < 0.5:
            assert_allclose(law.ppf(expected["cdf"]), x, 1e-12)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(("inverse", "tail"), [("ppf", "cdf"), ("isf", "sf")])
def test_quantiles(inverse, tail):
    rows = [(*pair, q) for pair in PAIRS if SUBNORMAL < (q := reference.values(*pair)[tail]) < 0.6]
    shape, x, q = np.transpose(rows)
    law = ar.stats.Gamma(shape)
    # The rounding of q moves the quantile of a tiny shape.
    allowed = 1e-12 * x + 2e-16 * q / law.pdf(x)
    assert len(rows) > 70
    assert np.all(np.abs(getattr(law, inverse)(q) - x) <= allowed)


@pytest.mark.usefixtures("backend")
def test_the_velocity():
    shape, x = np.transpose(SOME_PAIRS)
    expected = [reference.slopes(*pair)["velocity"] for pair in SOME_PAIRS]
    velocity = GAMMA_VELOCITY.formula()
    with formulas_in(HOST):
        assert_allclose(velocity(x, shape, 1.0, 1.0), [own[""] for own in expected], 1e-12)
        for name in ("x", "shape"):
            found = velocity.derivative(name)(x, shape, 1.0, 1.0)
            wanted = np.array([own[name[0]] for own in expected])
            # Near the mean its slope in x is the sum of terms sqrt(shape) times as large.
            assert np.all(np.abs(found / wanted - 1) < 1e-9 + 1e-14 * np.sqrt(shape))
        found = velocity(np.array([6, 1e-280, 0, 0]), np.array([2.5, 0.001, 1e-5, 0]), 1.0, 1.0)
    assert_allclose(found, [1.6029866492202412, 6.4414825410652245e-275, 0, 0], 1e-13)


@pytest.mark.parametrize("shape", [0.3, 1.0, 4.0, 11.99])
def test_the_velocity_where_its_series_ends(shape):
    x = shape + 2 * math.sqrt(shape) + np.array([1.999, 2.001])
    expected = [reference.slopes(shape, own)["velocity"][""] for own in x]
    with formulas_in(HOST):
        assert_allclose(GAMMA_VELOCITY(x, shape, 1.0, 1.0), expected, 1e-12)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("method", ["logcdf", "logsf"])
def test_two_derivatives_of_the_log_tails(method):
    """torch and JAX take their second derivatives from these formulas."""
    shape, x = np.transpose([pair for pair in SOME_PAIRS if pair[1] > 1e-100])
    expected = [reference.slopes(*pair)[method] for pair in zip(shape, x, strict=True)]
    law = ar.stats.Gamma(shape)
    for name, found in getattr(law, f"{method}_vjp")(x, wrt=["x", "shape"]).items():
        assert_allclose(found, [own[name[0]] for own in expected], 1e-11, 1e-290)
    formula = law._law._formula(method)
    for first, second in ("x", "x"), ("x", "shape"), ("shape", "shape"):
        with formulas_in(HOST):
            found = formula.derivative(first).derivative(second)(x, shape, 1.0)
        wanted = [own[first[0] + second[0]] for own in expected]
        # An exponential's logsf is straight in x.
        is_zero = (shape == 1) & ((method, second) == ("logsf", "x"))
        assert_allclose(found[is_zero], 0, 0, 1e-14)
        assert_allclose(found[~is_zero], np.array(wanted)[~is_zero], 1e-9, 1e-280)


def test_a_point_has_the_same_bits_among_any_neighbours():
    shape, x = np.transpose(PAIRS)
    order = np.random.default_rng(0).permutation(len(x))
    q = np.linspace(0, 1, len(x))
    for method, at in ("logsf", x), ("cdf", x), ("ppf", q):
        whole = getattr(ar.stats.Gamma(shape), method)(at)
        assert_array_equal(getattr(ar.stats.Gamma(shape[order]), method)(at[order]), whole[order])
    with formulas_in(HOST):
        whole = GAMMA_VELOCITY(x, shape, 1.0, 1.0)
        assert_array_equal(GAMMA_VELOCITY(x[order], shape[order], 1.0, 1.0), whole[order])


def _stirling_error(x):
    return mpmath.loggamma(x) - (x - 0.5) * mpmath.log(x) + x - mpmath.log(2 * mpmath.pi) / 2


RELATIVES = {
    "LOG_GAMMA": mpmath.loggamma,
    "DIGAMMA": mpmath.digamma,
    "TRIGAMMA": lambda x: mpmath.psi(1, x),
    "STIRLING_ERROR": _stirling_error,
    "LOG_MINUS_DIGAMMA": lambda x: mpmath.log(x) - mpmath.digamma(x),
}


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("name", RELATIVES)
def test_log_gamma_and_its_relatives(name):
    x = np.array([1e-8, 0.3, 0.5, 1 + 1e-9, 1.7, 2 - 1e-9, 7.9, 8, 30, 1e6, 1e15])
    formula = getattr(_polygamma, name)
    with mpmath.workdps(80):
        exact = [mpmath.taylor(RELATIVES[name], mpmath.mpf(own), 2, chop=False) for own in x]
    with formulas_in(HOST):
        assert np.isnan(formula(np.array([-1.0, math.nan]))).all()
        for order, tolerance in enumerate((1e-12, 1e-11, 1e-10)):
            expected = [float(own[order]) * math.factorial(order) for own in exact]
            assert_allclose(formula(x), expected, tolerance)
            formula = formula.derivative("x")
