"""The protocol between aapi_random and its backends. docs/plugins.md walks through it."""

from ._backend import API_VERSION, CPU, CUDA, DTYPES, ONEAPI, Backend, Device, Kernel, Operand
from ._density import DensityRequest
from ._logsumexp import LogsumexpRequest
from ._sampling import SampleRequest

__all__ = [
    "API_VERSION",
    "CPU",
    "CUDA",
    "DTYPES",
    "ONEAPI",
    "Backend",
    "DensityRequest",
    "Device",
    "Kernel",
    "LogsumexpRequest",
    "Operand",
    "SampleRequest",
]
