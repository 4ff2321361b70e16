"""Hands arrays of any library to the kernels of their DLPack device, without a copy."""

import sys
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..plugin import CPU, CUDA, Device, Operand
from . import Array, carriers, dtypes
from .control import is_lazy
from .inputs import is_number
from .placement import Placement, is_array
from .shapes import Shape

HOST_DEVICE = Device(CPU, 0)


def dlpack_device(placement: Placement) -> Device | None:
    """The device whose kernels can reach a placement, or None if DLPack cannot."""
    if placement.xp is np:
        return HOST_DEVICE
    if placement.library == "cupy":
        return Device(CUDA, placement.device.id)
    if placement.library == "jax":
        return _jax_device(placement.device or sys.modules["jax"].devices()[0])
    return _probe(placement) if isinstance(placement.device, Hashable) else _ask(placement)


@cache
def _is_installed(library: str | None) -> bool:
    return library is None or library in sys.modules or find_spec(library) is not None


def _if_carried(device: Device) -> Device | None:
    return device if _is_installed(carriers.for_device(device).library) else None


def _jax_device(device: Any) -> Device | None:
    """Under a trace, no array can be made to ask."""
    platform = getattr(device, "platform", None)
    if platform == "gpu" and "cuda" in device.client.platform_version:
        return _if_carried(Device(CUDA, device.local_hardware_id))
    return HOST_DEVICE if platform == "cpu" else None


def _ask(placement: Placement) -> Device | None:
    try:
        kind, index = placement.xp.empty((0,), device=placement.device).__dlpack_device__()
    except (AttributeError, BufferError, ValueError):
        return None
    return _if_carried(Device(int(kind), int(index)))


_probe = lru_cache(maxsize=64)(_ask)


def _reach(placement: Placement) -> tuple[carriers.Carrier, Device]:
    device = dlpack_device(placement)
    if device is None:
        raise BufferError(f"DLPack cannot reach {placement}")
    return carriers.for_device(device), device


def host_view(array: Array) -> np.ndarray[Any, Any] | None:
    """A NumPy view of an array in host memory, with bfloat16 as integers, or else None."""
    placement = Placement.of(array)
    if is_lazy(array) or dlpack_device(placement) != HOST_DEVICE:
        return None
    return carriers.for_device(HOST_DEVICE).view(array, placement)


def _number(value: float) -> Operand:
    if isinstance(value, float) or not -(2**63) <= value < 2**64:
        return Operand(float(value), "float64")
    return Operand(value, "int64" if value < 2**63 else "uint64")


def borrow(value: Array, placement: Placement) -> Operand | None:
    """An input from ``as_input`` as the kernels of a placement read it, or None if they cannot.

    A NumPy array is uploaded.
    """
    if is_number(value):
        return _number(value)
    if is_lazy(value):
        return None
    (carrier, device), dtype = _reach(placement), dtypes.name_of(value.dtype)
    if isinstance(value, np.ndarray):
        view = carrier.upload(value, placement, device)
        return Operand(view, dtype if dtype == "bfloat16" else dtypes.name_of(view.dtype))
    view = carrier.view(value, placement)
    return None if view is None else Operand(view, dtype)


def require_writable(out: Array) -> None:
    """Raise unless a result can be written into ``out``."""
    if not is_array(out):
        raise TypeError(f"out must be an array, got {type(out).__name__}")
    placement = Placement.of(out)
    if placement.library in ("jax", "dask"):
        raise TypeError(f"out cannot be a {placement.library} array, which is immutable")
    if getattr(out, "requires_grad", False):
        raise ValueError("out requires grad, and writing to it would break its graph")
    if is_lazy(out) or (device := dlpack_device(placement)) is None:
        return
    carrier = carriers.for_device(device)
    if (view := carrier.view(out, placement)) is None:
        return
    if carrier.is_read_only(out, view):
        raise ValueError("out is read-only")
    steps = zip(view.shape, getattr(view, "strides", ()), strict=False)
    if 0 not in view.shape and any(length > 1 and stride == 0 for length, stride in steps):
        raise ValueError("out is a broadcast view, whose elements share memory")


def borrow_output(out: Array, placement: Placement) -> tuple[Operand, Callable[[], Array]] | None:
    """``out`` as kernels write it, and a function that returns it once they have."""
    if placement.library == "torch" and out.is_neg():
        return None
    operand = borrow(out, placement)
    if operand is None or (placement.xp is np and not out.dtype.isnative):
        return None

    def finish() -> Array:
        _reach(placement)[0].hand_back(operand.data, placement)
        if placement.library == "torch":
            # Without this, autograd would use a saved tensor that has since been overwritten.
            sys.modules["torch"].autograd.graph.increment_version(out)
        return out

    return operand, finish


def allocate(placement: Placement, shape: Shape, dtype: str) -> tuple[Operand, Callable[[], Array]]:
    """A new C-contiguous result for kernels to write, and a function that returns it."""
    carrier, device = _reach(placement)
    view, finish = carrier.allocate(placement, device, shape, dtype)
    return Operand(view, dtype), finish


def apart_from(out: Operand, operand: Operand) -> Operand:
    """The operand, copied if writing ``out`` could change it."""
    if is_number(operand.data):
        return operand
    carrier, _ = _reach(Placement.of(out.data))
    return operand._replace(data=carrier.detached(operand.data, out.data))
