"""What a backend is."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

from ._operand import Device

API_VERSION = 1

Kernel = Callable[[Any], None]
"""Takes one request and fills the outputs in it. Later versions may add fields to a request."""


class Backend(Protocol):
    """The object that an entry point in the group ``aapi_random.backends`` names.

    It is loaded at the first call for any device, so it should import little until it is asked
    for a kernel. It may have three more methods:

    ``prepare(signature)`` returns the Launch for a Signature, or None to leave it to ``kernel``.

    ``has_float64(device)`` says whether its kernels compute in float64 there, even for a library
    that has no such dtype.

    ``probe()``, which ``backend_info`` and ``use_backend`` call, returns a line on what it runs
    on, or raises an error that says why it cannot run.

    Example:
        >>> from importlib.metadata import entry_points
        >>> backend = entry_points(group="aapi_random.backends")["cpu"].load()
        >>> host = ar.plugin.Device(ar.plugin.CPU, 0)
        >>> [backend.kernel(name, "float64", host) is not None for name in ("gamma", "cos")]
        [True, False]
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
