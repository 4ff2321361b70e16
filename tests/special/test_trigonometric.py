"""The kernels' sine, cosine, tangent, atan2 and pow, against mpmath and NumPy's special cases."""

import ctypes
from pathlib import Path

import mpmath
import numpy as np
import pytest
from support.kernels import compiled

COUNT = 1500
pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64"])


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    source = Path(__file__).with_name("trigonometric.cpp")
    library = compiled(source, tmp_path_factory.mktemp("kernels"))

    def evaluate(name, x, y=0):
        function = getattr(library, f"{name}_{x.dtype}")
        function.restype = ctypes.c_float if x.dtype == "float32" else ctypes.c_double
        function.argtypes = [function.restype] * 2
        return np.array([function(*pair) for pair in np.broadcast(x, y)], x.dtype)

    return evaluate


def any_size(rng, dtype):
    info = np.finfo(dtype)
    return 2 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, COUNT)


def angles(rng, dtype):
    near_zeros = np.round(2 ** rng.uniform(0, 45, COUNT)) * (np.pi / 2)
    sizes = np.concatenate([any_size(rng, dtype), near_zeros, rng.uniform(0, 10, COUNT)])
    return [sizes * rng.choice([-1, 1], sizes.size)]


def points(rng, dtype):
    return [np.concatenate([any_size(rng, dtype), rng.normal(size=2 * COUNT)]) for _ in "yx"]


def powers(rng, dtype):
    x = np.concatenate([any_size(rng, dtype), rng.uniform(0.5, 2, 2 * COUNT)]).astype(dtype)
    limit = np.log(np.finfo(dtype).max) - 0.1
    return x, rng.uniform(-limit - 10, limit, x.size) / np.log(x)


@pytest.mark.parametrize(
    ("name", "reference", "arguments", "ulps"),
    [
        ("sin", mpmath.sin, angles, 1.5),
        ("cos", mpmath.cos, angles, 1.5),
        ("tan", mpmath.tan, angles, 3),
        ("atan2", mpmath.atan2, points, 2),
        ("pow", mpmath.power, powers, 2),
    ],
)
def test_error_in_ulps(evaluate, name, reference, arguments, ulps, dtype):
    given = [x.astype(dtype) for x in arguments(np.random.default_rng(0), dtype)]
    found, worst = evaluate(name, *given), 0
    assert not np.isnan(found).any()
    with mpmath.workdps(40):
        for value, *own in np.transpose([found, *given]).tolist():
            exact = reference(*own)
            worst = max(worst, abs(value - exact) / float(np.spacing(found.dtype.type(abs(exact)))))
    print(f"\n{name} {dtype}: {float(worst):.2f} ulps")
    assert worst <= ulps


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "atan2", "pow"])
def test_special_cases_are_numpys(evaluate, name, dtype):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, 0.5, 1, 2, 3, info.max, np.inf, np.nan], dtype)
    values, function = np.concatenate([sizes, -sizes]), getattr(np, name)
    given = [x.ravel() for x in np.meshgrid(*[values] * function.nin)]
    with np.errstate(all="ignore"):
        found, expected = evaluate(name, *given), function(*given)
    np.testing.assert_allclose(found, expected, rtol=4 * info.eps)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()
