"""The forms that arguments may take, and those that are refused."""

import inspect

import array_api_strict as strict
import numpy as np
import pandas as pd
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from support.logsumexp import normal

import aapi_random as ar

both_functions = pytest.mark.parametrize("function", [ar.logsumexp, ar.logsumexp_vjp])


def test_signature_is_scipys():
    def parameters(function):
        return [
            (p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()
        ]

    assert parameters(ar.logsumexp) == parameters(scipy.special.logsumexp)


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("a", ["bool", "int8", "uint16", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("b", [None, 2, 0.5, [1, 2], np.float32(3), np.int8([1, 2]), np.int32(2)])
def test_promotion_is_scipys(backend, a, b):
    a = np.array([[0, 1], [3, 2]]).astype(a)
    expected = scipy.special.logsumexp(a, 1, b)
    with ar.use_backend(backend):
        value, gradients = ar.logsumexp(a, 1, b), ar.logsumexp_vjp(a, np.ones(2), 1, b)
    assert_allclose(value, expected, rtol=4 * np.finfo(expected.dtype).eps, strict=True)
    assert {gradient.dtype for gradient in gradients.values()} == {expected.dtype}


def _unaligned(x):
    view = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    view[...] = x
    return view


def _read_only(x):
    return np.broadcast_to(x, x.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: pd.DataFrame(x.copy(), copy=False),
        np.ma.asarray,
        _unaligned,
        _read_only,
    ],
)
def test_forms_of_input(form):
    a = normal((3, 100))
    assert_array_equal(
        ar.logsumexp(form(a), 1, form(a * a)), ar.logsumexp(a, 1, a * a), strict=True
    )


@pytest.mark.parametrize("axis", [np.int64(1), -1, [1], (np.int8(-1),), np.array([1]), np.array(1)])
def test_forms_of_axis(axis):
    a = normal((3, 4))
    assert_array_equal(ar.logsumexp(a, axis), ar.logsumexp(a, 1), strict=True)


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize("a", [3, 3.0, np.float32(3), np.array(3.0), [3]])
@pytest.mark.parametrize("axis", [None, 0])
def test_one_term_gives_numpy_scalars(backend, a, axis):
    with ar.use_backend(backend):
        value, sign = ar.logsumexp(a, axis, -1, return_sign=True)
        gradients = ar.logsumexp_vjp(a, 2, axis, -1)
    assert (value, sign) == (3, -1)
    assert type(value) is type(sign) is type(scipy.special.logsumexp(a, axis))
    assert gradients == {"a": 2, "b": -2}
    assert np.shape(gradients["a"]) == np.shape(a)


@both_functions
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds"),
        ({"axis": (0, -3)}, np.exceptions.AxisError, "axis -3 is out of bounds"),
        ({"axis": (1, -1)}, ValueError, "repeated axis"),
        ({"axis": 1.0}, TypeError, "axis must be"),
        ({"axis": "rows"}, TypeError, "axis must be"),
        ({"a": [1j]}, TypeError, "a must be real"),
        ({"a": strict.asarray([1j])}, TypeError, "a must be real"),
        ({"b": 1j}, TypeError, "b must be real"),
        ({"a": ["1"]}, TypeError, "a must be real"),
        ({"a": None}, TypeError, "a must be real"),
        ({"a": [[1], [1, 2]]}, ValueError, "a is not a regular array"),
        ({"a": np.ma.array([1, 2], mask=[0, 1])}, TypeError, "a has masked elements"),
        ({"b": np.ones(2)}, ValueError, r"b of shape \(2,\) do not broadcast"),
        ({"b": strict.ones(3)}, TypeError, "b is in array_api_strict.*a is in numpy"),
    ],
)
def test_bad_input(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(**{"a": np.zeros((2, 3)), **arguments})


@pytest.mark.parametrize(
    ("cotangent", "keepdims", "error", "message"),
    [
        (np.ones(3), False, ValueError, r"cotangent of shape \(3,\) does not broadcast"),
        (np.ones((2, 1)), False, ValueError, r"the result's shape \(2,\)"),
        (np.ones(2), True, ValueError, r"the result's shape \(2, 1\)"),
        (1j, False, TypeError, "cotangent must be real"),
    ],
)
def test_bad_cotangent(cotangent, keepdims, error, message):
    with pytest.raises(error, match=message):
        ar.logsumexp_vjp(np.zeros((2, 3)), cotangent, axis=1, keepdims=keepdims)
