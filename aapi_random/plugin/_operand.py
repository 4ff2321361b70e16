"""Devices, dtypes and operands, as every kind of kernel takes them."""

from typing import Any, NamedTuple

# DLPack device types.
CPU = 1
CUDA = 2
ONEAPI = 14

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)


class Device(NamedTuple):
    """A device, as ``__dlpack_device__`` reports it."""

    type: int
    id: int


class Operand(NamedTuple):
    """A Python number, or a view of the caller's memory, with its dtype's name.

    A view has any strides, and is a NumPy array on the CPU, a CuPy array on CUDA and a dpnp array
    on oneAPI. On other devices it is the caller's own array. The view of a bfloat16 array has a
    16-bit integer dtype.
    """

    data: Any
    dtype: str
