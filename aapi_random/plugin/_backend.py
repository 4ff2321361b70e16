"""What a backend is."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Protocol

from ._launch import Launch, Signature
from ._operand import Device

API_VERSION = 1

Kernel = Callable[[Any], None]
"""What a backend's ``kernel`` method returns. It takes one request and fills the outputs in it."""


class Backend(Protocol):
    """The object that an entry point in the group ``aapi_random.backends`` names.

    It is loaded at the first call for any device, so it should import little until it is asked
    to prepare a launch. It needs ``prepare``, ``kernel`` or both, and may have two more methods:

    ``has_float64(device)`` says whether the backend computes in float64 there, even for a library
    that has no such dtype.

    ``probe()``, which ``backend_info`` and ``use_backend`` call, returns a line on what the backend
    runs on, or raises an error that says why it cannot run.

    Only a backend whose attribute ``takes_indices`` is true is asked for a draw whose ``region``
    has arrays. ``Call`` describes their inputs.

    Example:
        A backend for the log-density of an exponential distribution with good parameters:

        >>> class Exponentials:
        ...     api_version, priority, device_types = 1, 10, (ar.plugin.CPU,)
        ...
        ...     def prepare(self, signature):
        ...         wanted = "densities/exponential.logpdf", "float64"
        ...         return self.launch if (signature.kernel, signature.dtype) == wanted else None
        ...
        ...     def launch(self, call):
        ...         x, scale = (operand.data for operand in call.inputs)
        ...         call.outputs[0].data[...] = np.where(x < 0, -np.inf, -x / scale - np.log(scale))
        >>> x, scale, out = (ar.plugin.Operand(a, "float64") for a in (3.0, 1.0, np.empty(())))
        >>> Exponentials().launch(ar.plugin.Call([x, scale], [out]))
        >>> print(out.data)
        -3.0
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

    # A backend may lack either method, so a type checker must not require them.
    if not TYPE_CHECKING:

        def prepare(self, signature: Signature) -> Launch | None:
            """The launch for a signature, or None to decline. Every kernel is asked for here."""

        def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
            """The kernel for a result of this dtype, or None to leave it to the next backend.

            It is asked for what ``prepare`` has not served, if a SampleRequest, a DensityRequest
            or a LogsumexpRequest can state the operation.
            """
