"""Another library's arrays on CUDA, which reach the kernels only through DLPack."""

import types

import cupy
import emulated_gpu
import numpy as np
import pytest
from support.device_sampling import assert_same_bits, served_by
from support.samplers import KEY

import aapi_random as ar

OWN_STREAM = 77


class Foreign:
    device = "the GPU"

    def __init__(self, host):
        self.host, self.shape, self.ndim, self.dtype = host, host.shape, host.ndim, host.dtype

    def __array_namespace__(self, api_version=None):
        return foreign

    def __dlpack_device__(self):
        return ar.plugin.CUDA, 1

    def __dlpack__(self, *, stream=None, **options):
        emulated_gpu.note_order(OWN_STREAM, stream)
        return self.host.__dlpack__(**options)


class BeforeVersions(Foreign):
    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


def _from_dlpack(array, device):
    array.__dlpack__(stream=OWN_STREAM)
    return Foreign(array._host)


foreign = types.ModuleType("foreign")
vars(foreign).update(
    float32=np.dtype("float32"),
    float64=np.dtype("float64"),
    empty=lambda shape, dtype=None, device=None: Foreign(np.empty(shape, dtype)),
    from_dlpack=_from_dlpack,
    __array_namespace_info__=lambda: _INFO,
)
_INFO = types.SimpleNamespace(
    dtypes=lambda device: {"float32": foreign.float32, "float64": foreign.float64},
    default_dtypes=lambda device: {"real floating": foreign.float64},
)


def test_the_result_comes_back_in_the_library_and_in_order():
    scale = np.linspace(1, 2, 20)[15:2:-2]
    scale.flags.writeable = False
    ar.exponential(KEY, Foreign(scale), validate=False)
    emulated_gpu.take_log()
    with cupy.cuda.Device(1), cupy.cuda.Stream() as stream, served_by("cuda"):
        got = ar.exponential(KEY, Foreign(scale), validate=False)
    assert type(got) is Foreign
    assert_same_bits(got.host, ar.exponential(KEY, scale))
    assert emulated_gpu.take_log() == [
        ("order", OWN_STREAM, stream.ptr),
        ("launch", 1, stream.ptr),
        ("synchronize",),
        ("order", stream.ptr, OWN_STREAM),
    ]


def test_out_is_written_in_place():
    host = np.zeros(20)
    with served_by("cuda"):
        ar.random(KEY, out=Foreign(host[3::2]))
    assert_same_bits(host[3::2], ar.random(KEY, 9))
    assert not host[::2].any()


def test_the_read_only_flag_protects_out():
    host = np.zeros(4)
    host.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ar.random(KEY, out=Foreign(host))


def test_an_exporter_from_before_dlpack_had_versions():
    scale = np.linspace(1, 2, 7)
    with served_by("cuda"):
        got = ar.exponential(KEY, BeforeVersions(scale), validate=False)
    assert_same_bits(got.host, ar.exponential(KEY, scale))
