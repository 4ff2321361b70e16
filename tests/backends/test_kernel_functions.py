"""The kernels' Philox against its published answers, and their functions against mpmath.

Run with ``-s`` to print the worst errors, which docs/accuracy.md gives.
"""

import ctypes
from pathlib import Path

import mpmath
import numpy as np
import pytest
from support.kernels import compiled

from aapi_random._random.philox import philox

# Counter, key and block, from the known-answer file of Random123.
PHILOX_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    source = Path(__file__).with_name("kernel_functions.cpp")
    return compiled(source, tmp_path_factory.mktemp("kernels"))


@pytest.mark.parametrize(("counter", "key", "expected"), PHILOX_ANSWERS)
def test_philox_known_answers(kernels, counter, key, expected):
    words = (ctypes.c_uint32 * 4)(*counter)
    kernels.philox(words, (ctypes.c_uint32 * 2)(*key))
    assert list(words) == expected
    assert [word % 2**32 for word in philox(counter, key)] == expected
    columns = np.array([counter], np.uint32).view(np.int32).T
    assert np.concatenate(philox(list(columns), key)).view(np.uint32).tolist() == expected


def spread(rng, dtype, low, high):
    """Across the exponents between the ends, and densely from 0 to 12."""
    low, high = max(low, np.finfo(dtype).smallest_subnormal), min(high, np.finfo(dtype).max / 1e3)
    wide = np.exp(rng.uniform(np.log(float(low)), np.log(float(high)), 1000))
    return np.concatenate([wide, rng.uniform(0, 12, 2000), rng.uniform(0.5, 2.5, 2000)])


def exponents(rng, dtype):
    info = np.finfo(dtype)
    ends = np.log([float(info.smallest_subnormal), float(info.max)])
    return np.concatenate([rng.uniform(*ends, 2000), rng.normal(size=3000) * rng.random(3000)])


# The reference, where to test, and the bound in ulps.
FUNCTIONS = {
    "log": (mpmath.log, lambda rng, dtype: spread(rng, dtype, 0, np.inf), 1.5),
    "log1p": (mpmath.log1p, lambda rng, dtype: np.expm1(exponents(rng, dtype) / 50), 2),
    "exp": (mpmath.exp, exponents, 1.5),
    "expm1": (mpmath.expm1, exponents, 2.5),
    "sin_turns": (lambda x: mpmath.sinpi(2 * x), lambda rng, _: rng.random(5000), 2.5),
    "cos_turns": (lambda x: mpmath.cospi(2 * x), lambda rng, _: rng.random(5000), 2.5),
    "sin_pi": (mpmath.sinpi, lambda rng, _: rng.random(5000) - 0.5, 3.5),
    "log_gamma": (mpmath.loggamma, lambda rng, dtype: spread(rng, dtype, 0, np.inf), 8),
}


def kernel_function(kernels, name, dtype):
    function = getattr(kernels, f"{name}_{dtype}")
    function.restype = ctypes.c_float if dtype == "float32" else ctypes.c_double
    function.argtypes = [function.restype]
    return function


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_in_ulps(kernels, name, dtype):
    reference, points, bound = FUNCTIONS[name]
    function, worst = kernel_function(kernels, name, dtype), 0
    with mpmath.workdps(40):
        for x in points(np.random.default_rng(0), dtype).astype(dtype).tolist():
            exact = reference(mpmath.mpf(x))
            ulp = float(np.spacing(np.dtype(dtype).type(abs(exact))))
            worst = max(worst, float(abs(function(x) - exact) / ulp))
    print(f"\n{name} {dtype}: {worst:.2f} ulps")
    assert worst <= bound


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["log", "log1p", "exp", "expm1"])
def test_special_values_are_numpys(kernels, name, dtype):
    points = np.array([-np.inf, -1e30, -1e4, 0, np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(points)
    np.testing.assert_array_equal(
        list(map(kernel_function(kernels, name, dtype), points)), expected
    )
