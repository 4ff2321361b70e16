"""Kernels for arrays in host memory, on threads and the best SIMD that the processor has."""

from ..._engine.threads import get_num_threads
from ...plugin import API_VERSION, CPU, Launch, Signature
from . import launches, targets


class CpuBackend:
    api_version = API_VERSION
    priority = 0
    takes_indices = True
    device_types = (CPU,)

    def probe(self) -> str:
        return f"{targets.chosen()} kernels, {get_num_threads()} threads"

    def prepare(self, signature: Signature) -> Launch | None:
        get_num_threads()  # A bad setting must raise before a call takes its key.
        return launches.prepare(signature)


targets.require()
backend = CpuBackend()
