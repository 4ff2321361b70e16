"""Kernels for arrays on SYCL devices, written in C++ for OpenCL and launched through dpctl."""

from ...plugin import API_VERSION, ONEAPI, Device, Kernel


class SyclBackend:
    api_version = API_VERSION
    priority = 0
    device_types = (ONEAPI,)

    def probe(self) -> str:
        from .runtime import describe

        return describe()

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        from .._device import find_kernel
        from .runtime import runtime

        return find_kernel(operation, dtype, runtime)


backend = SyclBackend()
