"""The CUDA source and launch code, run on the host."""

import sys
import tracemalloc

import cupy
import numpy as np
import pytest
from support.device_sampling import SamplingChecks, Target, assert_same_bits
from support.samplers import KEY

import aapi_random as ar
from aapi_random.backends.cuda.runtime import runtime


@pytest.fixture
def on():
    return Target("cuda", cupy.asarray, cupy.asnumpy)


@pytest.fixture
def log():
    cupy.cuda.log.clear()
    return cupy.cuda.log


class TestCuda(SamplingChecks):
    pass


def test_a_call_is_one_launch_on_the_current_stream_and_never_waits(log):
    rng, lam = ar.Generator(1, device="cuda"), cupy.ones(9)
    with cupy.cuda.Stream() as stream:
        rng.gamma(2.5, size=5000)
        rng.poisson([1.0, 2.0])
        rng.poisson(lam, validate=False)
    assert log == [("launch", 0, stream.ptr)] * 3
    rng.poisson(lam)
    assert ("synchronize",) in log


def test_a_device_that_is_not_current(log):
    with cupy.cuda.Device(1), cupy.cuda.Stream() as stream:
        lam = cupy.asarray([1.0, 50.0])
        with cupy.cuda.Device(0):
            results = ar.poisson(KEY, lam), ar.poisson(KEY, [1.0, 50.0], device="cuda:1")
    assert [entry for entry in log if entry[0] == "launch"] == [("launch", 1, stream.ptr)] * 2
    for result in results:
        assert result.device.id == 1
        assert_same_bits(result.get(), ar.poisson(KEY, [1.0, 50.0]))
    assert cupy.cuda.Device().id == 0


def test_two_devices_are_both_named():
    with pytest.raises(ValueError, match=r"loc is in cupy on cuda:0, .* cupy on cuda:1"):
        ar.normal(KEY, cupy.ones(2), device="cuda:1")


@pytest.mark.parametrize("name", ["cuda:2", "cuda:-1", "cuda:first", "cpu"])
def test_a_missing_device_lists_the_others(name):
    with pytest.raises(ValueError, match=f"no device '{name}'. Available: cuda:0, cuda:1"):
        ar.Generator(device=name, xp=cupy)


def test_a_missing_driver_is_named(monkeypatch):
    def refuse():
        raise cupy.cuda.runtime.CUDARuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", refuse)
    with pytest.raises(RuntimeError, match="needs an NVIDIA GPU and a driver"):
        ar.Generator(device="cuda")
    assert "InsufficientDriver" in ar.backend_info().failed["cuda"]


@pytest.mark.parametrize(
    ("device", "library", "extra"), [("cuda", "cupy", "cuda13"), ("sycl", "dpnp", "sycl")]
)
def test_a_missing_library_names_its_extra(monkeypatch, device, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=rf"install aapi-random\[{extra}\]"):
        ar.Generator(device=device)


def test_a_misaligned_array_takes_the_generic_path():
    scale = cupy.empty(33, np.uint8)[1:].view(np.float64)
    scale[...] = 2.0
    with ar.record_backends() as served:
        got = ar.exponential(KEY, scale)
    assert [call.backend for call in served] == ["generic"]
    np.testing.assert_allclose(got.get(), ar.exponential(KEY, 2.0, 4), rtol=1e-14)


def test_memory_is_the_output_and_a_constant():
    scale = np.broadcast_to(np.ones(1000), (1000, 1000))
    ar.normal(KEY, scale[:2], device="cuda")
    tracemalloc.start()
    try:
        result = ar.normal(KEY, scale, device="cuda")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.nbytes <= peak < result.nbytes + 10**6


def test_the_emulator_refuses_an_argument_of_the_wrong_type(monkeypatch):
    monkeypatch.setattr(runtime, "_scalar", lambda value, dtype: np.float32(value))
    with pytest.raises(TypeError, match="do not match"):
        ar.random(KEY, 4, device="cuda")
