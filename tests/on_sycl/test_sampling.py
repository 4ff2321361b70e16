"""The samplers on a SYCL device."""

import dpctl
import dpnp
import numpy as np
import pytest
from support.device_sampling import SamplingChecks, Target, assert_same_bits, compare, served_by
from support.samplers import KEY

import aapi_random as ar

SYCL = Target("sycl", dpnp.asarray, dpnp.asnumpy)


@pytest.fixture
def on():
    return SYCL


class TestSycl(SamplingChecks):
    pass


def test_draws_stay_in_order_with_dpnp():
    """Each draw reads what dpnp is still writing, and dpnp reads it at once."""
    size = 20_000
    rng, reference = ar.Generator(2, device="sycl", validate=False), ar.Generator(2)
    x, expected = dpnp.zeros(size), np.zeros(size)
    with served_by("sycl"):
        for _ in range(300):
            x = rng.normal(x * 0.5, 1.0) + 1
    for _ in range(300):
        expected = reference.normal(expected * 0.5, 1.0) + 1
    assert_same_bits(x.asnumpy(), expected)


def test_a_small_call_keeps_its_memory_until_its_kernel_has_run():
    """The kernels wait behind a long one, while their parameters are dropped and allocated anew."""
    first = ar.gamma(KEY, 2.5, size=10**6, device="sycl")
    results = [ar.exponential(KEY, first[i : i + 9] + 0.0, validate=False) for i in range(60)]
    for i, got in enumerate(results):
        assert_same_bits(got.asnumpy(), ar.exponential(KEY, first[i : i + 9].asnumpy()))


@pytest.mark.parametrize("n", [np.True_, np.float16(9), np.array(3, np.int8), np.uint64(5)])
def test_numpy_s_scalars_go_by_value(n):
    for _ in range(2):
        got = ar.binomial(KEY, n, 0.3, 50, device="sycl")
        assert_same_bits(got.asnumpy(), ar.binomial(KEY, n, 0.3, 50))


def test_a_call_may_take_several_launches(monkeypatch):
    monkeypatch.setattr("aapi_random.backends.sycl.launch._MOST_THREADS", 512)
    compare(SYCL, "random", [], size=10_001)


def test_the_result_is_on_the_queue_of_its_parameters():
    queue = dpctl.SyclQueue()
    scale = dpnp.ones(5, sycl_queue=queue)
    assert ar.exponential(KEY, scale).sycl_queue == queue
    assert ar.exponential(KEY, [1.0, 2.0], device=queue).sycl_queue == queue


def test_two_queues_are_both_named():
    loc, scale = dpnp.ones(5), dpnp.ones(5, sycl_queue=dpctl.SyclQueue())
    with pytest.raises(ValueError, match="Move one of them") as caught:
        ar.normal(KEY, loc, scale)
    for array in loc, scale:
        assert f"queue {hash(array.sycl_queue):#x}" in str(caught.value)


def test_a_read_only_out_is_refused():
    out = dpnp.zeros(4)
    out.flags.writable = False
    with pytest.raises(ValueError, match="read-only"):
        ar.random(KEY, out=out)


@pytest.mark.parametrize("name", ["sycl:cpu:99", "sycl:abacus"])
def test_a_missing_device_lists_the_others(name):
    with pytest.raises(ValueError, match=f"no SYCL device is '{name}'. Available: sycl:"):
        ar.Generator(device=name)


def test_a_missing_driver_says_what_to_install(monkeypatch):
    def refuse():
        raise dpctl.SyclDeviceCreationError

    monkeypatch.setattr(dpctl, "select_default_device", refuse)
    monkeypatch.setattr(dpctl, "get_devices", list)
    with pytest.raises(RuntimeError, match="intel-opencl-rt"):
        ar.Generator(device="sycl")
    assert "no device" in ar.backend_info().failed["sycl"]
