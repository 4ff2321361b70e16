"""The protocol between aapi_random and its backends. docs/plugins.md walks through it."""

from ._backend import API_VERSION, Backend, Kernel
from ._density import DensityRequest
from ._launch import Call, Input, Launch, Output, Signature
from ._logsumexp import LogsumexpRequest
from ._operand import CPU, CUDA, DTYPES, ONEAPI, Device, Operand
from ._sampling import SampleRequest

__all__ = [
    "API_VERSION",
    "CPU",
    "CUDA",
    "DTYPES",
    "ONEAPI",
    "Backend",
    "Call",
    "DensityRequest",
    "Device",
    "Input",
    "Kernel",
    "Launch",
    "LogsumexpRequest",
    "Operand",
    "Output",
    "SampleRequest",
    "Signature",
]
