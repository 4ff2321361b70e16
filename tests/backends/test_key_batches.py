"""On the CPU a batch of keys draws what each key does alone, however they share tiles and tasks."""

import numpy as np
import pytest
from support.draw_launches import (
    ARRANGEMENTS,
    KEYS,
    ON_CPU,
    SAMPLERS,
    KeyBatchChecks,
    assert_batch_is_each_key,
    wide_dtype,
)


class TestKeyBatches(KeyBatchChecks):
    @pytest.fixture
    def launcher(self):
        return ON_CPU


@pytest.mark.parametrize("name", SAMPLERS + ARRANGEMENTS)
def test_every_kernel_and_way_to_share_a_tile(name):
    for dtype in ("float32", "float64") if wide_dtype(name) == "float64" else (None,):
        assert_batch_is_each_key(ON_CPU, name, (70,), (), dtype)
        assert_batch_is_each_key(ON_CPU, name, (12, 11), (8,), dtype)
        assert_batch_is_each_key(ON_CPU, name, (3,), (1500,), dtype)
        assert_batch_is_each_key(ON_CPU, name, (5, 9), (4, 7), dtype, 2**33 - 9, (23, 1))
        assert_batch_is_each_key(ON_CPU, name, (20,), (3, 5), dtype, 1000, (-100, -2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("first", [0, 1, 2, 3])
def test_every_length_of_run(dtype, first):
    for length in *range(1, 20), 63, 64, 253, 255, 256, 257:
        assert_batch_is_each_key(ON_CPU, "gamma", (1100 // length + 2,), (length,), dtype, first)


@pytest.mark.parametrize("name", ["beta", "dirichlet", *ARRANGEMENTS])
def test_a_batch_that_threads_share(name):
    assert_batch_is_each_key(ON_CPU, name, (700,), (201,))


def test_keys_may_be_unaligned():
    keys = np.frombuffer(b"\0" + KEYS[:50].tobytes(), np.uint32, offset=1).reshape(50, 4)
    got, expected = (ON_CPU.draw("random", x, [], 50, strides=(0,)) for x in (keys, KEYS[:50]))
    np.testing.assert_array_equal(got, expected)


def test_a_signature_that_no_kernel_fits_is_declined():
    assert ON_CPU.prepare("normal", 2, "float64")
    assert ON_CPU.prepare("normal", 1, "float64") is None
    assert ON_CPU.prepare("normal", 2, "int64") is None
    assert ON_CPU.prepare("permutation", 0, "int16") is None
    assert ON_CPU.prepare("unheard_of", 0, "int64") is None
