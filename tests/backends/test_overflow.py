"""Densities and logsumexp where the inputs lie at the ends of the floats."""

import itertools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.density_checks import Target
from support.density_extremes import test_no_overflow_on_the_way  # noqa: F401

import aapi_random as ar


@pytest.fixture(params=["cpu", "generic"])
def target(request):
    return Target(request.param)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_normal_with_a_subnormal_scale(target, dtype):
    scale = np.array(np.finfo(dtype).smallest_subnormal)
    x, loc = scale * np.array([-1, 0, 1], dtype), np.zeros(3, dtype)
    found = target.run("normal", "logpdf_vjp", x, loc, np.full(3, scale))
    assert found["loc"].tolist() == [-np.inf, 0, np.inf]
    assert found["scale"].tolist() == [0, -np.inf, 0]


def _logsumexp(a, other_a, b, other_b):
    """The value, and its derivatives in the first term."""
    peak = max(a, other_a)
    first, second = (mpmath.exp(max(mpmath.mpf(x) - peak, -9999)) for x in (a, other_a))
    total = first * b + second * other_b
    return [float(x) for x in (peak + mpmath.log(total), first * b / total, first / total)]


@pytest.mark.parametrize("backend", ["cpu", "generic"])
@pytest.mark.parametrize(
    ("dtype", "gap", "bound"), [("float64", 700, 1e-12), ("float32", 80, 1e-4)]
)
def test_logsumexp(backend, dtype, gap, bound):
    info = np.finfo(dtype)
    least, tiny, most = map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    exponents, weights = [0, 1, -gap, -2 * gap, 0.5 / info.eps], [tiny, tiny**0.5, 3, most / 2]
    points = [
        *itertools.product(*[exponents] * 2, *[[*weights, least, most]] * 2),
        *itertools.product(*[[*exponents, 2 / info.eps, most, -most]] * 2, weights, weights),
    ]
    a, b = np.split(np.array(points, dtype), 2, axis=1)
    with ar.use_backend(backend):
        gradients = ar.logsumexp_vjp(a, axis=1, b=b)
        found = np.stack([ar.logsumexp(a, 1, b), gradients["a"][:, 0], gradients["b"][:, 0]], 1)
    with mpmath.workdps(40):
        expected = [_logsumexp(*point) for point in np.hstack([a, b]).tolist()]
    assert_allclose(np.clip(found, -most, most), np.clip(expected, -most, most), bound, bound)
