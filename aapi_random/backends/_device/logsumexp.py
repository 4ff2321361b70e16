"""Launches the logsumexp kernels."""

from ...plugin import Kernel
from .runtime import Runtime


def kernel(operation: str, dtype: str, runtime: Runtime) -> Kernel | None:
    return None
