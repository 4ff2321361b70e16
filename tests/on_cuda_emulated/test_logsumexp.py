"""logsumexp on the CUDA kernels: run on the host, and compiled by NVRTC."""

import cupy
import pytest
from support import ptx
from support.logsumexp import DeviceChecks, Target

import aapi_random as ar


@pytest.fixture
def on():
    return Target("cuda", cupy.asarray, lambda x: x.get())


class TestCuda(DeviceChecks):
    pass


@pytest.mark.parametrize(
    ("dtype", "architecture"),
    list(zip(["float16", "float32", "float64"], ptx.ARCHITECTURES, strict=True)),
)
def test_nvrtc_needs_no_array_in_local_memory(dtype, architecture):
    a, b = cupy.ones((3, 1000), dtype), cupy.ones((3, 1), dtype)
    with ptx.captured_sources() as sources:
        ar.logsumexp(a)
        ar.logsumexp_vjp(a, axis=0, b=b)
    assert sources
    for source in sources:
        usage = ptx.check_exact(source, architecture)
        assert [name for name in usage.instructions if "local" in name] == []
