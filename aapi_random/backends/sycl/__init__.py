"""The sycl backend."""

from ...plugin import API_VERSION, ONEAPI, Device, Kernel


class _Backend:
    api_version = API_VERSION
    priority = 0
    device_types = (ONEAPI,)

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        return None


backend = _Backend()
