"""The cuda backend."""

from ...plugin import API_VERSION, CUDA, Device, Kernel


class _Backend:
    api_version = API_VERSION
    priority = 0
    device_types = (CUDA,)

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        return None


backend = _Backend()
