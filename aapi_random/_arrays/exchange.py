"""Hands arrays of any library to the kernels of their DLPack device, without a copy."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..plugin import CPU, Device, Operand
from . import Array, dtypes
from .control import is_lazy
from .inputs import is_number
from .placement import HOST, Placement, is_array
from .shapes import Shape

HOST_DEVICE = Device(CPU, 0)

# JAX copies a buffer that is less aligned than this.
_ALIGNMENT = 64


def dlpack_device(placement: Placement) -> Device | None:
    """The device whose kernels can reach a placement, or None if DLPack cannot."""
    if placement.xp is np:
        return HOST_DEVICE
    if placement.library == "jax":
        device = placement.device or sys.modules["jax"].devices()[0]
        return HOST_DEVICE if getattr(device, "platform", None) == "cpu" else None
    try:
        kind, index = placement.xp.empty((0,), device=placement.device).__dlpack_device__()
    except (AttributeError, BufferError, ValueError):
        return None
    return Device(int(kind), int(index)) if kind == CPU else None


def host_view(array: Array) -> np.ndarray[Any, Any] | None:
    """A NumPy view of an array in host memory, with bfloat16 as integers, or else None."""
    if isinstance(array, np.ndarray):
        return array.view(np.uint16) if dtypes.name_of(array.dtype) == "bfloat16" else array
    placement = Placement.of(array)
    if is_lazy(array) or dlpack_device(placement) != HOST_DEVICE:
        return None
    if placement.library == "jax":
        return host_view(np.asarray(array))
    if placement.library == "torch":
        # DLPack would drop a pending negation, and refuses tensors in a graph.
        array = array.detach().resolve_neg()
        if dtypes.name_of(array.dtype) == "bfloat16":
            array = array.view(placement.xp.int16)
    try:
        return np.from_dlpack(array)
    except (BufferError, RuntimeError):
        return None


def _number(value: float) -> Operand:
    if isinstance(value, float) or not -(2**63) <= value < 2**64:
        return Operand(float(value), "float64")
    return Operand(value, "int64" if value < 2**63 else "uint64")


def borrow(value: Array, placement: Placement) -> Operand | None:
    """An input from ``as_input`` as the kernels of a placement read it, or None if they cannot."""
    if is_number(value):
        return _number(value)
    view = host_view(value)
    return None if view is None else Operand(view, dtypes.name_of(value.dtype))


def require_writable(out: Array) -> None:
    """Raise unless a result can be written into ``out``."""
    if not is_array(out):
        raise TypeError(f"out must be an array, got {type(out).__name__}")
    library = Placement.of(out).library
    if library in ("jax", "dask"):
        raise TypeError(f"out cannot be a {library} array, which is immutable")
    if getattr(out, "requires_grad", False):
        raise ValueError("out requires grad, and writing to it would break its graph")
    view = host_view(out)
    if view is None:
        return
    if not view.flags.writeable:
        raise ValueError("out is read-only")
    steps = zip(view.shape, view.strides, strict=True)
    if view.size and any(length > 1 and stride == 0 for length, stride in steps):
        raise ValueError("out is a broadcast view, whose elements share memory")


def borrow_output(out: Array, placement: Placement) -> tuple[Operand, Callable[[], Array]] | None:
    """``out`` as kernels write it, and a function that returns it once they have."""
    if placement.library == "torch" and out.is_neg():
        return None
    operand = borrow(out, placement)
    if operand is None or not operand.data.dtype.isnative:
        return None

    def finish() -> Array:
        if placement.library == "torch":
            # Without this, autograd would use a saved tensor that has since been overwritten.
            sys.modules["torch"].autograd.graph.increment_version(out)
        return out

    return operand, finish


def allocate(placement: Placement, shape: Shape, dtype: str) -> tuple[Operand, Callable[[], Array]]:
    """A new C-contiguous result for kernels to write, and a function that returns it."""
    xp, own_dtype = placement.xp, dtypes.in_namespace(placement, dtype)
    if placement == HOST or placement.library == "torch":
        result = xp.empty(shape, dtype=own_dtype, device=placement.device)
        return Operand(host_view(result), dtype), lambda: result
    stored = np.dtype(np.uint16 if dtype == "bfloat16" else dtype)
    length = math.prod(shape) * stored.itemsize
    raw = np.empty(length + _ALIGNMENT, np.uint8)
    view = raw[-raw.ctypes.data % _ALIGNMENT :][:length].view(stored).reshape(shape)

    def finish() -> Array:
        result = xp.from_dlpack(view, device=placement.device)
        return result.view(own_dtype) if dtype == "bfloat16" else result

    return Operand(view, dtype), finish


def apart_from(out: Operand, operand: Operand) -> Operand:
    """The operand, copied if writing ``out`` could change it."""
    if is_number(operand.data) or not np.may_share_memory(out.data, operand.data):
        return operand
    return operand._replace(data=operand.data.copy())
