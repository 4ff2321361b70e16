"""Traced formulas as generated kernels. A test module gives the fixture ``target``."""

import numpy as np
import pytest

import aapi_random as ar
from aapi_random._formulas.control import look_up

from .device_sampling import EVERY_DTYPE, assert_same_bits
from .formulas import formula_of, outputs_of, random_function

__all__ = [
    "test_a_float32_formula_takes_its_hard_points_in_float64",
    "test_a_random_formula_has_the_bits_of_the_cpu",
    "test_each_operation_has_the_bits_of_the_cpu",
]


def assert_bits_of_cpu(target, operation, given, dtype):
    with ar.record_backends() as served:
        found = outputs_of(operation, *map(target.upload, given), dtype=dtype)
    assert [call.backend for call in served] == [target.backend]
    for own, expected in zip(found, outputs_of(operation, *given, dtype=dtype), strict=True):
        assert_same_bits(target.download(own), expected)


@pytest.mark.parametrize("seed", range(40 if EVERY_DTYPE else 6))
def test_a_random_formula_has_the_bits_of_the_cpu(target, seed):
    has_rows, rng = seed % 2, np.random.default_rng(seed)
    formula = formula_of(random_function(seed, has_rows), "x a b", cores=["a"] * has_rows)
    shapes = [(9, 20), (20, 5) if has_rows else 20, (9, 1)]
    given = [rng.integers(-3, 4, shape) * 1.0 for shape in shapes]
    assert_bits_of_cpu(target, formula.operation, given, "float64")


def every_operation(xp, x, y):
    terms = [xp.log(x), xp.log1p(y), xp.exp(x), xp.expm1(y), x**y, xp.sqrt(x), xp.round(x * 9)]
    terms += [xp.sin(x), xp.cos(y), xp.tan(x), xp.atan2(x, y), xp.fma(x, y, -1.0), xp.floor(y)]
    terms += [xp.polynomial(x, [0.1, 0.2, 0.3]), look_up(xp, [0.7, 1.1, 3.0], xp.floor(y))]
    terms += [xp.minimum(x, y), xp.maximum(x, -y), xp.copysign(x, 1 - y), xp.astype(y, xp.float32)]
    return sum(terms)


@pytest.mark.parametrize(
    ("dtype", "in_float32"), [("float64", False), ("float32", False), ("float32", True)]
)
def test_each_operation_has_the_bits_of_the_cpu(target, dtype, in_float32):
    formula = formula_of(every_operation, "x y", holds_in_float32=in_float32)
    given = np.random.default_rng(0).uniform(0, 4, (2, 500)).astype(dtype)
    assert_bits_of_cpu(target, formula.operation.with_slopes(), given, dtype)


def test_a_float32_formula_takes_its_hard_points_in_float64(target):
    formula = formula_of(lambda xp, x: xp.widened((1 + x) - 1, x < 1e-8), holds_in_float32=True)
    x = target.upload(np.float32([2**-30, 2**-25, 0.5]))
    (found,) = outputs_of(formula.operation, x, dtype="float32")
    assert target.download(found).tolist() == [2**-30, 0, 0.5]
