"""The builds that GPUs need, run on the device at hand: SPIR-V, and without float64."""

import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import dpctl
import dpnp
import numpy as np
import pytest
from support.device_sampling import (
    EVERY_DTYPE,
    SAMPLERS,
    Target,
    branches,
    compare,
    narrow_dtype,
    served_by,
)
from support.samplers import COUNT_BRANCHES, KEY

import aapi_random as ar
from aapi_random._engine import plans
from aapi_random._libraries.dpnp import library
from aapi_random.backends.sycl import runtime as module
from aapi_random.backends.sycl import spirv

SYCL = Target("sycl", dpnp.asarray, dpnp.asnumpy)
SOME = SAMPLERS if EVERY_DTYPE else ["normal", "gamma", "integers", "poisson"]

_CAPABILITY, _FLOAT64 = 2 << 16 | 17, 10


@pytest.fixture
def binaries(monkeypatch):
    """Sends builds the way of a GPU, and lists their SPIR-V."""
    built, translate = [], spirv.translate
    monkeypatch.setattr(module, "takes_source", lambda device: False)
    monkeypatch.setattr(module.runtime, "_kernels", {})
    monkeypatch.setattr(spirv, "translate", lambda *job: built.append(translate(*job)) or built[-1])
    plans.clear()
    yield built
    plans.clear()


@pytest.fixture
def without_float64(monkeypatch):
    has = library.has_dtype
    monkeypatch.setattr(module.runtime, "has_float64", lambda array: False)
    monkeypatch.setattr(library, "has_dtype", lambda on, name: name != "float64" and has(on, name))


def needs_float64(binary):
    """A module opens with five words, and then its capabilities."""
    words = np.frombuffer(binary, np.uint32)[5:65].reshape(-1, 2)
    return [_CAPABILITY, _FLOAT64] in words.tolist()


@pytest.mark.parametrize("name", SOME)
def test_spirv_has_the_bits_of_the_cpu_and_is_built_once(binaries, name):
    for parameters in branches(name):
        compare(SYCL, name, parameters, size=2001)
    assert len(binaries) == 1
    assert name == "integers" or needs_float64(binaries[0])


@pytest.mark.parametrize("name", SOME)
@pytest.mark.usefixtures("without_float64")
def test_a_device_without_float64(binaries, name):
    parameters, options = branches(name)[0], {"size": 2001, "dtype": narrow_dtype(name)}
    with served_by("sycl"):
        got = getattr(ar, name)(KEY, *parameters, device="sycl", **options).asnumpy()
    assert not needs_float64(*binaries)
    # Counts are then computed in float32, as the generic path computes them there.
    in_float32 = name in COUNT_BRANCHES and name != "integers"
    with ar.use_backend("generic" if in_float32 else "cpu"):
        place = "sycl" if in_float32 else "cpu"
        expected = dpnp.asnumpy(getattr(ar, name)(KEY, *parameters, device=place, **options))
    assert np.mean(got != expected) <= (0.01 if in_float32 else 0)


@pytest.mark.usefixtures("without_float64", "binaries")
def test_counts_by_rejection_without_float64():
    with served_by("sycl"):
        got = ar.binomial(KEY, 10**6, [0.25], 40_000, device="sycl").asnumpy()
    z = (got - 250_000) / np.sqrt(187_500)
    assert abs(z.mean()) < 5 / np.sqrt(z.size)
    assert abs(z.var() - 1) < 5 * np.sqrt(2 / z.size)


def test_a_warm_disk_cache_runs_no_compiler(binaries, monkeypatch):
    compare(SYCL, "random", [], size=9)
    monkeypatch.setattr(module.runtime, "_kernels", {})
    monkeypatch.setattr(spirv, "_run", pytest.fail)
    plans.clear()
    compare(SYCL, "random", [], size=9)
    assert len(binaries) == 2


@pytest.mark.usefixtures("binaries")
def test_missing_tools_are_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    spirv._tools.cache_clear()
    with pytest.raises(RuntimeError, match="clang-N and llvm-spirv-N"):
        ar.random(KEY, 3, device="sycl")


@pytest.mark.parametrize("driver", ["opencl", "level_zero"])
def test_no_gpu_is_given_source(driver):
    gpu = SimpleNamespace(is_cpu=False, backend=getattr(dpctl.backend_type, driver))
    assert not module.takes_source(gpu)


def test_the_names_of_a_later_dpctl_are_used(monkeypatch):
    built, build = [], module._builder("source")
    compiler = SimpleNamespace(
        __spec__=ModuleSpec("dpctl.compiler", None),
        create_kernel_bundle_from_source=lambda *job: built.append(job) or build(*job),
    )
    monkeypatch.setitem(sys.modules, "dpctl.compiler", compiler)
    monkeypatch.setattr(module, "takes_source", lambda device: True)
    monkeypatch.setattr(module.runtime, "_kernels", {})
    plans.clear()
    compare(SYCL, "random", [], size=9)
    assert len(built) == 1
