"""Picks, orders, splits and long Dirichlet rows: their bits, and that the host does not wait."""

import cupy
import numpy as np
import pytest
from support import ptx
from support.cuda_graphs import captured, replayed
from support.device_arrangements import CALLS, ArrangementChecks, weights_of
from support.device_sampling import assert_same_bits
from support.draw_launches import Launcher
from support.samplers import KEY

import aapi_random as ar
from aapi_random.backends.cuda import backend
from aapi_random.plugin import CUDA, Device


class TestCuda(ArrangementChecks):
    @pytest.fixture
    def launcher(self):
        return Launcher(backend, Device(CUDA, 0), cupy.asarray, cupy.asnumpy)


@pytest.mark.parametrize("name", CALLS)
def test_a_graph_takes_an_unchecked_call(name):
    """A capture fails at any wait, upload or read of the device."""
    p, x = weights_of(80), np.arange(80)
    on_device = cupy.asarray(ar.key(0)), cupy.asarray(p), cupy.asarray(x)
    with captured() as graphs:
        got = CALLS[name](*on_device, validate=False)
    on_device[0][...] = cupy.asarray(KEY)
    assert_same_bits(replayed(*graphs, got), CALLS[name](KEY, p, x))


def test_nvrtc_keeps_every_pass_exact_and_in_registers():
    p, x = cupy.asarray(weights_of(80)), cupy.arange(80)
    with ptx.captured_sources() as sources:
        ar.permutation(KEY, 9, device="cuda")
        ar.choice(KEY, 80, 5, False, p, validate=False)
        ar.multinomial(KEY, 100, p, 3, validate=False)
        ar.dirichlet(KEY, x, validate=False)
    assert any("atomicExch" in source for source in sources)
    assert {ptx.check_exact(source, "sm_90").spill_bytes for source in sources} == {0}
