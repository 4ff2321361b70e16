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
    """A device, as ``__dlpack_device__`` reports it.

    Example:
        >>> ar.plugin.Device(*np.ones(3).__dlpack_device__()) == (ar.plugin.CPU, 0)
        True
    """

    type: int
    id: int


class Operand(NamedTuple):
    """A Python number, or a view of the caller's memory, with its dtype's name.

    A view has any strides, and is a NumPy array on the CPU, a CuPy array on CUDA and a dpnp array
    on oneAPI. On other devices it is the caller's own array. The view of a bfloat16 array has a
    16-bit integer dtype.

    Example:
        A kernel for the CPU reads bfloat16 as the upper half of a float32:

        >>> operand = ar.plugin.Operand(np.array([0x3F80, 0xC020], np.uint16), "bfloat16")
        >>> (operand.data.astype(np.uint32) << 16).view(np.float32)
        array([ 1. , -2.5], dtype=float32)
    """

    data: Any
    dtype: str
