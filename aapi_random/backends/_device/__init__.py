"""The kernels of the CUDA and SYCL backends, written once against ``runtime.Runtime``."""

from ...plugin import Kernel
from . import densities, logsumexp, sampling
from .runtime import Runtime


def find_kernel(operation: str, dtype: str, runtime: Runtime) -> Kernel | None:
    """The kernel of whichever family has the operation."""
    return (
        sampling.kernel(operation, dtype, runtime)
        or densities.kernel(operation, dtype, runtime)
        or logsumexp.kernel(operation, dtype, runtime)
    )
