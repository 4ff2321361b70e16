"""What a backend is, and the types that all of its kernels share."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

API_VERSION = 1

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


Kernel = Callable[[Any], None]
"""Takes one request and fills the outputs in it. Later versions may add fields to a request."""


class Backend(Protocol):
    """The object that an entry point in the group ``aapi_random.backends`` names.

    It is loaded at the first call for any device, so it should import little until it is asked
    for a kernel. It may also have a method ``probe()``, which ``backend_info`` and ``use_backend``
    call: that returns a line on what it runs on, or raises an error that says why it cannot run.
    """

    @property
    def api_version(self) -> int:
        """The API_VERSION that it was written against."""

    @property
    def priority(self) -> int:
        """Higher is asked first. The built-in backends have 0."""

    @property
    def device_types(self) -> Collection[int]:
        """The DLPack device types that it serves."""

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        """The kernel for a result of this dtype, or None to leave it to the next backend."""
