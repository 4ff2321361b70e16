"""The forms that input may take, and the errors for bad input."""

import pickle

import array_api_strict
import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal
from support.density_checks import every_family
from support.density_reference import FAMILIES

from aapi_random import stats


@every_family
@pytest.mark.parametrize("bad", [nan, inf, -inf])
def test_a_bad_parameter_is_named(name, bad):
    family = FAMILIES[name]
    for i, label in enumerate(family.names):
        parameters = [np.array([value, value]) for value in family.typical[1:]]
        parameters[i].flat[-1] = bad
        with pytest.raises(ValueError, match=f"^{label} must be .*got {bad}"):
            family(*parameters)


GAMMA = stats.Gamma([1.0, 2.0], rate=3.0)
SINGLE = np.ones(2, np.float32)

ERRORS = [
    (lambda: stats.Normal(0, 0), ValueError, "scale must be positive and finite, got 0"),
    (lambda: stats.Gamma(0), ValueError, "shape must be positive"),
    (lambda: stats.Exponential(rate=-1), ValueError, "rate must be positive"),
    (lambda: stats.Uniform([0, 2], 2), ValueError, "high must be above low, got low=2.0, high=2.0"),
    (lambda: stats.Beta(1e308, 1e308), ValueError, r"a \+ b must be finite"),
    (lambda: stats.Binomial([2, 2.5], 0.5), ValueError, "n must be a whole number, got 2.5"),
    (lambda: stats.Binomial(2, 1.5), ValueError, "p must be between 0 and 1"),
    (lambda: stats.NegativeBinomial(2, 0), ValueError, "p must be above 0"),
    (lambda: stats.Normal(0, 1e-60).pdf(SINGLE), ValueError, "scale .* 0.0 in float32"),
    (lambda: stats.Uniform(1, 1 + 1e-9).pdf(SINGLE), ValueError, "high must be above low"),
    (lambda: stats.Gamma(1, 2, rate=3), TypeError, "both scale and rate"),
    (lambda: stats.Exponential(2, rate=3), TypeError, "both scale and rate"),
    (lambda: stats.Gamma([1, 2], [1, 2, 3]), ValueError, r"shape of shape \(2,\) and scale of"),
    (lambda: stats.Gamma(1j), TypeError, "shape must be real numbers, got complex"),
    (lambda: stats.Gamma(None), TypeError, "shape must be real numbers"),
    (lambda: GAMMA.pdf([1, 2, 3]), ValueError, r"x of shape \(3,\) and shape of shape \(2,\)"),
    (lambda: GAMMA.pdf(np.ones(2, complex)), TypeError, "x must be real numbers, got complex"),
    (lambda: GAMMA.pdf("1"), TypeError, "x must be real numbers"),
    (lambda: GAMMA.pdf([[1], [1, 2]]), ValueError, "x is not a regular array"),
    (lambda: GAMMA.pdf(np.ma.array([1, 2], mask=[0, 1])), TypeError, "x has masked elements"),
    (lambda: GAMMA.pdf_vjp(1, [1, 2, 3]), ValueError, r"cotangent of shape \(3,\) does not"),
    (lambda: GAMMA.pdf_vjp(1, [[1, 2]] * 2), ValueError, r"cotangent of shape \(2, 2\) does not"),
    (lambda: GAMMA.pdf_vjp(1, 1j), TypeError, "cotangent must be real numbers"),
    (lambda: GAMMA.pdf_vjp(1, wrt="scale"), ValueError, "name 'scale'.*: x, shape, rate"),
    (lambda: GAMMA.pdf_vjp(1, wrt=0), TypeError, "wrt must be a name or several"),
    (lambda: stats.Binomial(2, 0.5).pdf_vjp(1, wrt="n"), ValueError, "name 'n'.*: x, p"),
    (lambda: stats.Dirichlet(2.0), ValueError, "alpha must have a last axis"),
    (lambda: stats.Dirichlet([]), ValueError, "alpha must have a last axis"),
    (lambda: stats.Dirichlet([1, 2]).pdf(0.5), ValueError, "x must have a last axis"),
    (lambda: stats.Dirichlet([1, 2]).pdf([[0.5]]), ValueError, "differ in their last axis"),
    (lambda: stats.Dirichlet([1, 2]).pdf_vjp([0.5] * 2, [1, 1]), ValueError, "cotangent of shape"),
    (
        lambda: stats.Gamma(np.ones(2)).pdf(array_api_strict.ones(2)),
        TypeError,
        "shape is in numpy, but x is in array_api_strict",
    ),
]


