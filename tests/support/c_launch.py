"""Calls a launch as a C program would, through the structures of plugin/launch.h."""

import ctypes as c

import numpy as np

from aapi_random.backends.cpu import backend
from aapi_random.plugin import DTYPES

DONE, INTERRUPTED = 0, 1
Interrupted = c.CFUNCTYPE(c.c_bool, c.c_void_p)


class View(c.Structure):
    _fields_ = (
        *[("data", c.c_void_p), ("dtype", c.c_int32), ("rank", c.c_int32)],
        *[("shape", c.POINTER(c.c_int64)), ("strides", c.POINTER(c.c_int64))],
    )


class Call(c.Structure):
    _fields_ = (
        *[("inputs", c.POINTER(View)), ("outputs", c.POINTER(View))],
        *[("first_position", c.c_uint64), ("position_strides", c.c_void_p)],
        *[("axes", c.c_uint64), ("keepdims", c.c_bool), ("stream", c.c_void_p)],
        *[("threads", c.c_int32), ("interrupted", Interrupted), ("caller", c.c_void_p)],
    )


def _views(arrays):
    views = (View * len(arrays))()
    for view, x in zip(views, arrays, strict=True):
        view.data, view.dtype, view.rank = x.ctypes.data, DTYPES.index(x.dtype.name), x.ndim
        view.shape, view.strides = ((c.c_int64 * x.ndim)(*own) for own in (x.shape, x.strides))
    return views


def run_at(address, inputs, outputs, axes=(), threads=2, interrupted=lambda: False):
    """The status of the launch at an address."""
    call = Call(_views(inputs), _views(outputs), axes=sum(1 << axis for axis in axes))
    call.threads, call.interrupted = threads, Interrupted(lambda _: interrupted())
    run = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(Call))
    return run(c.c_void_p.from_address(address).value)(address, call)


def run(signature, inputs, outputs, **options):
    """The status of the CPU backend's launch."""
    launch = backend.prepare(signature)
    pointer_of = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)
    address = pointer_of(("PyCapsule_GetPointer", c.pythonapi))(
        launch.capsule, b"aapi_random.launch.v1"
    )
    return run_at(address, list(map(np.asarray, inputs)), outputs, **options)
