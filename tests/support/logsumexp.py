"""References for logsumexp, and the checks that every backend must pass.

A test module subclasses ``Checks`` and gives it a fixture ``on``, which is a ``Target``.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import aapi_random as ar

INF, NAN = math.inf, math.nan
TOLERANCE = {"float64": 1e-14, "float32": 1e-6, "float16": 1e-3}


class Target(NamedTuple):
    """A backend, and how arrays get to its device and back."""

    backend: str
    put: Callable = np.asarray
    get: Callable = np.asarray

    def call(self, function, *args, **kwargs):
        """Call with NumPy arguments moved to the device, and require that the backend ran."""

        def moved(value):
            return self.put(value) if isinstance(value, np.ndarray) else value

        with ar.use_backend(self.backend), ar.record_backends() as served:
            result = function(*map(moved, args), **{k: moved(v) for k, v in kwargs.items()})
        assert_array_equal([call.backend for call in served], [self.backend])
        if isinstance(result, dict):
            return {name: self.get(gradient) for name, gradient in result.items()}
        return tuple(map(self.get, result)) if isinstance(result, tuple) else self.get(result)

    def value(self, *args, **kwargs):
        return self.call(ar.logsumexp, *args, **kwargs)

    def vjp(self, *args, **kwargs):
        return self.call(ar.logsumexp_vjp, *args, **kwargs)


def exact(a, b=None):
    """log|sum| of one row of terms, in mpmath."""
    b = [1] * len(a) if b is None else b
    return mpmath.log(abs(mpmath.fsum(w * mpmath.exp(x) for x, w in zip(a, b, strict=True))))


def exact_gradient(a, b=None):
    """The numerical derivatives of ``exact`` in each of a, and then in each of b."""
    point = [mpmath.mpf(float(x)) for x in (a if b is None else [*a, *b])]

    def slope(index):
        size = abs(point[index]) if index >= len(a) and point[index] else 1

        def moved(step):
            values = [*point[:index], point[index] + step * size, *point[index + 1 :]]
            return exact(values[: len(a)], values[len(a) :] or None)

        return float(mpmath.diff(moved, 0) / size)

    with mpmath.workdps(60):
        return np.array([slope(index) for index in range(len(point))])


def sum_to(x, shape):
    padded = (1,) * (x.ndim - len(shape)) + shape
    return x.sum(tuple(i for i, n in enumerate(padded) if n == 1), np.longdouble).reshape(shape)


def check_against_scipy(on, a, axis, b=None, cotangent=None, keepdims=False, view=lambda x: x):
    """The value and the gradients, for positive weights and cotangents. ``view`` applies to a."""
    dtype, there = a.dtype, view(on.put(a))
    a = view(a).astype(np.float64)
    wide_b = 1.0 if b is None else b.astype(np.float64)
    terms = np.exp(a.astype(np.longdouble)) * wide_b
    kept = np.log(terms.sum(axis, keepdims=True))
    expected = scipy.special.logsumexp(a, axis, None if b is None else wide_b, keepdims)
    tolerance = TOLERANCE[dtype.name]

    value = on.value(there, axis, b, keepdims)
    assert_array_equal((value.dtype.name, str(value.shape)), (dtype.name, str(expected.shape)))
    assert_allclose(value, expected, rtol=max(tolerance, 1e-12), atol=max(tolerance, 1e-12))
    assert_allclose(value, kept.reshape(value.shape), rtol=tolerance, atol=tolerance)

    cotangent = 1.0 if cotangent is None else cotangent
    slopes = np.exp(a - kept) * np.broadcast_to(cotangent, expected.shape).reshape(kept.shape)
    slopes = np.broadcast_to(slopes, terms.shape)
    wanted = {"a": sum_to(slopes * wide_b, a.shape)}
    if b is not None:
        wanted["b"] = sum_to(slopes, b.shape)
    gradients = on.vjp(there, cotangent, axis, b, keepdims)
    assert_array_equal(list(gradients), list(wanted))
    for name, gradient in gradients.items():
        assert_array_equal(gradient.dtype.name, dtype.name)
        assert_array_equal(gradient.shape, wanted[name].shape)
        least = float(np.finfo(dtype).smallest_subnormal)
        assert_allclose(gradient, wanted[name], rtol=2 * tolerance, atol=least)


def normal(shape, dtype="float64"):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def positive(shape, dtype="float64"):
    return np.random.default_rng(1).uniform(0.5, 2, shape).astype(dtype)


def scattered(rows, length, filler, dtype):
    """Rows of terms spread evenly through rows of this length, and the places that they took."""
    rows = np.array(rows, dtype)
    places = np.linspace(0, length - 1, rows.shape[1]).astype(int)
    spread = np.full((len(rows), length), filler, dtype)
    spread[:, places] = rows
    return spread, places


both_dtypes = pytest.mark.parametrize("dtype", ["float64", "float32"])
# The long rows put the terms in different blocks, tasks and threads.
both_lengths = pytest.mark.parametrize("length", [3, 70_001])


class Checks:
    @both_dtypes
    @both_lengths
    def test_infinities_and_nan(self, on, dtype, length):
        rows = [(-INF, -INF), (INF, INF), (INF, -INF), (-INF, 2), (NAN, 1), (INF, NAN), (INF, 1e30)]
        a, _ = scattered(rows, length, -INF, dtype)
        for terms, axis in (a, 1), (a.T.copy(), 0):
            value, sign = on.value(terms, axis, return_sign=True)
            assert_array_equal(value, [-INF, INF, INF, 2, NAN, NAN, INF])
            assert_array_equal(sign, [0, 1, 1, 1, NAN, NAN, 1])

    @both_dtypes
    @both_lengths
    def test_gradient_at_the_limits(self, on, dtype, length):
        rows = [(-INF, -INF), (-INF, 3), (1e17, 1e17), (INF, 3), (NAN, 3), (-3e38, 3e38)]
        a, places = scattered(rows, length, -INF, dtype)
        gradient = on.vjp(a, axis=1)["a"]
        expected = [(0, 0), (0, 1), (0.5, 0.5), (NAN, 0), (NAN, NAN), (0, 1)]
        assert_array_equal(gradient[:, places], expected)
        assert_array_equal(gradient[:, 1], [0, 0, 0, 0, NAN, 0])

    @both_dtypes
    @both_lengths
    def test_small_results_keep_their_digits(self, on, dtype, length):
        a, _ = scattered([(-50, 0, -51), (-20, -21, 1e-9), (0, -80, -INF)], length, -INF, dtype)
        with mpmath.workdps(80):
            expected = [float(exact(row[row > -INF].tolist())) for row in a]
        assert_allclose(expected[0], 2.6382972641923882e-22, rtol=1e-15)
        assert_allclose(on.value(a, 1), expected, rtol=TOLERANCE[dtype])
        assert_allclose(on.value(a.T.copy(), 0), expected, rtol=TOLERANCE[dtype])

    @both_dtypes
    @both_lengths
    def test_weights_at_the_limits(self, on, dtype, length):
        cases = [
            ((-900, 5, 0), (3, 0, 0), -898.90138771133189, 1),
            ((NAN, INF, 2), (0, 0, -1), 2, -1),
            ((1, 2, 3), (0, 0, 0), -INF, 0),
            ((7, 7, -INF), (1, -1, 1), -INF, 0),
            ((1, 1, -50), (1, -1, 1), -50, 1),
            ((INF, 0, 0), (-2, 1, 1), INF, -1),
            ((INF, INF, 0), (2, -1, 1), NAN, NAN),
            ((0, -1000, 0), (1, INF, 1), INF, 1),
            ((0, -INF, 0), (1, INF, 1), NAN, NAN),
            ((0, -INF, 0), (1, NAN, 1), NAN, NAN),
        ]
        a, b, expected, signs = zip(*cases, strict=True)
        a, b = scattered(a, length, NAN, dtype)[0], scattered(b, length, 0, dtype)[0]
        value, sign = on.value(a, 1, b, return_sign=True)
        assert_allclose(value, expected, rtol=TOLERANCE[dtype])
        assert_array_equal(sign, signs)
        assert_array_equal(on.value(a, 1, b), np.where(sign < 0, NAN, value))

    @both_dtypes
    def test_gradients_of_dropped_terms(self, on, dtype):
        a = np.array([(0, 1), (1, 2), (4, 4), (0, 100), (0, -INF)], dtype)
        b = np.array([(2, 0), (0, 0), (1, -1), (1e10, 0), (-4, 1)], dtype)
        gradients = on.vjp(a, axis=1, b=b)
        in_b = [
            (0.5, 1.3591409142295226),
            (0, 0),
            (0, 0),
            (1e-10, math.exp(100) / 1e10),
            (-0.25, 0),
        ]
        assert_allclose(gradients["a"], [(1, 0), (0, 0), (0, 0), (1, 0), (1, 0)], TOLERANCE[dtype])
        assert_allclose(gradients["b"], in_b, TOLERANCE[dtype])

    @both_dtypes
    def test_extreme_weights(self, on, dtype):
        huge, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_normal
        span = math.log(huge) - math.log(tiny)
        a = np.array([(0, 0), (0.3, 0.3 - span), (-1, 1), (0.1, 5 - span / 2)], dtype)
        b = np.array([(huge, huge), (tiny, huge), (tiny, -2 * tiny), (tiny, 1)], dtype)
        value, sign = on.value(a, 1, b, return_sign=True)
        expected = [float(exact(*row)) for row in zip(a.tolist(), b.tolist(), strict=True)]
        assert_allclose(value, expected, rtol=TOLERANCE[dtype])
        assert_array_equal(sign, [1, 1, -1, 1])
        in_a = [exact_gradient(*row)[:2] for row in zip(a, b, strict=True)]
        # The gaps between exponents, some hundreds, are rounded.
        assert_allclose(on.vjp(a, axis=1, b=b)["a"], in_a, rtol=20 * TOLERANCE[dtype])

    @both_dtypes
    def test_gradients_are_the_derivatives(self, on, dtype):
        a, b = 3 * normal((4, 5), dtype), positive((4, 5), dtype)
        b[::2] *= -1
        b[:, 0] *= -1e-3
        plain = [exact_gradient(row) for row in a]
        assert_allclose(on.vjp(a, axis=1)["a"], plain, rtol=TOLERANCE[dtype])
        weighted = [exact_gradient(*row) for row in zip(a, b, strict=True)]
        gradients = on.vjp(a, axis=1, b=b)
        assert_allclose(np.hstack([gradients["a"], gradients["b"]]), weighted, TOLERANCE[dtype])

    @pytest.mark.parametrize(("shape", "axis"), [((2**22, 1), 0), ((2**21, 2), 0), ((2, 2**21), 1)])
    def test_millions_of_float32_terms(self, on, shape, axis):
        """Equal terms round alike, and rising ones move the peak, so neither error averages out."""
        count, step = shape[axis], 2.0**-20
        ramp = np.expand_dims(np.arange(count, dtype=np.float32) * np.float32(step), 1 - axis)
        rising = math.log(math.expm1(count * step) / math.expm1(step))
        assert_allclose(on.value(np.broadcast_to(ramp, shape).copy(), axis), rising, rtol=1e-7)
        a = np.full(shape, -0.75, np.float32)
        np.moveaxis(a, axis, 0)[0] = 0
        total = 1 + (count - 1) * math.exp(-0.75)
        assert_allclose(on.vjp(a, axis=axis)["a"][0, 0], 1 / total, rtol=1e-6)

    def test_halves_are_summed_in_float32(self, on):
        value = on.value(np.zeros(70_000, np.float16))
        assert_array_equal(value, np.float16(11.15625), strict=True)

    @pytest.mark.parametrize("axis", [None, 0, -1, (), (1, 0)])
    def test_axes_of_a_matrix(self, on, axis):
        check_against_scipy(on, normal((67, 301)), axis)

    @pytest.mark.parametrize("axis", [1, (0, 2)])
    def test_axes_of_a_view(self, on, axis):
        def view(x):
            return x[::-1, 3:, ::2]

        check_against_scipy(on, normal((9, 40, 75), "float32"), axis, keepdims=True, view=view)

    @pytest.mark.parametrize(
        ("a", "b"), [((5, 700), (5, 1)), ((5, 700), (700,)), ((5, 1), (5, 700))], ids=str
    )
    def test_gradients_are_summed_to_each_shape(self, on, a, b):
        check_against_scipy(on, normal(a), 0, positive(b), positive(700))

    @pytest.mark.parametrize("dtype", ["float32", "float16"])
    def test_gradient_summed_over_more_sums_than_are_held_at_once(self, on, dtype):
        shape = (2, 2**19 + 5)
        cotangent = positive(shape[1], dtype) / 64
        check_against_scipy(on, normal(shape, dtype), 0, positive((2, 1), dtype), cotangent)

    def test_runs_repeat(self, on):
        a = normal((3, 100_000), "float32")
        assert_array_equal(on.value(a, 1), on.value(a, 1))


class DeviceChecks(Checks):
    def test_more_strides_than_fit_in_the_arguments(self, on):
        shape = (2,) * 17
        check_against_scipy(on, normal(shape), tuple(range(0, 17, 2)), positive(shape))

    def test_integers_and_host_weights(self, on):
        a = np.arange(-50, 50, dtype=np.int32)
        assert_allclose(on.value(a, b=a.tolist()), scipy.special.logsumexp(a, b=a), rtol=1e-14)