@pytest.mark.parametrize(("call", "error", "message"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "form", [list, tuple, pd.Series, np.ma.array, lambda v: np.array(v, ">f8"), np.uint8]
)
def test_forms_of_input(form):
    x, lam = [0, 1, 7], [1, 2, 3]
    clean = stats.Poisson(np.array(lam, float))
    assert_array_equal(stats.Poisson(form(lam)).logpmf(form(x)), clean.logpmf(np.array(x, float)))
    found = stats.Poisson(form(lam)).pdf_vjp(form(x), form(lam))
    assert_array_equal(found["lam"], clean.pdf_vjp(x, lam)["lam"])


@pytest.mark.parametrize(
    ("x", "lam", "dtype"),
    [
        (2, 3, "float64"),
        (np.float32(2), 3.0, "float32"),
        (np.ones(2, bool), 3, "float64"),
        (np.ones(2, "int8"), 3.0, "float64"),
        (np.ones(2, "int16"), SINGLE, "float32"),
        (np.ones(2, "int64"), SINGLE, "float64"),
        (np.ones(2, "float16"), 3.0, "float16"),
        (np.ones(2, "float16"), SINGLE, "float32"),
        (SINGLE, np.float64(3), "float64"),
        (2**70, 3, "float64"),
    ],
)
def test_dtypes_are_promoted_as_numpy_does(x, lam, dtype):
    results = [stats.Poisson(lam).logpmf(x), *stats.Poisson(lam).logpdf_vjp(x).values()]
    assert [result.dtype for result in results] == [dtype] * 3


def test_lists_and_numbers_follow_the_arrays_of_another_library():
    xp, device = array_api_strict, array_api_strict.Device("device1")
    x = xp.ones(2, dtype=xp.float32, device=device)
    for result in (GAMMA.logpdf(x), *GAMMA.logpdf_vjp(x).values()):
        assert (result.dtype, result.device) == (xp.float32, device)


def test_scalars_give_numpy_scalars():
    assert type(stats.Normal().pdf(0)) is np.float64
    assert type(stats.Normal().pdf_vjp(0)["scale"]) is np.float64


@every_family
def test_wrt_picks_gradients(name):
    x, *parameters = FAMILIES[name].typical
    distribution = FAMILIES[name](*parameters)
    for vjp in (distribution.logpdf_vjp, distribution.pdf_vjp):
        assert vjp(x, wrt=[]) == {}
        for key, gradient in vjp(x).items():
            assert list(vjp(x, wrt=iter([key, key]))) == [key]
            assert_array_equal(vjp(x, wrt=key)[key], gradient)


@pytest.mark.parametrize(("dtype", "slack"), [("float64", 1e-9), ("float32", 1e-5)])
def test_how_near_the_simplex_a_point_must_be(dtype, slack):
    x = np.array([[0.5, 0.5 + slack / 2], [0.5, 0.5 + slack * 2]], dtype)
    assert stats.Dirichlet([1, 1]).pdf(x).tolist() == pytest.approx([1, 0])


def test_pickle_and_repr():
    copy = pickle.loads(pickle.dumps(GAMMA))
    assert_array_equal(copy.logpdf(1), GAMMA.logpdf(1))
    assert repr(copy) == "Gamma(shape=array([1., 2.]), rate=3.0)"
