"""Kernels for arrays in host memory, on threads and the best SIMD that the processor has."""

from ..._threads import get_num_threads
from ...plugin import API_VERSION, CPU, Device, Kernel
from . import densities, logsumexp, sampling, targets


class CpuBackend:
    api_version = API_VERSION
    priority = 0
    device_types = (CPU,)

    def probe(self) -> str:
        return f"{targets.chosen()} kernels, {get_num_threads()} threads"

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        get_num_threads()  # A bad setting must raise before a call takes its key.
        for family in (sampling, densities, logsumexp):
            if found := family.kernel(operation, dtype):
                return found  # type: ignore[no-any-return]
        return None


backend = CpuBackend()
