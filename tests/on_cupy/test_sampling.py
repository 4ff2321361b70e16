"""The samplers and graphs on a real GPU."""

import cupy
import numpy as np
import pytest
from support.categories import CategoricalChecks
from support.cuda_graphs import GraphChecks
from support.device_sampling import SamplingChecks, Target, assert_same_bits, served_by
from support.samplers import KEY

import aapi_random as ar


@pytest.fixture
def on():
    return Target("cuda", cupy.asarray, cupy.asnumpy)


class TestCuda(SamplingChecks, CategoricalChecks):
    pass


class TestGraphs(GraphChecks):
    pass


def test_this_is_not_the_emulator():
    assert "emulated" not in ar.backend_info().loaded["cuda"]


def test_draws_stay_in_order_on_a_stream_of_their_own():
    size = 1_000_000
    rng, reference = ar.Generator(2, device="cuda", validate=False), ar.Generator(2)
    with cupy.cuda.Stream(non_blocking=True), served_by("cuda"):
        x = cupy.zeros(size)
        for _ in range(300):
            x = rng.normal(x * 0.5, 1.0) + 1
        got = x.get()
    expected = np.zeros(size)
    for _ in range(300):
        expected = reference.normal(expected * 0.5, 1.0) + 1
    assert_same_bits(got, expected)


def test_past_two_to_the_32_elements():
    size = 2**32 + 2**20
    got = ar.integers(KEY, 0, 2, size, bool, device="cuda")
    for start in 0, 2**31 - 500, 2**32 - 500, size - 1000:
        part = slice(start, start + 1000)
        assert_same_bits(got[part].get(), ar.integers(KEY, 0, 2, size, bool, region=part))
