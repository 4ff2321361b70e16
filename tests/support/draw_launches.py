"""Calls the launches of draws as the engine does, and holds what each backend's must show.

A test class inherits ``KeyBatchChecks`` and gives ``launcher``.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

import aapi_random as ar
from aapi_random.backends.cpu import backend as cpu_backend
from aapi_random.plugin import CPU, Call, Device, Input, Operand, Output, Signature

from .samplers import BRANCHES, COUNT_BRANCHES

SAMPLERS = sorted(path.stem for path in Path(ar.__file__).parent.glob("kernels/samplers/*.h"))
# For each kernel that draws rows, which of its parameters are rows.
CORES = {
    "dirichlet": [True],
    "permutation": [],
    "multinomial": [False, True],
    "multinomial_by_logits": [False, True],
    "multivariate_hypergeometric": [True, False],
    "derived_keys": [False, False],
}
ARRANGEMENTS = [name for name in CORES if name not in SAMPLERS]
# Likewise for the kernels of choice, whose results have a length of their own.
PICKS = {"weighted": [True, False], "weighted_distinct": [True, False], "repeats_last": [False]}
KEYS = np.random.default_rng(5).integers(2**32, size=(3000, 4), dtype=np.uint32)


def c_strides(shape):
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def wide_dtype(name):
    if name in ("derived_keys", "shuffled_index"):
        return "uint32" if name == "derived_keys" else "int64"
    name = name.removesuffix("_by_logits")
    return "int64" if name in (*COUNT_BRANCHES, *ARRANGEMENTS, *PICKS) else "float64"


class Launcher(NamedTuple):
    """A backend, and the ways to its device and back."""

    backend: Any = cpu_backend
    device: Device = Device(CPU, 0)
    put: Callable = np.asarray
    get: Callable = np.asarray

    def operand(self, value):
        if isinstance(value, Operand):
            return value
        if isinstance(value, tuple):
            return Operand(value, "uint32")
        if isinstance(value, np.ndarray):
            return Operand(self.put(value), value.dtype.name)
        return Operand(value, "float64" if isinstance(value, float) else "int64")

    def prepare(self, name, count, dtype):
        cores = (CORES | PICKS).get(name, [False] * count)
        return self.backend.prepare(
            Signature(
                name,
                "draw",
                f"{'samplers' if name in SAMPLERS else 'arrangements'}/{name}",
                self.device,
                dtype,
                "float32" if dtype == "float32" and wide_dtype(name) == "float64" else "float64",
                (Input("key", True), *(Input(f"p{i}", core) for i, core in enumerate(cores))),
                (Output("out", 0, name in CORES | PICKS and name != "weighted"),),
                False,
            )
        )

    def draw(self, name, key, parameters, shape, dtype=None, first=0, strides=(), out=None):
        out = self.operand(np.full(shape, 77, dtype or wide_dtype(name)) if out is None else out)
        inputs = [self.operand(value) for value in (key, *parameters)]
        self.prepare(name, len(parameters), out.dtype)(Call(inputs, [out], first, strides))
        return self.get(out.data)


ON_CPU = Launcher()


def example(name, shape):
    """Parameters that take a kernel's branches at random over a shape, and the shape of a draw."""
    rng = np.random.default_rng(1)
    if name in CORES:
        weights, counts = rng.random((*shape, 5)), rng.integers(0, 400, shape)
        return {
            "dirichlet": ([weights * 3], (5,)),
            "permutation": ([], (5,)),
            "multinomial": ([counts, weights / weights.sum(-1, keepdims=True)], (5,)),
            "multinomial_by_logits": ([counts, weights * 3], (5,)),
            "multivariate_hypergeometric": ([(weights * 300).astype(int) + 80, counts], (5,)),
            "derived_keys": ([counts % 256, counts * 2**30], (4,)),
        }[name]
    if name == "shuffled_index":
        n = rng.integers(1, 2**63 - 1, shape) >> rng.integers(0, 63, shape)
        return [n // 2, n, 2**63 - 1], ()
    if name == "bernoulli_by_logits":
        return [rng.normal(0, 3, shape)], ()
    if name == "binomial_by_logits":
        return [rng.integers(0, 400, shape), rng.normal(0, 3, shape)], ()
    turns = rng.integers(len(BRANCHES[name]), size=shape)
    parameters = [np.array(column)[turns] for column in zip(*BRANCHES[name], strict=True)]
    return parameters + ([0, -(2**63), 2**63 - 1] if name == "integers" else []), ()


def assert_batch_is_each_key(launcher, name, batch, each, dtype=None, first=0, steps=None):
    """Keys of the shape ``batch`` each draw the shape ``each``, or that region of a larger draw."""
    keys = KEYS[: math.prod(batch)].reshape(*batch, 4)
    parameters, row = example(name, batch + each)
    strides = (*(step * math.prod(row) for step in steps or c_strides(each)), *[1] * len(row))
    first *= math.prod(row)
    got = launcher.draw(
        name,
        keys.reshape(*batch, *[1] * len(each), 4),
        parameters,
        batch + each + row,
        dtype,
        first,
        (0,) * len(batch) + strides,
    )
    for index in np.ndindex(batch):
        own = [x[*index, ...] if isinstance(x, np.ndarray) else x for x in parameters]
        key = tuple(keys[index].tolist())
        expected = ON_CPU.draw(name, key, own, each + row, dtype, first, strides)
        assert got[index].tobytes() == expected.tobytes(), (index, got[index], expected)


class KeyBatchChecks:
    @pytest.mark.parametrize("name", SAMPLERS)
    def test_a_batch_is_the_draws_of_its_keys(self, launcher, name):
        assert_batch_is_each_key(launcher, name, (150,), (7,))

    @pytest.mark.parametrize("name", ["normal", "gamma", "poisson", "dirichlet"])
    @pytest.mark.parametrize(
        ("batch", "each", "first", "steps"),
        [
            ((33,), (), 0, None),
            ((33,), (8,), 4, None),
            ((3, 5), (2, 6), 0, None),
            ((9,), (3, 5), 2**40 + 131, (-40, 1)),
            ((9,), (3, 4), 3, (40, 3)),
        ],
    )
    def test_nested_batches_and_regions(self, launcher, name, batch, each, first, steps):
        dtype = "float32" if name == "normal" else None
        assert_batch_is_each_key(launcher, name, batch, each, dtype, first, steps)

    @pytest.mark.parametrize("name", ["normal", "gamma", "dirichlet"])
    def test_a_key_in_an_array_is_the_key_by_value(self, launcher, name):
        parameters, row = example(name, (50,))
        expected = ON_CPU.draw(name, tuple(KEYS[1, ::-1].tolist()), parameters, (50, *row))
        for dtype in "uint32", "int32":
            key = Operand(launcher.put(KEYS[:2].view(dtype))[1, ::-1], dtype)
            np.testing.assert_array_equal(
                launcher.draw(name, key, parameters, (50, *row)), expected
            )

    def test_keys_along_the_last_axis(self, launcher):
        got = launcher.draw("gamma", KEYS[:40], [0.7, 2.0], (9, 40), strides=(1, 0))
        for key, column in zip(KEYS[:40].tolist(), got.T, strict=True):
            np.testing.assert_array_equal(column, ON_CPU.draw("gamma", tuple(key), [0.7, 2.0], 9))

    @pytest.mark.parametrize("length", [1, 6, 8, 300])
    def test_a_batch_of_parameters_may_share_its_positions(self, launcher, length):
        key, shapes = tuple(KEYS[0].tolist()), np.linspace(0.1, 4, 70)
        expected = np.stack([ON_CPU.draw("gamma", key, [a, 1.0], length) for a in shapes.tolist()])
        got = launcher.draw("gamma", key, [shapes[:, None], 1.0], (70, length), strides=(0, 1))
        np.testing.assert_array_equal(got, expected)
        got = launcher.draw("gamma", key, [shapes, 1.0], (length, 70), strides=(1, 0))
        np.testing.assert_array_equal(got.T, expected)

    def test_keys_with_more_axes_than_a_device_kernel_takes(self, launcher):
        keys, strides = KEYS[:64].reshape(*(2, 1) * 6, 4), (0, 32, 0, 16, 0, 8, 0, 4, 0, 2, 0, 1)
        got = launcher.draw("random", keys, [], (2,) * 12, strides=strides)
        got = got.transpose(*range(0, 12, 2), *range(1, 12, 2)).reshape(64, 64)
        for key, row in zip(KEYS[:64].tolist(), got, strict=True):
            np.testing.assert_array_equal(row, ON_CPU.draw("random", tuple(key), [], 64))
