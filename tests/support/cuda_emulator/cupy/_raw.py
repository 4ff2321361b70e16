"""The stand-in's RawKernel, for grids of one axis."""

import ctypes

import emulated_gpu as gpu
import numpy as np

from aapi_random.backends.cuda import compiler, driver

from . import cuda
from ._array import ndarray


class RawKernel:
    def __init__(self, code, name, options=()):
        with gpu.as_cupy_compiles():
            self._image = compiler.compile_source(code, "sm_90", *options, entry=name).cubin
        self._name = name

    def __call__(self, grid, block, args):
        values = [np.array(x.data.ptr if isinstance(x, ndarray) else x) for x in args]
        slots = (ctypes.c_void_p * len(values))(*(x.ctypes.data for x in values))
        kernel, stream = driver.load(self._image, self._name), cuda.get_current_stream().ptr
        gpu.call("cuCtxPushCurrent", driver.primary_context(cuda.Device().id))
        gpu.call("cuLaunchKernel", kernel, *grid, 1, 1, *block, 1, 1, 0, stream, slots, 0)
        gpu.call("cuCtxPopCurrent", ctypes.byref(ctypes.c_int64()))
