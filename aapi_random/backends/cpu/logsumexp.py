"""Launches the logsumexp kernels."""

from ...plugin import Kernel


def kernel(operation: str, dtype: str) -> Kernel | None:
    return None
